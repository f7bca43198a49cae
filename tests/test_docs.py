"""Runs the `sh` and `python` blocks of the README and of every page in docs/, and follows their links.

A `text` block right after one is its output, in which `...` stands for anything. The blocks of a page share a
scratch folder and a Python namespace. Fence a command as `bash` if it cannot run here.
"""

import doctest
import io
import os
import re
import shutil
import subprocess
import sys
import textwrap
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from markdown_it import MarkdownIt
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_validate

import classmetrics
from classmetrics.core.checks.findings import RULES
from classmetrics.doubts.checks import FINDINGS
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import ROLE_NAMED
from tests.serving import EXAMPLES, ROOT

ADDRESS = "http://127.0.0.1:8000"
FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1``` *$", re.MULTILINE | re.DOTALL)
# A block that is fenced wrongly must not touch the developer's own servers, cluster or packages.
OUTSIDE = re.compile(
    r"https?://|localhost|127\.0\.0\.1|classmetrics serve|\b(docker|kubectl|spark-submit|pip install|git clone)\b"
)


@dataclass
class Block:
    place: str
    language: str
    code: str
    output: str | None = None


def blocks(page):
    text, found, end = page.read_text(), [], 0
    for fence in FENCE.finditer(text):
        code, line = textwrap.dedent(fence[3]) if fence[1] else fence[3], text.count("\n", 0, fence.start()) + 1
        if found and fence[2] == "text" and not text[end : fence.start()].strip():
            found[-1].output = code
        found.append(Block(f"{page.name}:{line}", fence[2], code))
        end = fence.end()
    return found


def runnable(page):
    return [block for block in blocks(page) if block.language in ("sh", "python")]


def needs_torch(block):
    """tests/integration/test_python_docs.py runs these."""
    return block.language == "python" and "import torch" in block.code


def run_shell(code, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", code],
        cwd=folder,
        env=os.environ | {"PATH": path},
        input="",
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, f"exit status {done.returncode} from\n{code}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_python(code, folder, place, namespace):
    with chdir(folder), redirect_stdout(io.StringIO()) as output:
        exec(compile(code, place, "exec"), namespace)
    return output.getvalue()


def tidy(text):
    return "".join(line.rstrip() + "\n" for line in text.strip("\n").splitlines())


def run_page(page, url, folder, with_torch=False):
    """Gives the Python names that the page leaves."""
    shutil.copytree(EXAMPLES, folder / "examples", ignore=shutil.ignore_patterns("node_modules"))
    shutil.copytree(ROOT / "deploy", folder / "deploy")
    namespace = {"__name__": "__main__"}
    for block in runnable(page):
        if needs_torch(block) and not with_torch:
            continue
        outside = OUTSIDE.search(block.code.replace(ADDRESS, ""))
        assert not outside, f"{block.place} reaches outside the test with {outside[0]!r}; fence it as bash"
        code = block.code.replace(ADDRESS, url)
        output = run_shell(code, folder) if block.language == "sh" else run_python(code, folder, block.place, namespace)
        if block.output is None:  # curl exits with 0 on a refusal
            assert "urn:classmetrics:problem" not in output, f"{block.place} was refused: {output}"
        else:
            expected, actual = tidy(block.output), tidy(output.replace(url, ADDRESS))
            if not doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS):
                pytest.fail(f"{block.place} should print\n{expected}\nbut printed\n{actual}", pytrace=False)
    return namespace


def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    inline = (child for token in parsed(page) for child in token.children or ())
    targets = (token.attrGet("href") or token.attrGet("src") for token in inline)
    return [target for target in targets if target and not urlsplit(target).scheme]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = (text for opening, text in pairwise(parsed(page)) if opening.type == "heading_open")
    titles = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(link, page):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


README, DOCS = ROOT / "README.md", sorted(ROOT.glob("docs/*.md"))


@pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *DOCS], ids=lambda page: page.name)
def test_links_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_a_broken_link_is_caught(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# Is `y_pred` there?\n\n```sh\n# comment\n```\n\n![a](gone.png) [b](page.md#comment) `[c](code.md)`\n\n"
        "| [d](#is-y_pred-there) | [e](#gone) |\n|---|---|\n"
    )
    assert [link for link in links(page) if not resolves(link, page)] == ["gone.png", "page.md#comment", "#gone"]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", README.read_text().partition("## The manual")[2])
    assert sorted(listed) == sorted(page.name for page in DOCS)


def test_the_readme_opens_with_one_call_made_in_two_ways(service, tmp_path):
    python, curl = runnable(README)[:2]
    expected = tidy(run_python(python.code, tmp_path, python.place, {}))
    assert tidy(run_shell(curl.code.replace(ADDRESS, service.url), tmp_path)) == expected


@pytest.mark.parametrize("page", [page for page in (README, *DOCS) if runnable(page)], ids=lambda page: page.name)
def test_examples_run(page, service, tmp_path):
    run_page(page, service.url, tmp_path)


def test_the_recipes_give_scikit_learns_numbers(service, tmp_path):
    shown = run_page(ROOT / "docs/python.md", service.url, tmp_path)
    theirs = cross_validate(shown["classifier"], shown["X"], shown["y"], scoring=["f1_macro", "neg_log_loss"])
    assert shown["folds"]["test_macro.f1"] == pytest.approx(theirs["test_f1_macro"])
    assert shown["folds"]["test_neg_overall.log_loss"] == pytest.approx(theirs["test_neg_log_loss"])

    random = np.random.default_rng(0)
    logits, truth = random.normal(size=(8, 5, 4)).astype(np.float16), random.choice([0, 1, 3, -100], (8, 5))
    for own_logits, own_truth in ((logits, truth), (logits[:, 0], truth[:, 0])):  # of tokens, and of texts
        kept = own_truth != -100
        expected = f1_score(own_truth[kept], own_logits[kept].argmax(axis=1), average="macro")
        for outputs in (own_logits, (own_logits, -own_logits)):
            flat = shown["compute_metrics"](SimpleNamespace(predictions=outputs, label_ids=own_truth))
            assert flat["macro.f1"] == pytest.approx(expected)


def test_the_python_reference_has_every_public_name():
    page = (ROOT / "docs/python-reference.md").read_text()
    kinds = [getattr(classmetrics, name) for name in ("Report", "Leaderboard", "Accumulator", "Client", "AsyncClient")]
    methods = {name for kind in kinds for name in vars(kind) if not name.startswith(("_", "model_"))} - {"send"}
    assert [name for name in (*classmetrics.__all__, *methods) if not re.search(rf"[`.]{name}[`(]", page)] == []


def test_the_api_page_has_every_option_and_finding():
    page = (ROOT / "docs/api.md").read_text()
    options = [name for name in Options.model_fields if name.removesuffix("_column") not in ROLE_NAMED]
    assert [name for name in (*options, *ROLE_NAMED) if not re.search(rf"`{name}[`=]", page)] == []

    source = "".join(path.read_text() for path in (ROOT / "service").rglob("*.py"))
    codes = {*FINDINGS, *(rule.__name__ for rule in RULES)} | set(re.findall(r'\bFound\(\s*"(\w+)"', source))
    table = page.partition("### Findings")[2].partition("\n#")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)) == codes


def test_the_typescript_block_is_the_example():
    shown = [block.code for block in blocks(ROOT / "docs/clients.md") if block.language == "ts"]
    assert shown == [(EXAMPLES / "typescript/example.ts").read_text()]


def test_the_sql_blocks_are_the_tested_files():
    shown = {block.code for block in blocks(ROOT / "docs/scale.md") if block.language == "sql"}
    assert shown == {file.read_text() for file in ROOT.glob("deploy/spark/*.sql")}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\nfalse | cat\n```\n", "exit status 1"),
        ("```python\nx = 1\n```\n```python\nprint(x)\n```\n\n```text\n2\n```\n", "should print"),
        (f"- Item\n  ```sh\n  curl -s {ADDRESS}/nothing\n  ```\n", "was refused"),
        ("```sh\necho http://127.0.0.1:9091\n```\n", "fence it as bash"),
        ("```sh\necho kubectl apply\n```\n", "fence it as bash"),
    ],
)
def test_a_wrong_example_is_caught(service, tmp_path, text, complaint):
    (page := tmp_path / "page.md").write_text(text)
    with pytest.raises((AssertionError, pytest.fail.Exception), match=complaint):
        run_page(page, service.url, tmp_path)
