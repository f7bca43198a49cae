"""The package stays easy to find one's way in, and is a good guest in other programs."""

import ast
import subprocess
import sys
from collections import Counter
from importlib import import_module

import classmetrics
from tests.serving import ROOT

SOURCES = [path for path in (ROOT / "service").rglob("*.py") if not path.name.startswith("__")]


def twice(names):
    return [name for name, count in Counter(names).items() if count > 1]


def types_in(path):
    """Classes, and aliases, which are spelled like them."""
    for node in ast.parse(path.read_text()).body:
        for own in node.body if isinstance(node, ast.If) else [node]:
            targets = own.targets if isinstance(own, ast.Assign) else [getattr(own, "target", None)]
            names = [own.name] if isinstance(own, ast.ClassDef) else [getattr(target, "id", "") for target in targets]
            yield from (name for name in names if name[:1].isupper() and not name.isupper())


def test_no_two_types_have_one_name():
    assert twice(name for path in SOURCES for name in types_in(path)) == []


GUEST = """
import csv, gc, logging, os, signal, sys, warnings
import httpx, jinja2, msgspec, numpy, prometheus_client, pyarrow.parquet, rich

def state():
    return (csv.field_size_limit(), dict(os.environ), list(warnings.filters), numpy.geterr(), sys.getrecursionlimit(),
            list(logging.root.handlers), gc.isenabled(), signal.getsignal(signal.SIGINT), pyarrow.cpu_count())

before = state()
import classmetrics
classmetrics.evaluate_files("examples/digits.csv").render("html")
assert state() == before
"""


def test_using_the_package_changes_nothing_process_wide():
    subprocess.run([sys.executable, "-c", GUEST], cwd=ROOT, check=True)


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    )


def test_a_library_loads_only_when_it_is_needed():
    assert loaded_by("import classmetrics").isdisjoint({"numpy", "pyarrow", "pydantic", "httpx"})
    scoring = loaded_by("import classmetrics; classmetrics.evaluate([0, 1], [0, 1])")
    assert "numpy" in scoring
    assert scoring.isdisjoint({"httpx", "fastapi", "jinja2"})


def test_type_checkers_see_the_names_that_load_lazily():
    tree = ast.parse((ROOT / "service/classmetrics/__init__.py").read_text())
    imports = next(node for node in tree.body if isinstance(node, ast.If)).body
    declared = {alias.asname: node.module for node in imports for alias in node.names}
    assert sorted(declared) == sorted(classmetrics.__all__)
    assert set(declared) <= set(dir(classmetrics))
    for name, module in declared.items():
        assert getattr(classmetrics, name) is getattr(import_module(module), name)
    assert not hasattr(classmetrics, "evalute")
