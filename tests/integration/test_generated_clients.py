"""Clients are generated from the spec, compiled and run, by the commands in docs/clients.md.

They call the service through a proxy that plays a later version: it adds a member to every object of a reply.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path

import pytest

from classmetrics.api.spec.examples import COMPARISONS, OBJECTS
from classmetrics.api.spec.portable import reference, referred
from classmetrics.schemas.tasks import LABEL_SETS, SINGLE_LABELS, SPANS
from tests.helpers import parquet
from tests.serving import EXAMPLES, ROOT
from tests.test_docs import ADDRESS, blocks

SPEC_FILE = ROOT / "openapi/openapi.json"
SPEC = json.loads(SPEC_FILE.read_text())
SCHEMAS = SPEC["components"]["schemas"]
PAGE = blocks(ROOT / "docs/clients.md")
PROGRAMS = Path(__file__).parent / "clients"
NEW_MEMBER = "added_later"
REDOCLY = "@redocly/cli@2.83.0"

# For each language: its example, the programs that go beside it, and how to replay requests.
LANGUAGES = {
    "go": ("main.go", {"replay.go": "replay/main.go"}, "go run ./replay"),
    "java": (
        "Example.java",
        {"Replay.java": "Replay.java"},
        'javac -d build -cp "build:$CLASSPATH" -sourcepath client/src/main/java Replay.java\n'
        'java -cp "build:$CLASSPATH" Replay',
    ),
    "python": ("example.py", {"replay.py": "replay.py"}, "PYTHONPATH=client python replay.py"),
    "typescript": ("example.ts", {"replay.ts": "replay.ts", "misuse.ts": "misuse.ts"}, "node dist/replay.js"),
}
# Debian lacks Jackson's module for dates, so Jackson comes from the generator's own jar.
JARS = [
    files("openapi_generator_cli") / "openapi-generator.jar",
    *(f"/usr/share/java/{name}.jar" for name in ("httpmime", "httpclient", "httpcore", "jakarta-annotation-api")),
]
VARIABLES = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "CLASSPATH": os.pathsep.join(map(str, JARS)),
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Duser.language=en",  # for programs of a few seconds
    "GOPROXY": "off",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_ignore_scripts": "true",
    "npm_config_update_notifier": "false",
    "REDOCLY_TELEMETRY": "off",
    "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true",
}

# Beside the spec's examples: what a careless type would change or lose.
SINGLE = [
    *OBJECTS[SINGLE_LABELS].values(),
    {"y_true": [0, 1, 2**40], "y_pred": [0, 1, None], "missing_prediction": "wrong", "count": [1, 2, 2**40]},
    {"y_true": [True, False], "y_score": [0.123456789012, 0.123456789011], "threshold": 0.123456789012},
    {"y_true": ["NA", "猫"], "y_pred": ["NA", "x"], "na_values": [], "label_map": {"x": "猫"}, "zero_division": "nan"},
]
SETS = [*OBJECTS[LABEL_SETS].values(), {"y_true": [[], [1]], "y_pred": [None, [1, 2]], "missing_prediction": "wrong"}]
SENTENCES = [body | {"include": ["counts", "mistakes"]} for body in OBJECTS[SPANS].values()]
RECORDS = [{"y_true": "cat", "y_pred": "dog"}, {"y_true": "dog", "y_pred": "dog"}]
UPLOAD = {"file": ("table.csv", b"y_true,y_pred\ncat,cat\n")}
JOIN = {
    "truth": ("truth.csv", b"doc,word,label\n1,a,cat\n1,b,dog\n"),
    "predictions": ("predictions.parquet", parquet({"doc": [1, 1], "word": ["b", "a"], "label": ["dog", "dog"]})),
}
RANKED = [
    *COMPARISONS[SINGLE_LABELS].values(),
    {
        "y_true": [0, 1, 1],
        "models": [
            {"name": "old", "y_score": [0.6, 0.4, 0.9]},
            {"name": "new", "y_pred": [0, 1, 1], "y_confidence": [0.9, 0.6, 0.8]},
        ],
    },
]
RANKED_SETS = [*COMPARISONS[LABEL_SETS].values()]
MODELS = {"old.csv": b"doc,word,y_pred\n1,a,dog\n1,b,dog\n", "new.csv": b"doc,word,y_pred\n1,b,dog\n1,a,cat\n"}
WIDE = {"predictions": ("wide.csv", b"y_true,old,new\ncat,dog,cat\ndog,dog,dog\n")}


def shell(commands, folder):
    done = subprocess.run(
        ["bash", "-ec", commands], cwd=folder, env=os.environ | VARIABLES, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def with_new_members(value, schema):
    """Maps, whose keys are data, get none."""
    name = referred(schema.get("anyOf", [schema])[0])
    if name and value is not None:
        known = {key: with_new_members(own, SCHEMAS[name]["properties"][key]) for key, own in value.items()}
        return known | {NEW_MEMBER: {"value": [1]}}
    if isinstance(value, list):
        return [with_new_members(item, schema.get("items", {})) for item in value]
    if isinstance(value, dict) and isinstance(inner := schema.get("additionalProperties"), dict):
        return {key: with_new_members(own, inner) for key, own in value.items()}
    return value


@pytest.fixture(scope="module")
def later_version(http):
    class Proxy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def chunks(self):
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size + 2)[:-2]
            self.rfile.readline()

        def do_POST(self):
            size = self.headers["content-length"]
            body = self.rfile.read(int(size)) if size else b"".join(self.chunks())
            headers = {name: self.headers.get(name, "") for name in ("content-type", "accept")}
            reply = http.post(self.path, content=body, headers=headers)
            success = SPEC["paths"][self.path.partition("?")[0]]["post"]["responses"]["200"]
            success = SPEC["components"]["responses"][referred(success)]
            schema = reference("Problem") if reply.is_error else success["content"]["application/json"]["schema"]
            content = json.dumps(with_new_members(reply.json(), schema)).encode()
            self.send_response_only(reply.status_code)
            self.send_header("content-type", reply.headers["content-type"])
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module", params=LANGUAGES)
def built(request, tmp_path_factory, later_version):
    """The language, its folder, and what the page's commands printed there."""
    language, checkout = request.param, tmp_path_factory.mktemp("checkout")
    example, programs, _ = LANGUAGES[language]
    shutil.copytree(ROOT / "openapi", checkout / "openapi")
    made = shutil.ignore_patterns("node_modules", "dist", "schema.d.ts", "client", "build")
    folder = shutil.copytree(EXAMPLES / language, checkout / "examples" / language, ignore=made)
    (folder / example).write_text((folder / example).read_text().replace(ADDRESS, later_version))
    for source, target in programs.items():
        (folder / target).parent.mkdir(exist_ok=True)
        shutil.copy(PROGRAMS / source, folder / target)
    (commands,) = (block.code for block in PAGE if block.code.startswith(f"cd examples/{language}\n"))
    return language, folder, shell(commands, checkout)


def test_the_example_prints_what_the_page_says(built):
    *_, printed = built
    (expected,) = (block.code for block in PAGE if block.language == "text" and "length_mismatch" in block.code)
    assert printed.endswith(expected)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_page_shows_the_example(language):
    assert (EXAMPLES / language / LANGUAGES[language][0]).read_text() in [block.code for block in PAGE]


def test_the_proxy_adds_members(later_version, http):
    report = http.post(f"{later_version}/v1/evaluate", json=OBJECTS[SINGLE_LABELS]["Scores and a gate"]).json()
    assert all(NEW_MEMBER in part for part in (report, report["gates"][0], report["macro"]["intervals"]["f1"]))


def essence(value):
    """Without what languages spell differently: a member that is absent, null or empty, and one that is unknown."""
    if isinstance(value, dict):
        members = {key: essence(own) for key, own in value.items() if key != NEW_MEMBER}
        return {key: own for key, own in members.items() if own not in (None, [], {})}
    if isinstance(value, list):
        return list(map(essence, value))
    return str(value) if isinstance(value, bool) else value  # or True would equal 1


def test_requests_and_reports_pass_through_the_types_unchanged(built, http, later_version):
    language, folder, _ = built
    inputs = {"single": SINGLE, "sets": SETS, "records": RECORDS, "ranked": RANKED, "ranked_sets": RANKED_SETS}
    for name, data in (inputs | {"spans": SENTENCES}).items():
        (folder / f"{name}.json").write_text(json.dumps(data))
    for name, content in (*(UPLOAD | JOIN).values(), *WIDE.values(), *MODELS.items()):
        (folder / name).write_bytes(content)
    rivals = [("truth", JOIN["truth"]), *(("predictions", file) for file in MODELS.items())]
    replies = [
        *(http.post("/v1/evaluate", json=body) for body in SINGLE),
        *(http.post("/v1/evaluate/multilabel", json=body) for body in SETS),
        *(http.post("/v1/evaluate/spans", json=body) for body in SENTENCES),
        http.post("/v1/evaluate?labels=dog&labels=cat&beta=0.5", json=RECORDS),
        http.post("/v1/evaluate", files=UPLOAD),
        http.post("/v1/evaluate?id_column=doc&id_column=word", files=JOIN),
        *(http.post("/v1/compare", json=body) for body in RANKED),
        *(http.post("/v1/compare/multilabel", json=body) for body in RANKED_SETS),
        http.post("/v1/compare?model_columns=old&model_columns=new&metric=overall.accuracy", files=WIDE),
        http.post("/v1/compare?id_column=doc&id_column=word", files=rivals),
    ]
    printed = shell(f"{LANGUAGES[language][2]} {later_version}", folder)
    for line, reply in zip(printed.splitlines(), replies, strict=True):
        assert essence(json.loads(line)) == essence(reply.raise_for_status().json())


def test_the_spec_passes_redoclys_recommended_rules(tmp_path):
    report = json.loads(shell(f"npx --yes {REDOCLY} lint --format json '{SPEC_FILE}'", tmp_path))
    assert [problem["ruleId"] for problem in report["problems"]] == ["info-license"]  # a warning; the project has none
