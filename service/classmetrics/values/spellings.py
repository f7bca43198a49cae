"""What one raw value means, before any rule compares it with another."""

import re
import unicodedata
from decimal import Decimal

from classmetrics.errors import invalid, quote
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options

Value = str | int | bool | float | None  # once cleaned, a float has a fraction
Values = dict[str, list[Value]]  # by where they stand: a column, or an option that names labels
NA_SPELLINGS = frozenset({"NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "None"})
RULE = re.compile(r"(?=.*(?:--|==|:-))[-=+:| ]+")  # a line under a header, as sqlcmd, psql and Markdown draw it
TOTAL = re.compile(  # what a table calls the row that sums up the others
    r"(grand |overall )?(totals?|sum|all|count|accuracy|average|mean"
    r"|summe|gesamt|totale|totaal|итого|合[计計]|总计|総計)( rows)?:?",
    re.IGNORECASE,
)
LETTER_BITS = {"f": 0, "t": 1}  # PostgreSQL's booleans

# No leading zeros: "01" is a code. An exponent needs its sign: "2E10" is a well on a plate.
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE](?:-[0-9]{1,3}|\+[0-9]{1,2}))?")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LONGEST_FOLDED = 4000
_BOOLEANS = {"true": True, "false": False}
_WIDTHS = {
    point: unicodedata.normalize("NFKC", chr(point))
    for point in (0x3000, *range(0xFF00, 0xFFEF))
    if unicodedata.decomposition(chr(point)).startswith(("<wide>", "<narrow>"))
}


def spelled_value(text: str) -> int | bool | float | None:
    """The number or boolean that the text spells, if any."""
    if not _NUMBER.fullmatch(text):
        return _BOOLEANS.get(text.lower())
    if text.isdigit():
        return int(text)
    number = Decimal(text)
    return int(number) if number == number.to_integral_value() else float(number)


def folded(text: str) -> str:
    """The text without what people vary by accident: letter case, width, a final period and invisible padding."""
    text = text.strip("\0\u200b\ufeff") or text
    if not text.isascii():
        text = text.translate(_WIDTHS).casefold()
        text = unicodedata.normalize("NFC", text) if len(text) <= _LONGEST_FOLDED else text
    return (text.rstrip(".。 ") or text).casefold()


def tidy(text: str, longest: int = _LONGEST_FOLDED) -> str:
    """Trimmed and normalised. Normalising is slow on long runs of accents, so text that is no label is spared it."""
    text = text.strip()
    return text if len(text) > longest else unicodedata.normalize("NFC", text)


def label_key(value: Value, label_match: str = "strict") -> Value:
    """What the spellings of one label have in common, whatever their types: " 2.0", "2" and 2 have one key."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else repr(value)
    if not isinstance(value, str):
        return value
    text = str(value) if label_match == "exact" else folded(tidy(value)) if label_match == "loose" else tidy(value)
    number = spelled_value(text)
    if not isinstance(number, int) or (label_match == "exact" and str(number).lower() != text.lower()):
        return text
    return number


def likeness(text: str, is_cell: bool) -> str:
    """What text labels share that differ by accident. In a column of CSV that a word keeps text, 1.0 is like 1."""
    key = folded(text)
    whole, point, zeros = key.partition(".")
    return whole if is_cell and point and not zeros.strip("0") and spelled_value(key) is not None else key


def cleaned(values: list[Value], options: Options, limits: Limits) -> list[Value]:
    """Text is trimmed and normalised, 2.0 becomes 2, and what is missing becomes None."""
    if not options.na_values and set(map(type, values)) <= {int, bool, type(None)}:
        return values

    def tidied(text: str) -> str:
        # Normalising shrinks a text to a quarter at most.
        return text if options.label_match == "exact" else tidy(text, 4 * limits.max_label_length)

    missing = {"", *map(tidied, options.na_values or ())}
    missing_numbers = {str(number) for number in map(spelled_value, missing) if number is not None}

    def clean(value: Value) -> Value:
        if isinstance(value, str):
            if not value.isascii() and _SURROGATE.search(value):
                raise invalid(f"{quote(value)} is not valid Unicode text. Was it decoded with the wrong charset?")
            text = tidied(value)
            if text in missing:
                return None
            if not isinstance(value, Spelling):
                return text
            return None if missing_numbers and str(spelled_value(text)) in missing_numbers else Spelling(text)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return None if missing_numbers and str(value) in missing_numbers else value

    return [clean(value) for value in values]
