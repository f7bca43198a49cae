"""What pyproject.toml says of the dependencies is what the code needs, and what `make test-lowest` runs."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.serving import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DECLARED = [*PROJECT["dependencies"], *chain(*PROJECT["optional-dependencies"].values())]
OPTIONAL = {"pandas", "polars"}  # imported only inside the methods that return their frames
NEWER = {"compression"}  # in the standard library from Python 3.14


def imported_modules():
    for file in (ROOT / "service").rglob("*.py"):
        tree = ast.parse(file.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names = [node.module]
            else:
                continue
            modules = {name.partition(".")[0] for name in names}
            yield from modules - OPTIONAL if node.col_offset else modules


def versions(lines, operator):
    """Each requirement's version after that operator, or None."""
    return {
        canonicalize_name(requirement.name): next(
            (Version(clause.version) for clause in requirement.specifier if clause.operator == operator), None
        )
        for requirement in map(Requirement, lines)
    }


def test_every_third_party_import_is_declared():
    declared = versions(DECLARED, ">=")
    provided = {
        module
        for module, distributions in packages_distributions().items()
        if any(canonicalize_name(name) in declared for name in distributions)
    }
    assert set(imported_modules()) - sys.stdlib_module_names - NEWER - provided == {"classmetrics"}


def test_the_lowest_pins_are_the_declared_minimums():
    """The resolver passes over a minimum that another package rules out, which would leave it untested."""
    minimums = versions(DECLARED, ">=")
    pins = versions((ROOT / "requirements/lowest.txt").read_text().splitlines(), "==")
    assert {name: pins.get(name, "no pin") for name in minimums} == minimums


def test_the_images_pins_leave_out_matplotlib():
    """The service draws nothing with it. `make pin` must name the other extras for this file."""
    assert "matplotlib" not in versions((ROOT / "requirements/runtime.txt").read_text().splitlines(), "==")
