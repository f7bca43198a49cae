// Compiled and never run. Each expected error fails the build if its next line compiles.
import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

type Request = components["schemas"]["EvaluateRequest"];
const client = createClient<paths, "application/json" | "application/problem+json">();
const body: Request = { y_true: [1], y_pred: [1] };
// @ts-expect-error: no such key
const misspelt: Request = { y_true: [1], y_predd: [1] };
// @ts-expect-error: no such route
await client.POST("/v1/score", { body });
// @ts-expect-error: no such choice
await client.POST("/v1/evaluate", { body: { ...body, zero_division: "warn" } });
// @ts-expect-error: single labels go to the other route
await client.POST("/v1/evaluate/multilabel", { body: { y_true: ["a"], y_pred: ["a"] } });
// @ts-expect-error: a level is a number
await client.POST("/v1/evaluate/table", { body: [], params: { query: { confidence_level: "high" } } });
// @ts-expect-error: a metric is for compare
await client.POST("/v1/evaluate/table", { body: [], params: { query: { metric: "macro.f1" } } });
// @ts-expect-error: a model has a name
await client.POST("/v1/compare", { body: { y_true: [1], models: [{ y_pred: [1] }] } });

const { data } = await client.POST("/v1/evaluate", { body });
// @ts-expect-error: there may be an error in its place
data.rows;
if (data) {
  // @ts-expect-error: an undefined ratio is null
  const f1: number = data.macro.f1;
  // @ts-expect-error: no such metric
  data.macro.f2;
  // @ts-expect-error: absent unless asked for
  data.counts.count;
}

// On each route, a report's counts are a request, with no cast.
if (data?.counts) await client.POST("/v1/evaluate", { body: data.counts });
const sets = await client.POST("/v1/evaluate/multilabel", { body: { y_true: [["a"]], y_pred: [[]] } });
if (sets.data?.counts) await client.POST("/v1/evaluate/multilabel", { body: sets.data.counts });
