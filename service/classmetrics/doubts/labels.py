"""Labels that may be scores, missing values, or slips of other labels."""

import re
from collections.abc import Iterator, Set
from itertools import chain

from classmetrics.doubts.value import ENOUGH_ROWS, Doubt
from classmetrics.errors import Fix, quote, quote_some
from classmetrics.formats.csv.text import is_charset
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.roles import GROUP, LABEL_COLUMNS, Y_PRED, Y_TRUE, Key
from classmetrics.tally.classes import has_cells
from classmetrics.tally.label_type import fixes_for_fractions
from classmetrics.tally.labelling import Labelled
from classmetrics.values.renaming import LOOSE_OR_EXACT
from classmetrics.values.spellings import NA_SPELLINGS, Value, label_key, likeness, spelled_value, tidy

_CODE = "ambiguous_labels"
_DECIMAL_COMMA = re.compile(r"0,[0-9]+")
_DOUBTFUL_NA = NA_SPELLINGS - {"None"}  # which is a fair answer to "how severe?"


def scores_as_labels(labelled: Labelled) -> Iterator[Doubt]:
    """As text, fractions can be labels, such as the versions 1.1 and 1.10."""
    plan, classes = labelled.plan, labelled.classes
    is_open = Y_PRED in labelled.answers and plan.options.unknown_prediction != "wrong" and not plan.options.ordinal
    if not (is_open and isinstance(classes.labels[0], str)):
        return
    answers, listed = labelled.answers[Y_PRED], set(classes.named_in("labels"))
    truth = {label: _number(label) for label, rows in answers.truth.items() if rows}
    is_truth_whole = all(isinstance(number, int) for number in truth.values())
    may_be_codes = bool(answers.matched) and not is_truth_whole  # as 250.01 is a diagnosis
    for role, labels in ((Y_PRED, answers.unmatched), (Y_TRUE, truth)):
        fractions = {one: number for one in labels if one not in listed and isinstance(number := _number(one), float)}
        seldom_repeat = len(fractions) >= max(ENOUGH_ROWS, answers.rows / 2)
        if fractions and (not may_be_codes or (seldom_repeat and role is Y_PRED)):
            are_chances = all(0 < number < 1 for number in fractions.values()) or set(truth.values()) <= {-1, 0, 1}
            are_many = is_truth_whole and answers.rows_of(list(fractions)) >= 2 * ENOUGH_ROWS
            yield Doubt(
                f"{role.name} holds {quote(next(iter(fractions)))}, which looks like a score and not a label. Scores "
                "go in y_score. If it is a class, list it in labels.",
                "labels_look_like_scores" if not may_be_codes and (are_chances or seldom_repeat or are_many) else None,
                fixes_for_fractions(role.name, classes.values[role.name], plan),
            )
            return


def _number(label: Value) -> Value:
    text = str(label)
    return spelled_value(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)


def spellings_of_no_value(labelled: Labelled) -> Iterator[Doubt]:
    """Among numbers they are missing. Among text, `NA` may be Namibia."""
    plan, classes = labelled.plan, labelled.classes
    options = plan.options
    if options.na_values is not None:
        return

    def spellings(key: Key) -> set[str]:
        return {value.strip() for value in labelled.vocabularies[key] if isinstance(value, Spelling)} & _DOUBTFUL_NA

    def is_undeclared(text: str) -> bool:
        declared = (*classes.named_in("labels"), *(options.label_map or ()))
        return label_key(text, options.label_match) not in (label_key(name, options.label_match) for name in declared)

    roles = [Y_TRUE] if options.unknown_prediction == "wrong" else list(labelled.columns)
    if classes.labels and isinstance(classes.labels[0], str):
        found = {role: texts for role in roles if (texts := set(filter(is_undeclared, spellings(role))))}
        for role, texts in list(found.items())[:1]:
            yield _no_value_or_name(role.name, texts, set[str]().union(*found.values()))
    for key, (values, _) in labelled.categories.items():
        # One spelling alone is one group either way.
        if key.role is GROUP and isinstance(values[0], str) and len(texts := spellings(key)) + (None in values) > 1:
            yield _no_value_or_name(f"The column {quote(plan.names[key])}", texts, texts)


def _no_value_or_name(place: str, spellings: Set[str], everywhere: Set[str]) -> Doubt:
    """It names every such spelling, because `na_values` makes those that it lacks ordinary text."""
    fixes = [Fix("For no value", {"na_values": sorted(everywhere)}), Fix("For a name", {"na_values": []})]
    return Doubt(f"{place} holds {quote_some(sorted(spellings))}, which may mean no value or be a name.", _CODE, fixes)


def lookalikes(labelled: Labelled) -> Iterator[Doubt]:
    """Free-text answers are compared with the classes, but not with each other."""
    options, classes = labelled.plan.options, labelled.classes
    if options.label_match != "strict" or not classes.labels:
        return
    free = classes.values.keys() & LABEL_COLUMNS[1:] if options.unknown_prediction == "wrong" else set()
    are_text = isinstance(classes.labels[0], str)
    if not (are_text or free):
        return
    are_cells = has_cells({role.name: list(labelled.vocabularies[role]) for role in labelled.columns})
    listed = set(classes.named_in("labels"))
    keys: dict[Value, Value] = {}
    first: dict[Value, tuple[str, Value]] = {}
    for place in sorted(classes.values, key=free.__contains__):
        for value in (value for value in classes.values[place] if value is not None):
            if value not in keys:
                keys[value] = likeness(str(value), are_cells) if are_text else label_key(value, "loose")
            other_place, other = first.get(keys[value], (place, value))
            if other != value and not listed >= {value, other}:
                cause = f"{quote(other)} in {other_place} and {quote(value)} in {place} look like one label."
                yield Doubt(cause, _CODE, LOOSE_OR_EXACT)
                return
            if place not in free:
                first[keys[value]] = other_place, other


def two_charsets(labelled: Labelled) -> Iterator[Doubt]:
    """A charset is for several files, and nearly any bytes are valid cp1252, so one in UTF-8 is read with no error."""
    options = labelled.plan.options
    for charset in filter(is_charset, filter(None, (options.charset, options.truth_charset))):
        values = chain.from_iterable(labelled.vocabularies.values())
        texts = {tidy(value): value for value in values if isinstance(value, str) and not value.isascii()}
        for text, value in texts.items():
            garbled = tidy(value.encode(errors="replace").decode(charset, "replace"))
            if garbled != text and garbled in texts and garbled not in labelled.classes.named_in("labels"):
                cause = f"{quote(garbled)} is {quote(text)} in UTF-8, read as {quote(charset)}."
                yield Doubt(f"{cause} The files are not all in one encoding. Save them all as UTF-8.", _CODE)
                return
