"""What every part of the job speaks of."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

LIGHTEST, HEAVIEST = 1e-140, 1e140  # beyond these, a weight's square does not fit a float
SCORES = ("y_score", "y_baseline_score", "y_confidence")
SHARED = ("sample_weight", "cluster", "timestamp")  # like groups, these may be in either table of a join
ROLES = ("y_true", "y_pred", "y_baseline", *SCORES, *SHARED)
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
TOTAL = re.compile(  # what a table calls the row that sums up the others
    r"(grand |overall )?(totals?|sum|all|count|accuracy|average|mean|summe|gesamt|totale|totaal"
    r"|итого|合[计計]|总计|総計)( rows)?:?"
)
UNMATCHED = "classmetrics:unmatched"  # to the service, this prediction is a miss whatever it does with nulls
Options = dict[str, Any]
Finding = dict[str, Any]
Names = dict[str, str]  # the table's name for each key: a role, or id_0, group_0, class_0 and so on


class Refusal(Exception):
    """Bad input, or no service."""

    code: str | None = None  # the service's, if it refused


class SparkTable(NamedTuple):
    rows: DataFrame  # with the keys as its columns
    names: Names
    headers: list[list[str]]
    separators: set[str]  # none if the cells have types
    skipped: Counter[str]  # the lines that are no rows, by kind
    findings: tuple[Finding, ...] = ()  # what the tally would hide from the service
    is_joined: bool = False


def finding(code: str, message: str) -> Finding:
    return {"code": code, "labels": [], "message": message}


def trimmed(column: Column) -> Column:
    return F.regexp_replace(column.cast("string"), r"(?U)^\s+|\s+$", "")


def as_number(column: Column) -> Column:
    """Null unless it spells one. Spark's own cast would take "1d"."""
    return F.when(column.cast("string").rlike(f"^ *{NUMBER.pattern} *$"), column).cast("double")
