// Swagger UI takes any type with "json" in its name for JSON, and would write JSON Lines as one quoted string.
const JSON_LINES = /ndjson|jsonl/;

const linesStayText = () => ({
  afterLoad() {
    const sampleOf = this.fn.getSampleSchema;
    this.fn.getSampleSchema = (schema, mediaType, ...rest) =>
      sampleOf(schema, JSON_LINES.test(mediaType) ? "text/plain" : mediaType, ...rest);
  },
});

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#explorer",
  deepLinking: true,
  plugins: [linesStayText],
  validatorUrl: null, // the default sends the spec's address to an outside service
});
