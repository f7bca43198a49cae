"""Each option, declared once: JSON, the query string, the spec and the command line all read these models."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, FiniteFloat, ValidationError, WithJsonSchema, create_model

from classmetrics.core.metrics.registry import SCORE_METRICS
from classmetrics.errors import ClassmetricsError, Fix, invalid, nearest, quote
from classmetrics.schemas.fields import LabelField, Spelling, optional
from classmetrics.schemas.formats import Format
from classmetrics.schemas.roles import GROUP, MODEL_LABELS, MODEL_SCORES, SHOWN, SLICE, TABLE_ROLES, Member, Role
from classmetrics.schemas.unknown import NEEDLESS, POINTERS

MISTAKES, EVERY_MISTAKE = 20, 2**53
MOST_GROUP_COLUMNS = 16
MOST_SLICE_COLUMNS = 30
WITHOUT_TRUTH = (
    Fix("To leave such rows out", {"missing_truth": "drop"}),
    Fix("To estimate the metrics of all rows too", {"missing_truth": "estimate"}),
)
OBJECTIVES = ("target_precision", "target_recall", "target_fpr", "cost_fp")  # what best_threshold can aim for
NEED_SCORES = frozenset({"pos_label", "threshold", "score_labels", "top_k", "score_type", "cost_fn", *OBJECTIVES})
_OF_SCORES = tuple(f".{name}" for name in SCORE_METRICS)  # how the path of such a metric ends
_OF_TIME = ("window", "since", "until", "reference_until", "timezone", "gate_on")
_LABEL = "{label}"
Include = Literal["counts", "confusion_matrix", "curves", "gaps", "mistakes"]


def _spell_zero_division(value: object) -> object:
    return (
        f"{value:g}" if isinstance(value, int | float) and not isinstance(value, bool) and not abs(value) > 1 else value
    )


ZeroDivision = Annotated[
    Literal["0", "1", "nan"],
    BeforeValidator(_spell_zero_division),
    WithJsonSchema({"type": ["string", "integer"], "enum": ["0", "1", "nan", 0, 1]}),
]


def _spell_number(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


class SomeOptions(BaseModel):
    # Only their union validates, and building a validator for each would slow every start.
    model_config = ConfigDict(extra="forbid", defer_build=True)


class CommonOptions(SomeOptions):
    labels: list[LabelField] | None = optional(
        "The classes that `per_class` and the averages cover, in this order. By default every class seen, sorted.",
        ["cat", "dog"],
        min_length=1,
        fail_fast=True,
    )
    zero_division: ZeroDivision = optional(
        "The value of a 0/0 ratio. `nan` gives null and leaves it out of averages.", "nan", "0"
    )
    beta: float | None = optional("Adds `fbeta`, which weighs recall beta times as much as precision.", 2, ge=0, le=1e6)
    missing_truth: Literal["error", "drop", "estimate"] = optional(
        "`drop` leaves out rows that have no true label yet, and counts them in `rows_dropped`. `estimate` does too, "
        "and adds `estimated`: the metrics of all rows.",
        "drop",
        "error",
    )
    missing_prediction: Literal["error", "wrong", "drop"] = optional(
        "`wrong` counts a row with no answer as a miss; `drop` leaves it out.", "wrong", "error"
    )
    na_values: list[Annotated[str, BeforeValidator(_spell_number)]] | None = optional(
        "Spellings that mean missing. An empty list says that none does.", ["NA"], fail_fast=True
    )
    label_match: Literal["strict", "loose", "exact"] = optional(
        "`strict` trims text, and refuses labels that differ only in case, width or a final period. "
        "`loose` merges those. `exact` leaves text untouched.",
        "loose",
        "strict",
    )
    label_map: dict[str, LabelField] | None = optional(
        "Renames or merges labels in the truth and the predictions, before any other rule. Outside JSON, each entry "
        "is written `old=new`. An empty old name stands for a missing label.",
        {"LABEL_0": "cat", "LABEL_1": "dog"},
    )
    on_doubt: Literal["refuse", "warn"] | None = optional(
        "For input that seems to mean something else, such as another naming of the classes. `warn` scores it as "
        "sent, and adds a finding. It is `refuse` by default, but `warn` for a JSON object with `count`.",
        "warn",
    )
    include: list[Include] | None = optional(
        "Extra parts: the tally, the confusion matrix, curves of the scores, gaps between groups, and wrong rows.",
        ["counts"],
        fail_fast=True,
    )
    max_mistakes: int | None = optional("How many rows `mistakes` lists. 20 by default.", 50, ge=1, le=EVERY_MISTAKE)
    show_columns: list[str] | None = optional(
        "Columns to show with each of `mistakes`. In a JSON object, keys of `group_values`.",
        ["text"],
        min_length=1,
        max_length=100,
        fail_fast=True,
    )
    slice_by: list[str] | None = optional(
        "Columns to search, alone and in pairs, for rows on which the model is clearly worse. Adds `slices`. "
        "In a JSON object, keys of `group_values`.",
        ["region", "age"],
        min_length=1,
        max_length=MOST_SLICE_COLUMNS,
        fail_fast=True,
    )
    format: Format | None = optional("The reply's format. By default the Accept header decides, else JSON.", "json")
    confidence_level: float | None = optional("Adds confidence intervals at this level.", 0.95, ge=0.01, lt=1)
    gates: list[str] | None = optional(
        "Conditions, each `<path> >= <number>` or `<path> <= <number>`. Adds `verdict` and `gates`.",
        ["macro.f1 >= 0.8", "per_class[dog].recall >= 0.5"],
        min_length=1,
        max_length=100,
        fail_fast=True,
    )
    gate_on: Literal["all", "latest"] | None = optional(
        "With `window`: `latest` takes the verdict from each group's latest window, and not from the whole period.",
        "latest",
    )
    series: Literal["main", "all"] | None = optional(
        "`all` exports every metric as a series, not only the main ones.", "all"
    )
    looks: int | None = optional(
        "On a schedule: how many runs a gate's failure allows for. Where `since` is an age, it is 744 by default: a "
        "month of hourly runs.",
        744,
        ge=1,
        le=10**6,
    )
    score_labels: list[LabelField] | None = optional(
        "The class of each position in a list of scores.", ["cat", "dog"], min_length=1, fail_fast=True
    )
    score_type: Literal["logits", "raw"] | None = optional(
        "For scores that are not probabilities. `logits` become probabilities by softmax, or by the sigmoid for one "
        "score a row and for label sets. `raw` scores only rank.",
        "logits",
    )
    threshold: FiniteFloat | list[FiniteFloat] | None = optional(
        "Without `y_pred`, predict a class where its score is at least this: 0.5 by default, if all scores lie "
        "in [0, 1], and 0 for logits. For label sets, it may be one number for each score column.",
        0.7,
    )
    target_precision: float | None = optional(
        "`best_threshold` is the one with the most recall at this precision.", 0.9, gt=0, le=1
    )
    target_recall: float | None = optional(
        "`best_threshold` is the one with the most precision at this recall.", 0.9, gt=0, le=1
    )
    target_fpr: float | None = optional(
        "`best_threshold` is the one with the most recall within this false-positive rate.", 0.05, ge=0, lt=1
    )
    cost_fp: float | None = optional(
        "What a false positive costs. With `cost_fn`, `best_threshold` has the least total cost.", 1, gt=0, le=1e12
    )
    cost_fn: float | None = optional("What a false negative costs.", 5, gt=0, le=1e12)
    group_by: list[str] | None = optional(
        "Columns whose values, crossed, split the rows into groups.",
        ["region"],
        min_length=1,
        max_length=MOST_GROUP_COLUMNS,
        fail_fast=True,
    )
    min_group_rows: int | None = optional("Groups with fewer rows are not gated. 1 by default.", 30, ge=0)
    window: str | None = optional(
        "Splits the rows by `timestamp` into calendar windows: 15m, 1h, 1d, 1w, 1mo, 1y and the like.", "1d"
    )
    timezone: str | None = optional(
        "The IANA zone of the windows, and of times that have no offset. UTC by default.", "Europe/Berlin"
    )
    since: str | None = optional(
        "Keeps the rows at or after this ISO 8601 time, or age: 90m, 12h, 7d, 2w.", "2025-03-01"
    )
    until: str | None = optional("Keeps the rows before this ISO 8601 time, or age.", "2025-04-01")
    reference_until: str | None = optional(
        "With `window`: the rows before this ISO 8601 time, or age, are the reference, and each later window gets "
        "`drift`. With it, every age is rounded down to the start of its window.",
        "2025-03-15",
    )
    timestamp_unit: Literal["s", "ms", "us", "ns"] | None = optional("The unit of epoch times.", "ms")
    timestamp_format: str | None = optional(
        "A strptime pattern for times that are not ISO 8601.", "%d/%m/%Y %H:%M", max_length=100
    )


class SingleLabelOptions(SomeOptions):
    unknown_prediction: Literal["class", "wrong"] = optional(
        "`wrong` counts a prediction that is not in `labels` (without them, in `y_true`) as no answer, and makes "
        "`wrong` the default of `missing_prediction`. For models that answer in free text.",
        "wrong",
        "class",
    )
    answer_pattern: str | None = optional(
        "Takes each prediction from free text: the first group of the last match, or else the whole match. The syntax "
        "is RE2's. No match is no answer, and `wrong` becomes the default of `missing_prediction`.",
        "(cat|dog)",
        min_length=1,
    )
    matrix_truth: Literal["rows", "columns"] | None = optional(
        "Reads a table as a confusion matrix, whose `rows` or `columns` are the true classes.", "rows"
    )
    flatten: bool | None = optional(
        "Each item of a list is a row, at any depth, as with batches, tokens or masks. Each outer row is a cluster.",
        True,
    )
    pos_label: LabelField | None = optional(
        "The class that one score a row is for. It has a default only for 0/1, -1/1 and booleans.", "dog"
    )
    target_accuracy: float | None = optional(
        "Adds `auto_accept`: from which confidence the answers are this accurate.", 0.99, gt=0, le=1
    )
    top_k: int | None = optional("Adds `top_k_accuracy`, from one list of scores a row.", 2, ge=1, le=10**9)
    ordinal: bool | None = optional(
        "The classes are in order, as ratings are. Adds `quadratic_kappa` and `mean_absolute_error`. Numbers stand at "
        "their own values, and words in the order of `labels`.",
        True,
    )


class MultilabelOptions(SomeOptions):
    label_format: Literal["sets", "indicator"] | None = optional(
        "`indicator` reads each cell as 0s and 1s whose positions `labels` names; `sets` as a list of labels.", "sets"
    )
    label_separator: str | None = optional("What joins the labels in a text cell. `|` by default.", ";", min_length=1)


class SpanOptions(SomeOptions):
    scheme: Literal["iob2", "iobes", "bilou"] | None = optional(
        "Reads tags strictly: a span counts only if its tags follow this scheme. By default they are read as by "
        "conlleval, where an I after an O starts a span.",
        "iob2",
    )


class CompareOptions(SomeOptions):
    metric: str | None = optional(
        "What models are ranked by, as a gate's path. It is `macro.f1` by default, and `micro.f1` for spans. Losses "
        "rank from the lowest.",
        "overall.accuracy",
        min_length=1,
        max_length=2000,
    )
    model_columns: list[str] | None = optional(
        "A table's column for each model. They hold labels, or scores if the metric or an option is for scores.",
        ["old", "new"],
        min_length=1,
        fail_fast=True,
    )


def _table_fields() -> Iterator[tuple[str, Any]]:
    header = (
        "Whether the first line of CSV is names. `true` makes later lines that equal it rows; `false` numbers the "
        "columns from 1."
    )
    yield "header", (bool | None, optional(header, True))
    yield "charset", (str | None, optional("The encoding of a text table. UTF-8 by default.", "cp1252", max_length=40))
    yield "sheet", (str | None, optional("The sheet of a workbook. By default the one that has the columns.", "test"))
    records = "Where the rows stand inside a JSON document, with a dot between the keys."
    yield "records_path", (str | None, optional(records, "run.samples", min_length=1, max_length=1000))
    for role in TABLE_ROLES:
        description = f"The table's name for `{role.name}`. An empty name turns the column off."
        description += " A pattern such as `{label}_proba` reads a column for each class." * role.has_prefix
        yield f"{role.name}_column", (str | None, optional(description, role.name))
    for role in (role for role in TABLE_ROLES if role.has_prefix):
        description = f"Reads `{role.name}` from a column `<prefix><label>` for each class."
        yield f"{role.name}_prefix", (str | None, optional(description, "p_", min_length=1))
    matched_by = (
        "The column, or the columns of a key, that rows of several tables match by, and that `mistakes` names. "
        "An empty name matches them by position."
    )
    yield "id_column", (str | list[str] | None, optional(matched_by, "id"))
    for_truth = "`{}`, for the truth's table alone."
    yield "truth_id_column", (str | list[str] | None, optional(for_truth.format("id_column"), "id"))
    yield "truth_header", (bool | None, optional(for_truth.format("header"), True))
    yield "truth_charset", (str | None, optional(for_truth.format("charset"), "cp1252", max_length=40))
    yield "truth_records_path", (str | None, optional(for_truth.format("records_path"), "data", max_length=1000))
    yield "truth_sheet", (str | None, optional(for_truth.format("sheet"), "truth"))
    repeated = "With truth in a table of its own: `last` takes an id's last truth, where it has several."
    yield "repeated_truth", (Literal["error", "last"] | None, optional(repeated, "last"))
    unmatched = (
        "With truth in a table of its own: `wrong` counts a truth whose id is not among the predictions as a miss; "
        "`drop` leaves it out. By default it follows `missing_prediction`."
    )
    yield "unmatched_truth", (Literal["error", "wrong", "drop"] | None, optional(unmatched, "drop"))


if TYPE_CHECKING:

    class TableOptions(BaseModel):
        header: bool | None = None
        charset: str | None = None
        sheet: str | None = None
        records_path: str | None = None
        id_column: str | list[str] | None = None
        truth_id_column: str | list[str] | None = None
        truth_header: bool | None = None
        truth_charset: str | None = None
        truth_records_path: str | None = None
        truth_sheet: str | None = None
        repeated_truth: Literal["error", "last"] | None = None
        unmatched_truth: Literal["error", "wrong", "drop"] | None = None

else:
    TableOptions = create_model("TableOptions", __base__=SomeOptions, **dict(_table_fields()))


class Options(TableOptions, CompareOptions, SpanOptions, MultilabelOptions, SingleLabelOptions, CommonOptions):
    """Every option of every route."""

    def column(self, role: Role) -> str | None:
        name: str | None = self.__dict__.get(f"{role.name}_column")
        return None if name and role.has_prefix and _LABEL in name else name

    def pattern(self, role: Role) -> tuple[str, str] | None:
        """If each class has a column: what stands before and after the class in its name."""
        if not role.has_prefix:
            return None
        if prefix := self.__dict__[f"{role.name}_prefix"]:
            return prefix, ""
        before, is_pattern, after = (self.__dict__[f"{role.name}_column"] or "").partition(_LABEL)
        return (before, after) if is_pattern else None

    @property
    def for_missing_prediction(self) -> str:
        """`missing_prediction`, whose default is `wrong` for models that answer in free text."""
        is_free_text = self.unknown_prediction == "wrong" or self.answer_pattern
        return (
            "wrong" if is_free_text and "missing_prediction" not in self.model_fields_set else self.missing_prediction
        )

    @property
    def uses_time(self) -> bool:
        return (self.window, self.since, self.until) != (None, None, None)

    def without_time(self) -> Fix:
        names = [name for name in self.given() if name in _OF_TIME or name.startswith("timestamp_")]
        return Fix("To score all rows, whatever their time", dict.fromkeys(names))

    @property
    def uses_all_rows(self) -> bool:
        """Those without truth too."""
        return self.missing_truth == "estimate" or self.reference_until is not None

    @property
    def members(self) -> list[Member]:
        """The columns that options list by name."""
        listed = [Member(role, name) for role in (GROUP, SLICE, SHOWN) for name in self.__dict__[role.option] or ()]
        if self.model_columns:
            has_scores = not NEED_SCORES.isdisjoint(self.given()) or str(self.metric).endswith(_OF_SCORES)
            listed += [Member(MODEL_SCORES if has_scores else MODEL_LABELS, name) for name in self.model_columns]
        return listed

    @property
    def rows_to_spare(self) -> int:
        """How many rows of each truth and prediction must stay apart in the tally."""
        if self.slice_by:
            return sys.maxsize
        return (self.max_mistakes or MISTAKES) if "mistakes" in (self.include or ()) else 0

    def without(self, names: Set[str]) -> "Options":
        return NO_OPTIONS.model_copy(update={name: value for name, value in self.given().items() if name not in names})

    def includes(self, part: Include) -> bool:
        return part in (self.include or ())

    def given(self) -> dict[str, Any]:
        """The options that were set, in declared order."""
        names = sorted(self.__pydantic_fields_set__, key=_PLACES.__getitem__)
        return dict(zip(names, map(self.__dict__.__getitem__, names), strict=True))


NO_OPTIONS = Options()
_PLACES = {name: place for place, name in enumerate(Options.model_fields)}
OPTION_NAMES = frozenset(Options.model_fields)
JOIN_OPTIONS = (
    *(name for name in TableOptions.model_fields if name.startswith("truth_")),
    *("id_column", "repeated_truth", "unmatched_truth"),
)
COMPARE_ONLY = frozenset(CompareOptions.model_fields)
EVALUATE_ONLY = frozenset(
    {
        *("include", "gates", "gate_on", "series", "looks", "matrix_truth", "flatten"),
        *("target_precision", "target_recall", "target_fpr", "target_accuracy", "cost_fp", "cost_fn"),
        *("max_mistakes", "show_columns", "slice_by"),
        *("group_by", "min_group_rows", "window", "timezone", "since", "until", "reference_until"),
        *(name for name in OPTION_NAMES if name.startswith(("timestamp_", "y_baseline_"))),
    }
)
_ONE_OR_MORE = ("threshold", "id_column", "truth_id_column")


def takes_list(name: str) -> bool:
    return any(get_origin(member) in (list, dict) for member in get_args(Options.model_fields[name].annotation))


def from_values(values: Mapping[str, Any], others: Iterable[str] = ()) -> Options:
    """Options that come with types, as in JSON. `others` are further names to suggest for a wrong one."""
    _refuse_unknown(values, lambda name, meant: from_values({meant: values[name]}), others)
    return _validated({name: value for name, value in values.items() if value is not None}, strict=True)


def from_text(pairs: Iterable[tuple[str, str]]) -> Options:
    """Options that come as text, as in a query string. A list is a repeated name."""
    texts: dict[str, list[str]] = {}
    for name, text in pairs:
        texts.setdefault(name, []).append(Spelling(text) if name.endswith(("label", "labels")) else text)
    _refuse_unknown(texts, lambda name, meant: from_text((meant, str(text)) for text in texts[name]))
    values: dict[str, Any] = {}
    for name, items in texts.items():
        if name == "label_map":
            values[name] = _renames(items)
        elif takes_list(name) and not (name in _ONE_OR_MORE and len(items) == 1):
            values[name] = [] if items == [""] else items
        elif len(items) == 1:
            values[name] = items[0]
        else:
            raise invalid(f"{name} is given {len(items)} times. It takes one value.")
    return _validated(values, strict=False)


def _renames(entries: list[str]) -> dict[str, Spelling]:
    renames: dict[str, Spelling] = {}
    for entry in entries:
        old, *new = re.split(r"(?<![<>])=", entry)  # "<=50K" is a label
        if len(new) != 1:
            raise invalid(f"label_map holds {quote(entry)}. Write one old=new at a time, and repeat it for each.")
        if renames.setdefault(old, Spelling(new[0])) != new[0]:
            raise invalid(f"label_map gives {quote(old)} two new names.")
    return renames


def combine(outside: Options, inside: Options) -> Options:
    """The options from beside a JSON object with those in it."""
    if not outside.model_fields_set:
        return inside
    if twice := outside.model_fields_set & inside.model_fields_set:
        raise invalid(f"{min(twice)} is set both in the JSON object and beside it. Keep one.")
    return outside.model_copy(update=inside.given())


def _refuse_unknown(
    given: Mapping[str, Any], read_as: Callable[[str, str], Options], others: Iterable[str] = ()
) -> None:
    """`read_as` reads the value of one name as the option of another."""
    for name in (name for name in given if name not in OPTION_NAMES):
        cause = f"{quote(name)} is not known."
        if name in POINTERS:
            fixes = [Fix("To get that report", {name: None})] if name in NEEDLESS else []
            raise invalid(f"{cause} {POINTERS[name]}", *fixes)
        meant = f"{name}_column" if f"{name}_column" in OPTION_NAMES else nearest(name, [*OPTION_NAMES, *others])
        fixes = []
        if meant in OPTION_NAMES and meant not in given:
            with suppress(ClassmetricsError):  # the value does not suit that option
                if value := read_as(name, meant).given():
                    fixes = [Fix("If so", value | {name: None})]
        raise invalid(f"{cause} Did you mean {meant}?" if meant else cause, *fixes)


def _validated(values: Mapping[str, Any], strict: bool) -> Options:
    try:
        return Options.model_validate(values, strict=strict)
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        place = str(first["loc"][0]) + "".join(f"[{step}]" for step in first["loc"] if isinstance(step, int))
        reason = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        cause = f"{place} is {quote(first['input'])}: {reason[0].lower()}{reason[1:]}."
        item = first["input"]
        is_lone = first["type"] == "list_type" and place in values and isinstance(item, str | int)
        fixes = [Fix("For a list of one", {place: [item]})] if is_lone and "," not in str(item) else []
        raise invalid(cause, *fixes) from None
