"""Predictions that may be the true classes under other names. That they are wrong is not enough: a model may be bad."""

import re
from collections import Counter
from collections.abc import Iterator

from classmetrics.doubts.value import Doubt
from classmetrics.errors import Fix, quote_some
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import Role
from classmetrics.tally.answers import Answers
from classmetrics.tally.labelling import Labelled
from classmetrics.values.namings import YES_OR_NO, is_numbered, likely_namings, renaming
from classmetrics.values.spellings import Value, folded, label_key, spelled_value

_JOINER = re.compile(r"(?<=[^\W\d])[_ -](?=[^\W\d])")
_STOCK_NAME = re.compile(r"(__)?label.*")  # as Transformers and fastText call classes that were given no names
_PLACEHOLDER = re.compile(r"-1|-100|-9+|\?")  # what test sets hold where their truth is kept secret
_ENOUGH_ROWS = 20  # for hardly any right answer to be no accident
_ROWS_A_NAME = 5  # from here on, names that have not shown are unlikely to exist
_FEW_CLASSES = 50  # among more, some word is bound to start like a class


def numbers_beside_names(labelled: Labelled) -> Iterator[Doubt]:
    """The true classes are all words and the predictions all numbers, or the reverse. With types, that is a defect."""
    plan, listed = labelled.plan, labelled.classes.named_in("labels")
    if not labelled.origin.has_text or plan.options.unknown_prediction == "wrong":
        return
    for role, answers in _answers(labelled):
        predicted = sorted(answers.unmatched, key=str)
        true = sorted((label for label, rows in answers.truth.items() if rows), key=str)
        for words, numbers in ((true, predicted), (predicted, true)):
            are_apart = words and numbers and not any(map(_is_number, words)) and all(map(_is_number, numbers))
            # One word may be a class like the numbers, as 3+ is.
            if are_apart and not answers.matched and (len(words) > 1 or answers.rows >= _ENOUGH_ROWS):
                cause = _cause(predicted, true, plan.called(role), plan.options)
                fixes = likely_namings(predicted, true, plan.options)
                yield Doubt(cause, "mixed_label_types" if len(words) > 1 else None, fixes)
    others = labelled.classes.labels[len(listed) :]
    if len(listed) > 1 and not any(map(_is_number, listed)) and others and all(map(_is_number, others)):
        in_rows = {label for role in labelled.columns for label in labelled.classes.named_in(role.name)}
        if in_rows.isdisjoint(listed):
            cause = f"labels holds {quote_some(listed)}, but the rows only {quote_some(others)}."
            yield Doubt(
                f"{cause} Name each class as the columns do, or rename them with label_map.", "mixed_label_types"
            )


def other_naming(labelled: Labelled) -> Iterator[Doubt]:
    plan = labelled.plan
    for role, answers in _answers(labelled):
        for names, is_clear, fixes in _suspects(answers, plan.options):
            cause = _cause(names, sorted(answers.truth, key=str), plan.called(role), plan.options)
            yield Doubt(cause, "ambiguous_labels" if is_clear else None, fixes)
            break


def _answers(labelled: Labelled) -> Iterator[tuple[Role, Answers]]:
    """Where only words among the predictions keep a table's true labels text, those are the numbers that they spell."""
    for role, answers in labelled.answers.items():
        match = labelled.plan.options.label_match
        keys = {label: label_key(label, match) for label in answers.truth} if labelled.origin.has_text else {}
        if keys and not any(isinstance(key, str) for key in keys.values()) and len(set(keys.values())) == len(keys):
            truth, matched = (
                Counter({keys[label]: rows for label, rows in some.items() if label in keys})
                for some in (answers.truth, answers.matched)
            )
            answers = Answers(truth, matched, answers.unmatched)
        yield role, answers


def _suspects(answers: Answers, options: Options) -> Iterator[tuple[list[Value], bool, list[Fix]]]:
    """Some answers, whether valid input all but never shows them, and how they may be renamed. The clearest first."""
    truth, is_free_text = answers.truth, options.unknown_prediction == "wrong"
    commonest = [name for name in answers.commonest(max(len(truth), 2)) if name not in truth]
    if stock := _stock_names(commonest, answers):
        yield stock, True, likely_namings(stock, truth.keys(), options)
    if options.label_match != "exact" and len(truth) <= _FEW_CLASSES and (variants := _variants(answers, is_free_text)):
        are_alike = any(_joined(answer) == _joined(label) for answer, label in variants.items())
        is_clear = are_alike or len(variants) > 1 or answers.rows_of(list(variants)) >= _ENOUGH_ROWS
        yield list(variants), is_clear, [renaming("If they name the same classes", variants, options)]
    # A few short answers, and hardly one that is right. One answer alone is more likely an outage.
    short = [name for name in commonest if len(str(name).split()) <= 2]
    if len(short) < 2 or answers.rows_of(short) <= answers.rows / 2 or answers.matched.total() > answers.rows / 10:
        return
    are_classes = len(truth) > 1 or bool(_PLACEHOLDER.fullmatch("".join(map(str, truth))))
    have_all_shown = answers.rows_of(short) >= max(_ENOUGH_ROWS, _ROWS_A_NAME * len(truth), 0.8 * answers.rows)
    is_other_type = is_free_text and len(truth) > 1 and _are_of_other_type(short, answers)
    is_clear = not answers.matched and ((are_classes and have_all_shown) or is_other_type)
    if is_clear or answers.rows >= 2 * max(len(truth), len(answers.unmatched)):
        yield short, is_clear, likely_namings(short, truth.keys(), options) if len(truth) > 1 else []


def _stock_names(commonest: list[Value], answers: Answers) -> list[Value]:
    truth = answers.truth
    if any(map(is_numbered, truth)):
        return []
    stock = [name for name in commonest if is_numbered(name) and _STOCK_NAME.fullmatch(folded(str(name)))]
    words = [name for name in commonest if truth.keys() <= {0, 1} and folded(str(name)) in YES_OR_NO]
    return stock or (words if answers.rows_of(words) > answers.rows / 2 else [])


def _are_of_other_type(short: list[Value], answers: Answers) -> bool:
    """Numbers from 0 or 1 for words, or as many words as classes for numbers, each more than once."""
    if len({isinstance(name, str) for name in short}) > 1:
        return False
    if isinstance(next(iter(answers.truth)), str):
        return all(type(name) is int and 0 <= name <= len(answers.truth) for name in short)
    are_words = isinstance(short[0], str) and len(short) == len(answers.truth)
    return are_words and all(answers.unmatched[name] > 1 for name in short)


def _variants(answers: Answers, may_be_shortened: bool) -> dict[Value, Value]:
    """`not spam` or `positive`, as often as the class `not_spam` or `pos` that is never predicted."""

    def is_variant(answer: Value, label: Value) -> bool:
        short, long = sorted((folded(str(answer)), folded(str(label))), key=len)
        is_shortened = may_be_shortened and len(short) >= 3 and long.isalpha() and long.startswith(short)
        return is_shortened or _joined(short) == _joined(long)

    unpredicted = [label for label in answers.truth if label not in answers.matched and isinstance(label, str)]
    return {
        answer: label
        for answer in answers.commonest(_FEW_CLASSES if unpredicted else 0)
        for label in unpredicted
        if answer not in answers.truth  # which `labels` may leave out
        and 2 * answers.unmatched[answer] >= answers.truth[label] > 0
        and is_variant(answer, label)
    }


def _joined(name: Value) -> str:
    return _JOINER.sub("", folded(str(name)))


def _is_number(name: Value) -> bool:
    return spelled_value(str(name)) is not None or str(name).isdigit()


def _cause(names: list[Value], classes: list[Value], column: str, options: Options) -> str:
    is_free_text = options.unknown_prediction == "wrong"
    way_out = "name them in na_values" if is_free_text else "list them in labels, with the other classes"
    return (
        f"In {column}, {quote_some(names)} may be another naming of the classes {quote_some(classes)}. If so, "
        f"label_map must say which class each one is. If they are just wrong, {way_out}."
    )
