"""Predictions that match no class: which they are, and whether they are the classes under other names."""

import heapq
import re
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass

from classmetrics.cells.spellings import Value, folded, spelled_value
from classmetrics.errors import ClassmetricsError, quote, quote_some
from classmetrics.labels.lookalikes import LOOSE_OR_EXACT
from classmetrics.labels.namings import YES_OR_NO, is_numbered, likely_namings, renaming
from classmetrics.schemas.options import Options

_JOINER = re.compile(r"(?<=[^\W\d])[_ -](?=[^\W\d])")
_ENOUGH_ROWS = 20  # for hardly any right answer to be no accident
_FEW_CLASSES = 50  # among more, some word is bound to start like a class


def as_labels(answers: list[Value], classes: Set[Value], kind: type | None, label_match: str) -> list[Value]:
    """Free-text answers in the labels' type, so that "1" is 1 and 1 is "1"."""
    if kind is not str:
        return [_as_number(item, classes, kind, label_match) if isinstance(item, str) else item for item in answers]
    if not any(isinstance(item, int | float) for item in answers):
        return answers
    spelled = {spelled_value(label): label for label in sorted(map(str, classes - {None}), reverse=True)}
    return [spelled.get(item, item) if isinstance(item, int | float) else item for item in answers]


def _as_number(answer: str, classes: Set[Value], kind: type | None, label_match: str) -> Value:
    number = spelled_value(answer)
    if isinstance(number, int):
        return bool(number) if kind is bool and number in (0, 1) else int(number)
    if label_match == "strict" and (meant := spelled_value(folded(answer))) is not None and meant in classes:
        raise ClassmetricsError(
            "ambiguous_labels",
            f"The answer {quote(answer)} looks like the label {quote(meant)}.",
            fixes=LOOSE_OR_EXACT,
        )
    return answer


@dataclass(frozen=True)
class Answers:
    """The rows of each value, among rows that have a true label."""

    truth: Counter[Value]  # a listed class is here too
    matched: Counter[Value]
    unmatched: Counter[Value]

    def commonest(self, most: int) -> list[Value]:
        """Ties go by the text, so that the order of the rows has no say."""
        return heapq.nsmallest(most, self.unmatched, key=lambda answer: (-self.unmatched[answer], repr(answer)))

    def refuse_other_naming(self, column: str, options: Options) -> None:
        is_free_text = options.unknown_prediction == "wrong"
        names = self._other_names(is_free_text)
        fixes = likely_namings(names, self.truth.keys(), options) if names else []
        if not names and options.label_match != "exact" and len(self.truth) <= _FEW_CLASSES:
            variants = self._variants(is_free_text)
            names, fixes = list(variants), [renaming("If they name the same classes", variants, options)]
        if names:
            # To count them as wrong would hide the cause, so that is no fix.
            way_out = "name them in na_values" if is_free_text else "list them in labels, with the other classes"
            raise ClassmetricsError(
                "ambiguous_labels",
                f"In {column}, {quote_some(names)} may be another naming of the classes "
                f"{quote_some(sorted(self.truth, key=str))}. If so, label_map must say which class each one is. "
                f"If they are just wrong, {way_out}.",
                fixes=fixes,
            )

    def _other_names(self, is_free_text: bool) -> list[Value]:
        rows = self.matched.total() + self.unmatched.total()
        commonest = [name for name in self.commonest(max(len(self.truth), 2)) if name not in self.truth]
        stock_words = set(YES_OR_NO) if self.truth.keys() <= {0, 1} else set()
        stock = [name for name in commonest if is_numbered(name) or folded(str(name)) in stock_words]
        is_left_over = any(map(is_numbered, stock)) and self.truth.keys() - self.matched.keys()  # by half a label_map
        if (self._rows(stock) > rows / 2 or is_left_over) and not all(map(is_numbered, self.truth)):
            return stock
        # A few short answers, and hardly one that is right. One answer alone is more likely an outage.
        short = [name for name in commonest if len(str(name).split()) <= 2]
        is_telling = len(self.truth) > 1 and len(short) > 1 and (is_free_text or rows >= _ENOUGH_ROWS)
        is_clear = self._rows(short) > rows / 2 and self.matched.total() <= rows / 10
        return short if is_telling and is_clear else []

    def _variants(self, is_free_text: bool) -> dict[Value, Value]:
        """`not spam` or `positive`, as often as the class `not_spam` or `pos` that is never predicted."""
        unpredicted = [label for label in self.truth if label not in self.matched and isinstance(label, str)]
        return {
            answer: label
            for answer in self.commonest(_FEW_CLASSES * bool(unpredicted))
            for label in unpredicted
            if answer not in self.truth  # which `labels` may leave out
            and 2 * self.unmatched[answer] >= self.truth[label] > 0
            and _is_variant(str(answer), label, is_free_text)
        }

    def _rows(self, answers: list[Value]) -> int:
        return sum(map(self.unmatched.__getitem__, answers))


def _is_variant(answer: str, label: str, may_be_shortened: bool) -> bool:
    short, long = sorted((folded(answer), folded(label)), key=len)
    is_shortened = may_be_shortened and len(short) >= 3 and long.isalpha() and long.startswith(short)
    return is_shortened or _JOINER.sub("", short) == _JOINER.sub("", long)
