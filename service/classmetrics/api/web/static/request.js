// One request, {route, query, parts}: sent from here, or spelled as a curl command. A part is [name, source].

/** An RFC 9457 problem, from the service or from this page. */
export class Refusal extends Error {
  constructor({ code, detail, fixes = [] }) {
    // The detail ends with the fixes in the API's words.
    super(fixes.length ? detail.split(` ${fixes[0].description}, `)[0] : detail);
    Object.assign(this, { code, fixes });
  }
}

export function noAnswer(further = "") {
  return new Refusal({ detail: `No answer came. Check your connection and that the service is running.${further}` });
}

// Relative to the page, so that a path prefix carries over; and without a password that its address may hold.
export const locate = (path) => new URL(path, location.origin + location.pathname).href;
export const addressOf = ({ route, query }) => `${locate(route)}?${query}`;
export const routeOf = (start, task) => (task ? `${start}/${task}` : start);
export const isComparison = (query, models) => models.length > 1 || query.has("model_columns");

/** What Evaluate sends. It also keeps the data, for the report's name. */
export function scoringRequest({ task, query }, { models, truth }) {
  const isAlone = models.length === 1 && !truth;
  const parts = models.map((source) => [isAlone ? "file" : "predictions", source]);
  if (truth) parts.push(["truth", truth]);
  const route = routeOf(isComparison(query, models) ? "v1/compare" : "v1/evaluate", task);
  return { route, query, parts, models, truth };
}

/** Resolves to the reply's text. XMLHttpRequest, because fetch cannot report an upload's progress. */
export function send(request, { key, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    if (/[^ -~]/.test(key))
      throw new Refusal({ code: "unauthorized", detail: "An API key has only ASCII characters." });
    const body = new FormData();
    for (const [part, { name, bytes, type }] of request.parts) body.append(part, new Blob([bytes], { type }), name);
    const http = new XMLHttpRequest();
    http.open("POST", addressOf(request));
    if (key) http.setRequestHeader("Authorization", `Bearer ${key}`);
    http.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded, total);
    http.onload = () => (http.status === 200 ? resolve(http.responseText) : reject(refusalOf(http)));
    http.onerror = () => reject(noAnswer(" If so, the file may be too large for it."));
    http.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => http.abort());
    http.send(body);
  });
}

function refusalOf(http) {
  if (http.getResponseHeader("Content-Type")?.startsWith("application/problem+json")) {
    return new Refusal(JSON.parse(http.responseText));
  }
  return new Refusal({ detail: `Something between this page and the service answered with status ${http.status}.` });
}

// Between single quotes, a POSIX shell gives no character a meaning.
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCommand(request, { needsKey, output }) {
  const words = [
    `curl --fail-with-body --globoff ${quoted(addressOf(request))}`,
    ...(needsKey ? ['-H "Authorization: Bearer $CLASSMETRICS_TOKEN"'] : []),
    ...request.parts.map(([part, source]) => `-F ${quoted(`${part}=@${curlPart(source)}`)}`),
    `-o ${quoted(`./${output}`)}`,
  ];
  const [[, { file, url, text }]] = request.parts; // any other part is a file
  const feed = file ? "" : url ? `curl --silent --globoff ${quoted(url)} |\n` : `printf %s ${quoted(text)} |\n`;
  return feed + words.join(" \\\n  ");
}

/** Between double quotes, curl takes a comma or a semicolon as part of the name. "./" keeps "-" a file. */
function curlPart({ name, file, type }) {
  const escaped = name.replace(/["\\]/g, "\\$&");
  return (file ? `"./${escaped}"` : `-;filename="${escaped}"`) + (type && `;type=${type}`);
}
