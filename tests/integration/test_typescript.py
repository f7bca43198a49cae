"""A client generated from the spec type-checks strictly and works."""

import os
import shutil
import subprocess

import pytest

from tests.serving import EXAMPLES, ROOT
from tests.test_docs import blocks

# Each @ts-expect-error fails the build if its next line compiles.
MISUSE = """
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
// @ts-expect-error: sets go to the other route
await client.POST("/v1/evaluate", { body: { y_true: [["a"]], y_pred: [["a"]] } });
// @ts-expect-error: and single labels do not
await client.POST("/v1/evaluate/multilabel", { body: { y_true: ["a"], y_pred: ["a"] } });
// @ts-expect-error: a level is a number
await client.POST("/v1/evaluate", { body, params: { query: { confidence_level: "high" } } });

const { data, error } = await client.POST("/v1/evaluate", { body });
// @ts-expect-error: there may be an error in its place
data.rows;
// @ts-expect-error: no such code
error?.code === "oops";
if (data) {
  // @ts-expect-error: an undefined ratio is null
  const f1: number = data.macro.f1;
  // @ts-expect-error: no such metric
  data.macro.f2;
  // @ts-expect-error: absent unless asked for
  data.counts.count;
}
"""

USE = """
import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

const client = createClient<paths, "application/json" | "application/problem+json">({
  baseUrl: process.env.SERVICE_URL,
});
const params = { query: { include: ["counts" as const], confidence_level: 0.95 } };

// On each route, a report's counts are a request, with no cast.
const single = await client.POST("/v1/evaluate", { params, body: { y_true: [0, 1, 1], y_pred: [0, 1, 0] } });
assert(single.data?.counts);
assert.equal(single.data.overall.accuracy, 2 / 3);
assert.deepEqual((await client.POST("/v1/evaluate", { params, body: single.data.counts })).data, single.data);

const route = "/v1/evaluate/multilabel";
const sets = await client.POST(route, { params, body: { y_true: [["a", "b"], []], y_pred: [["a"], []] } });
assert(sets.data?.counts);
assert.equal(sets.data.overall.subset_accuracy, 0.5);
assert.deepEqual((await client.POST(route, { params, body: sets.data.counts })).data, sets.data);

const table = await client.POST("/v1/evaluate", {
  params: { query: { y_true_column: "truth", labels: ["b", "a"] } },
  body: "truth,y_pred\\na,a\\nb,a\\n",
  bodySerializer: (text) => text,
  headers: { "Content-Type": "text/csv" },
});
assert.deepEqual(table.data?.per_class.map((row) => row.label), ["b", "a"]);

const { error } = await client.POST("/v1/evaluate", { body: { y_true: [1, 2], y_pred: [1] } });
assert.equal(error?.code, "length_mismatch");
console.log("done");
"""


def run(folder, *command, **variables):
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "openapi", copy / "openapi")
    made = shutil.ignore_patterns("node_modules", "dist", "schema.d.ts")
    folder = shutil.copytree(EXAMPLES / "typescript", copy / "examples/typescript", ignore=made)
    (folder / "misuse.ts").write_text(MISUSE)
    (folder / "use.ts").write_text(USE)
    run(folder, "npm", "install", "--no-audit", "--no-fund", "--ignore-scripts")
    run(folder, "npm", "run", "build")
    return folder


def test_the_example_prints_what_the_docs_say(project, service):
    (block,) = (block for block in blocks(ROOT / "docs/clients.md") if block.language == "ts")
    assert block.code == (project / "example.ts").read_text()
    assert run(project, "npm", "start", "--silent", SERVICE_URL=service.url) == block.output


def test_counts_tables_and_errors(project, service):
    assert run(project, "node", "dist/use.js", SERVICE_URL=service.url) == "done\n"
