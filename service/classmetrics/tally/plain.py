"""The simplest request, counted in one step: two short lists of labels that no rule would change or doubt.

Nothing here refuses or rewrites. Whatever is not plainly such a request gives None, and takes all the steps. A property
test holds the two ways to the same report.
"""

import re
from operator import itemgetter
from typing import Any

import numpy as np

from classmetrics.core.arrays import Segments, constant
from classmetrics.core.evidence import Evidence
from classmetrics.core.mass import Mass, merge_keys
from classmetrics.schemas.limits import Limits
from classmetrics.tally.totals import TOTAL_OR_SUBTOTAL

MOST_ROWS = 1000  # beyond this, the steps that it spares hardly count
_MOST_CLASSES = 256  # so that a position fits in a byte
_WORDS = re.compile(r"[\w-]++(?: [\w-]++)*+", re.ASCII)
_YES = np.broadcast_to(True, 1)


def plain_evidence(truth: list[Any], predictions: list[Any], limits: Limits) -> Evidence | None:
    """Each item is an `int` or a `str`, and no subclass."""
    rows, classes = len(truth), set(truth)
    if not (0 < rows == len(predictions) <= MOST_ROWS and _fits(rows, len(classes), limits)):
        return None
    types = set(map(type, classes))
    if not (types == {int} or (types == {str} and _are_plain_words(classes, limits))):
        return None
    labels, size = sorted(classes), len(classes)
    position_of = {label: position for position, label in enumerate(labels)}
    try:
        codes = np.frombuffer(bytes(itemgetter(*truth, *predictions)(position_of)), np.uint8)
    except KeyError:  # a prediction that is no true class may be a slip, or another naming
        return None
    (true, predicted), mass = merge_keys((codes[:rows], codes[rows:]), (size, size), Mass.ones(rows))
    cells = len(true)
    answered, dropped = constant(_YES, cells), np.zeros((2, 1))
    return Evidence(labels, None, Segments.one(cells), [], mass, true, [predicted], [answered], dropped, [])


def _fits(rows: int, classes: int, limits: Limits) -> bool:
    most_values = min(limits.max_values, limits.max_rich_values, limits.max_cells)
    return 2 * rows <= most_values and classes <= min(limits.max_classes, _MOST_CLASSES)


def _are_plain_words(classes: set[str], limits: Limits) -> bool:
    return (
        max(map(len, classes)) <= limits.max_label_length
        and _WORDS.fullmatch(words := " ".join(classes)) is not None
        and not ("O" in classes or "B-" in words)  # they may be tags
        and not any(map(TOTAL_OR_SUBTOTAL.fullmatch, classes))
        and len(set(map(str.lower, classes))) == len(classes)
    )
