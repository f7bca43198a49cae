"""Label sets that were probably meant as something else."""

from collections import Counter

import numpy as np

from classmetrics.core.arrays import Bools, Ints
from classmetrics.core.evidence import LabelSets
from classmetrics.errors import ClassmetricsError, quote
from classmetrics.inputs.labels import Classes


def refuse_indicator_rows(columns: dict[str, Ints | LabelSets], missing: dict[str, Bools], classes: Classes) -> None:
    """Cells of 0s and 1s of one length: in all columns, or in one where they are too long to be sets."""
    sizes, only_bits, too_long = set[int](), True, False
    for key, sets in columns.items():
        assert isinstance(sets, LabelSets)
        if not set(classes.named_in(key)) <= {0, 1}:
            only_bits = False
            continue
        own = set(np.bincount(np.bincount(sets.row, minlength=len(missing[key]))[~missing[key]]).nonzero()[0].tolist())
        sizes |= own
        too_long |= len(own - {0}) == 1 and max(own) > 2
    if too_long or (only_bits and len(sizes) == 1 and sizes != {0}):
        raise ClassmetricsError(
            "ambiguous_labels",
            "The cells look like rows of 0s and 1s. If each position is a class, set label_format=indicator and name "
            "them in labels. If 0 and 1 are the labels, set label_format=sets.",
        )


def refuse_other_separator(classes: Classes) -> None:
    """Labels such as "a,b" beside "a" or "a,c"."""
    texts = [label for label in classes.labels if isinstance(label, str)]
    listed = set(classes.named_in("labels"))
    for mark in ",;":
        pieces = {text: set(map(str.strip, text.split(mark))) for text in texts if mark in text and text not in listed}
        uses = Counter([*texts, *(piece for own in pieces.values() for piece in own)])
        for text, own in pieces.items():
            if any(uses[piece] > 1 for piece in own):
                raise ClassmetricsError(
                    "ambiguous_labels",
                    f'The cell {quote(text)} may be several labels. If so, set label_separator to "{mark}". '
                    'If it is one, set label_separator to "|".',
                )
