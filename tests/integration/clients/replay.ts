// Sends each request, and then calls the other operations. Types cost nothing at run time, so misuse.ts checks those.
import { readFileSync } from "node:fs";
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

const client = createClient<paths, "application/json" | "application/problem+json">({ baseUrl: process.argv[2] });
const read = (file: string) => JSON.parse(readFileSync(file, "utf8"));
const show = (reply: { data?: object; error?: object }) => console.log(JSON.stringify(reply.data ?? reply.error));

for (const body of read("single.json")) show(await client.POST("/v1/evaluate", { body }));
for (const body of read("sets.json")) show(await client.POST("/v1/evaluate/multilabel", { body }));
for (const body of read("spans.json")) show(await client.POST("/v1/evaluate/spans", { body }));

const params = { query: { labels: ["dog", "cat"], beta: 0.5 } };
show(await client.POST("/v1/evaluate/table", { params, body: read("records.json") }));

const form = (parts: Record<string, string | string[]>) => {
  const data = new FormData();
  for (const [name, files] of Object.entries(parts)) {
    for (const file of [files].flat()) data.append(name, new Blob([readFileSync(file)]), file);
  }
  return data;
};
show(await client.POST("/v1/evaluate/upload", { body: { file: "table.csv" }, bodySerializer: form }));
const body = { truth: "truth.csv", predictions: "predictions.parquet" };
const query = { id_column: ["doc", "word"] };
show(await client.POST("/v1/evaluate/join", { params: { query }, body, bodySerializer: form }));

for (const body of read("ranked.json")) show(await client.POST("/v1/compare", { body }));
for (const body of read("ranked_sets.json")) show(await client.POST("/v1/compare/multilabel", { body }));
const columns = { query: { model_columns: ["old", "new"], metric: "overall.accuracy" } };
const wide = { predictions: ["wide.csv"] };
show(await client.POST("/v1/compare/upload", { params: columns, body: wide, bodySerializer: form }));
const rivals = { truth: "truth.csv", predictions: ["old.csv", "new.csv"] };
show(await client.POST("/v1/compare/join", { params: { query }, body: rivals, bodySerializer: form }));
