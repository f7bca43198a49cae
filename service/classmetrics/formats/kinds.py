"""The kinds of file that are read, and how a name or a content type tells them apart."""

import re
from dataclasses import dataclass
from email.message import Message

from classmetrics.errors import ClassmetricsError, quote
from classmetrics.formats.compression import Compression

JSON, CSV, TSV = "application/json", "text/csv", "text/tab-separated-values"
CONLL = "text/x-conll"
JSON_LINES, PARQUET = "application/x-ndjson", "application/vnd.apache.parquet"
ARROW_FILE, ARROW_STREAM = "application/vnd.apache.arrow.file", "application/vnd.apache.arrow.stream"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
XLS, ODS = "application/vnd.ms-excel", "application/vnd.oasis.opendocument.spreadsheet"
NPY, NPZ = "application/x-npy", "application/x-npz"
# The binary formats: how each starts, and what it is called.
BINARY = {
    PARQUET: (b"PAR1\x15", "Parquet"),
    ARROW_FILE: (b"ARROW1\0", "Arrow"),
    ARROW_STREAM: (b"\xff\xff\xff\xff", "Arrow"),
    XLSX: (b"PK\x03\x04", "a workbook or a zip archive"),
    ODS: (b"PK\x03\x04", "a workbook or a zip archive"),
    XLS: (b"\xd0\xcf\x11\xe0", "an .xls workbook or another Office file"),
    NPY: (b"\x93NUMPY", "a NumPy array"),
    NPZ: (b"PK\x03\x04", "NumPy arrays"),
}
MEDIA_TYPES = (JSON, CSV, TSV, JSON_LINES, "application/jsonl", CONLL, *BINARY)
MULTIPART = "multipart/form-data"
INPUT_FORMATS = {
    "csv": CSV,
    "tsv": TSV,
    "json": JSON,
    "jsonl": JSON_LINES,
    "ndjson": JSON_LINES,
    "conll": CONLL,
    "parquet": PARQUET,
    "pq": PARQUET,
    "arrow": ARROW_FILE,
    "arrows": ARROW_STREAM,
    "feather": ARROW_FILE,
    "xlsx": XLSX,
    "xls": XLS,
    "ods": ODS,
    "npy": NPY,
    "npz": NPZ,
}
FIRST_BYTES = 264  # enough to tell a file's kind
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"')
PACKED = re.compile(r"\.(?:gz|zstd?)$", re.IGNORECASE)
# Rotation puts a number or a time after a log's extension, and may pack it: .1, .2.gz, -20261230, .2026-12-30_23-59.
_ENDING = re.compile(
    r"\.(?!(?:gz|zstd?)$)(?P<extension>[a-z]+)(?:[-._]\d[-_:\dtz]*+(?:[ap]m)?)*(?:\.gz|\.zstd?)?$", re.IGNORECASE
)
TOO_LARGE = "Send a tally instead (y_true, y_pred and count), or score the file with the command line."


@dataclass(frozen=True)
class Encoding:
    """How to read a body."""

    media_type: str
    charset: str | None = None
    compression: Compression | None = None
    is_file: bool = False  # only its name says what it is, and names are loose
    boundary: str | None = None  # between the parts of an upload

    def __post_init__(self) -> None:
        if self.media_type not in (*MEDIA_TYPES, MULTIPART):
            raise ClassmetricsError(
                "unsupported_media_type",
                f"The Content-Type is {quote(self.media_type) if self.media_type else 'missing'}. "
                f"Set it to one of: {', '.join(MEDIA_TYPES)}, {MULTIPART}.",
            )


def encoding_of(name: str, start: bytes, input_format: str | None = None, content_type: str = "") -> Encoding:
    """How to read a file or an uploaded part, of which `start` holds the FIRST_BYTES once it is unpacked.

    `input_format` decides, else a content type that is ours, else the name's extension. First bytes that are those
    of a binary format overrule them all.
    """
    declared, parameters = parse_media_type(content_type)
    # Windows gives CSV the type of .xls, and exports give it the extension, so only its first bytes show an .xls file.
    if input_format or declared not in MEDIA_TYPES or declared == XLS:
        declared = INPUT_FORMATS.get(input_format or extension_of(name), "")
    if declared in ("", XLS):
        declared = JSON if _JSON_START.match(start) else TSV  # any text: its reader finds the separator
    return Encoding(declared, parameters.get("charset"), is_file=True)


def extension_of(name: str) -> str:
    """`jsonl` for x.jsonl and for x.JSONL.2.gz. Hive's .c000 is none."""
    match = _ENDING.search(name)
    return match["extension"].lower() if match else ""


def ending_of(name: str) -> str:
    """The extension and all that follows it, as written: `.JSONL.2.gz`."""
    match = _ENDING.search(name)
    return match[0] if match else ""


def binary_type(start: bytes) -> str | None:
    """The format that these first bytes show. A zip archive starts with the name of its first member."""
    first_member = start[30 : 30 + int.from_bytes(start[26:28], "little")]
    if start.startswith(BINARY[NPZ][0]) and first_member.endswith(b".npy"):
        return NPZ
    return next((kind for kind, (first, _) in BINARY.items() if start.startswith(first)), None)


def parse_media_type(header: str) -> tuple[str, dict[str, str]]:
    message = Message()
    message["content-type"] = header[:200]
    (value, _), *parameters = message.get_params([("", "")])
    return value.lower(), {name: text for name, text in parameters if isinstance(text, str)}
