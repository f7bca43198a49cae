"""The one error type, its codes, and the phrases that error messages share."""

import difflib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

# code: (HTTP status, title)
CODES: dict[str, tuple[int, str]] = {
    "unreadable_body": (400, "The body cannot be read"),
    "unauthorized": (401, "An API key is needed"),
    "not_found": (404, "No such route"),
    "method_not_allowed": (405, "The route does not take this method"),
    "request_timeout": (408, "The request arrived too slowly"),
    "limit_exceeded": (413, "The request is past a limit"),
    "unsupported_media_type": (415, "The body's type is not supported"),
    "invalid_request": (422, "The request is not valid"),
    "length_mismatch": (422, "The columns differ in length"),
    "no_rows": (422, "There are no rows to score"),
    "missing_values": (422, "Some values are missing"),
    "mixed_label_types": (422, "The labels are of mixed types"),
    "labels_look_like_scores": (422, "The labels look like scores"),
    "ambiguous_labels": (422, "Some labels can be read in two ways"),
    "ambiguous_scores": (422, "The scores can be read in two ways"),
    "column_not_found": (422, "A column was not found"),
    "ambiguous_column": (422, "A column can be read in two ways"),
    "internal_error": (500, "The service failed"),
    "overloaded": (503, "The service is busy"),
}

_MOST_CAUSE_BYTES = 1200  # JSON escapes at most double printable text, so a problem stays under 4 KB
_MOST_FIX_BYTES = 700  # of all fixes as JSON. They stand twice in a problem: as data, and in its detail


@dataclass(frozen=True)
class Fix:
    """A change to the request that settles a refusal. Each front end spells it in its own terms."""

    description: str  # when to choose it, to go before a comma: "If they are one label"
    options: Mapping[str, Any] = field(default_factory=dict)  # as JSON holds them. Each replaces; None takes away
    multilabel: bool | None = None  # if it needs another route, the flags that change
    spans: bool | None = None
    verb: str = field(default="evaluate", compare=False)  # which that route starts with

    @property
    def route(self) -> dict[str, bool]:
        flags = {"multilabel": self.multilabel, "spans": self.spans}
        return {name: is_set for name, is_set in flags.items() if is_set is not None}

    def to_dict(self) -> dict[str, Any]:
        return {"description": self.description, "options": dict(self.options)} | self.route

    def pairs(self) -> Iterator[tuple[str, str]]:
        """The options that it sets, as text, as in a query string or on the command line."""
        for name, value in self.options.items():
            if isinstance(value, dict):
                value = [f"{old}={_text(new)}" for old, new in value.items()]
            if value is not None:
                yield from ((name, _text(item)) for item in ((value or [""]) if isinstance(value, list) else [value]))

    def as_query(self) -> str:
        path = "/".join(["/v1", self.verb, *(name for name, is_set in self.route.items() if is_set)])
        route = [f"post to {path}"] if self.route else []
        return self._steps(route, "&".join(f"{name}={text.translate(_QUERY)}" for name, text in self.pairs()))

    def as_keywords(self) -> str:
        given = self.route | {name: value for name, value in self.options.items() if value is not None}
        return self._steps([], ", ".join(f"{name}={value!r}" for name, value in given.items()))

    def _steps(self, route: list[str], setting: str) -> str:
        gone = [f"leave {name} out" for name, value in self.options.items() if value is None]
        return " and ".join([*route, *([f"set {setting}"] if setting else []), *gone])


AS_SENT = Fix("To score it as it is", {"on_doubt": "warn"})
_QUERY = {ord(sign): f"%{ord(sign):02X}" for sign in "%&+# "}  # the rest may stand as it is, and reads better


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


class ClassmetricsError(ValueError):
    """A refusal. `code` is stable. `cause` says what is wrong and where, and `fixes` what would settle it.

    `doubt` names the check that refused, if the input only seems to be wrong.

    An `except ValueError` around code that may refuse must first let this through.
    """

    def __init__(
        self,
        code: str,
        cause: str,
        columns: Sequence[str] | None = None,
        setting: str | None = None,
        fixes: Sequence[Fix] = (),
        doubt: str | None = None,
    ) -> None:
        cause = printable(cause[:_MOST_CAUSE_BYTES]).encode()[:_MOST_CAUSE_BYTES].decode(errors="ignore")
        super().__init__(code, cause)
        self.code = code
        self.cause = cause
        self.columns = columns  # for column_not_found: the names that are there
        self.setting = setting  # the one that the request ran into
        self.doubt = doubt
        last = [AS_SENT] if AS_SENT in fixes else []  # there is always room for it
        offered = [fix for fix in fixes if fix not in last]
        room = _MOST_FIX_BYTES - sum(map(_size, last))
        sizes = accumulate(map(_size, offered))
        self.fixes = [fix for fix, size in zip(offered, sizes, strict=True) if size <= room] + last

    @property
    def detail(self) -> str:
        """The cause and the fixes, in the terms of the API."""
        return self.cause + worded(self.fixes, Fix.as_query)

    def __str__(self) -> str:
        return f"{self.code}: {self.cause}{worded(self.fixes, Fix.as_keywords)}"

    def within(self, place: str) -> "ClassmetricsError":
        """The same refusal, saying which of several files it is about."""
        return ClassmetricsError(
            self.code, f"{place}: {self.cause}", self.columns, self.setting, self.fixes, self.doubt
        )

    def with_fixes(self, fixes: Sequence[Fix]) -> "ClassmetricsError":
        return ClassmetricsError(self.code, self.cause, self.columns, self.setting, fixes, self.doubt)


def _size(fix: Fix) -> int:
    return len(json.dumps(fix.to_dict()))


@contextmanager
def naming(place: str) -> Iterator[None]:
    """A refusal in this block says which of several files or tables it is about."""
    try:
        yield
    except ClassmetricsError as error:
        raise (error.within(place) if place else error) from None


def worded(fixes: Sequence[Fix], spell: Callable[[Fix], str]) -> str:
    return printable("".join(f" {fix.description}, {spell(fix)}." for fix in fixes))


def variable(setting: str) -> str:
    return f"CLASSMETRICS_{setting.upper()}"


def past_setting(code: str, cause: str, setting: str) -> ClassmetricsError:
    return ClassmetricsError(code, f"{cause} {how_to_raise(setting)}", setting=setting)


def how_to_raise(setting: str) -> str:
    return f"The setting {variable(setting)} raises this limit."


def invalid(cause: str, *fixes: Fix) -> ClassmetricsError:
    return ClassmetricsError("invalid_request", cause, fixes=fixes)


def unreadable(cause: str, *fixes: Fix) -> ClassmetricsError:
    return ClassmetricsError("unreadable_body", cause, fixes=fixes)


# Emoji and several scripts need the two joiners. Python may be older than an emoji, and three flags are made of tags.
_SHOWN_OR_OTHER = re.compile(
    r"([\u200c\u200d\u3000\U0001f000-\U0001faff]|(?<=\U0001f3f4)\U000e0067\U000e0062"
    r"(?:\U000e0065\U000e006e\U000e0067|\U000e0073\U000e0063\U000e0074|\U000e0077\U000e006c\U000e0073)\U000e007f)|.",
    re.DOTALL,
)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or hide."""
    if text.isprintable():
        return text
    return _SHOWN_OR_OTHER.sub(lambda sign: sign[0] if sign[1] or sign[0].isprintable() else ascii(sign[0])[1:-1], text)


_as_json = json.JSONEncoder(ensure_ascii=False).encode


def quote(value: object) -> str:
    """A caller's value as it stands in a message: short, and visibly text or not. Names often differ at the end."""
    if isinstance(value, str):
        return _as_json(value if len(value) <= 60 else f"{value[:36]}...{value[-21:]}")
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int | float):
        return str(value)[:60]
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return f"a {type(value).__name__} value"


def quote_some(values: Sequence[object], most: int = 3) -> str:
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quote, values[:most])) + rest


def class_phrase(label: object, *, starts_sentence: bool = False) -> str:
    """A bare number would read as a value."""
    return quote(label) if isinstance(label, str) else f"{'Class' if starts_sentence else 'class'} {quote(label)}"


def classes_phrase(labels: Sequence[object]) -> str:
    if not labels or isinstance(labels[0], str):
        return quote_some(labels)
    return f"{'class' if len(labels) == 1 else 'classes'} {quote_some(labels)}"


def short_time(time: str) -> str:
    """Midnight goes without saying. Other times keep their offset, as an hour repeats when the clocks go back."""
    return re.sub(r"T00:00:00.*", "", time).replace("T", " ")


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one narrowly misses, or whose last part it is."""
    name, by_case = name[:100].casefold(), {own.casefold(): own for own in sorted(known)}
    if paths := [own for own in by_case if own.endswith(f".{name}")]:
        return by_case[min(paths, key=len)]
    endings = [own for own in by_case if own.endswith((f"_{name}", f"/{name}"))]
    near = difflib.get_close_matches(name, list(by_case), n=1, cutoff=0.75) or endings
    return by_case[near[0]] if len(near) == 1 else None


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest known name."""
    return f" Did you mean {meant}?" if (meant := nearest(name, known)) else ""
