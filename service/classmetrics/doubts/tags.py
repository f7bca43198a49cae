"""CoNLL files whose truth may be in another column than the usual one."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from classmetrics.columns.choice import Choice
from classmetrics.doubts.value import Doubt
from classmetrics.errors import Fix
from classmetrics.schemas.roles import Y_TRUE
from classmetrics.values.tags import TAG


def second_column_of_tags(choice: Choice) -> Iterator[Doubt]:
    """With the truth's own classes, as for nested entities or a model's answers. Chunk tags have other ones."""
    sample, chosen = choice.sample, choice.columns.get(Y_TRUE)
    if not sample.ends_in_labels or chosen not in sample.cells or choice.wanted.options.column(Y_TRUE):
        return
    classes = _classes(sample.cells[chosen])
    for other in choice.unused:
        if (found := _classes(sample.cells.get(other, ()))) and found & classes:
            fixes = [Fix(f"If the truth is in column {name}", {"y_true_column": name}) for name in (other, chosen)]
            if choice.wanted.side:
                fixes.insert(
                    0,
                    Fix(f"For column {other} of both files", dict.fromkeys(("y_true_column", "y_pred_column"), other)),
                )
            yield Doubt(f"The columns {other} and {chosen} could each be the truth.", "ambiguous_column", fixes)
            return


def _classes(sentences: Any) -> set[str]:
    """None at all unless each item is a tag."""
    matches = list(map(TAG.fullmatch, set(chain.from_iterable(sentences))))
    return {match["label"] for match in matches if match and match["label"]} if all(matches) else set()
