"""The one error type, its codes, and the phrases that error messages share."""

import difflib
import json
from collections.abc import Iterable, Sequence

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

_MAX_DETAIL_BYTES = 1800  # JSON escapes at most double printable text, so a problem stays under 4 KB


class ClassmetricsError(Exception):
    """A refusal. `code` is stable; `detail` names the cause, the place and the way out."""

    def __init__(
        self, code: str, detail: str, columns: Sequence[str] | None = None, setting: str | None = None
    ) -> None:
        detail = printable(detail[:_MAX_DETAIL_BYTES]).encode()[:_MAX_DETAIL_BYTES].decode(errors="ignore")
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.columns = columns  # for column_not_found: the names that are there
        self.setting = setting  # the one that the request ran into

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


def variable(setting: str) -> str:
    return f"CLASSMETRICS_{setting.upper()}"


def past_setting(code: str, cause: str, setting: str) -> ClassmetricsError:
    return ClassmetricsError(code, f"{cause} The setting {variable(setting)} raises this limit.", setting=setting)


def invalid(detail: str) -> ClassmetricsError:
    return ClassmetricsError("invalid_request", detail)


def unreadable(detail: str) -> ClassmetricsError:
    return ClassmetricsError("unreadable_body", detail)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or hide."""
    if text.isprintable():
        return text
    # Emoji and several scripts need the two joiners.
    return "".join(c if c.isprintable() or c in "\u200c\u200d\u3000" else ascii(c)[1:-1] for c in text)


def quote(value: object) -> str:
    """A caller's value as it stands in a message: short, and visibly text or not."""
    if isinstance(value, str):
        return json.dumps(value if len(value) <= 60 else value[:57] + "...", ensure_ascii=False)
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


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest known name."""
    nearest = difflib.get_close_matches(name[:100], list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]}?" if nearest else ""
