"""Where each class stands, if the classes are in order."""

import numpy as np

from classmetrics.core.arrays import Floats
from classmetrics.errors import invalid, quote_some
from classmetrics.tally.classes import Classes
from classmetrics.values.spellings import spelled_value

_LARGEST_NUMBER = 1e15  # floats tell whole numbers apart up to here


def scale_of(classes: Classes) -> Floats:
    """Each class's place on the ordinal scale: its number if the labels are numbers in order, else its position."""
    labels, listed = classes.labels, len(classes.named_in("labels"))
    if 0 < listed < len(labels):
        raise invalid(f"With ordinal, labels must hold every class, in order. It lacks {quote_some(labels[listed:])}.")
    numbers = [spelled_value(label) if isinstance(label, str) else label for label in labels]
    if all(number is not None and abs(number) < _LARGEST_NUMBER for number in numbers):
        values = np.array(numbers, float)
        steps = np.diff(values if listed else np.sort(values))
        if (steps > 0).all() or (steps < 0).all():
            return values
    if not listed:
        raise invalid(f"The classes {quote_some(labels, 5)} have no order of their own. List them in labels, in order.")
    return np.arange(listed, dtype=float)
