"""Turns bytes into text. The charset is never guessed, but a refusal suggests one."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from classmetrics.errors import ClassmetricsError, Fix, quote, unreadable
from classmetrics.formats.foreign import SAVE_IT, not_read
from classmetrics.formats.raw import Reading

BLOCK = 1 << 22  # characters
# Python has these codecs, but no file is saved in them, and they can be slow or give text that is not Unicode.
_NOT_CHARSETS = ("idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7")
_BY_FIRST_BYTES = (
    (rb"\xff\xfe\0\0|\0\0\xfe\xff", "utf-32", "To read it as the UTF-32 that it starts like"),
    (rb"\xff\xfe|\xfe\xff", "utf-16", "To read it as the UTF-16 that it starts like"),
    (rb"(?:[^\0]\0){4}", "utf-16-le", "If it is UTF-16"),
    (rb"(?:\0[^\0]){4}", "utf-16-be", "If it is UTF-16"),
    (rb"[^\0-\x08]*\Z", "cp1252", "If Windows saved it in a Western language"),
)


def is_charset(name: str) -> bool:
    try:
        "".encode(name)  # codecs that are not for text, such as zlib, refuse
        return codecs.lookup(name).name not in _NOT_CHARSETS
    except (LookupError, ValueError):
        return False


def text_blocks(
    stream: IO[bytes], start: bytes, charset: str, reading: Reading, newline: str | None = ""
) -> Iterator[str]:
    """`start` is the first bytes. `newline` is as for `open`."""
    if not is_charset(charset):
        fix = Fix("If it is UTF-8", reading.charset_options("utf-8"))
        raise ClassmetricsError("unsupported_media_type", f"The charset {quote(charset)} is not known.", fixes=[fix])
    decoder = io.TextIOWrapper(stream, encoding=charset, newline=newline)
    try:
        while block := decoder.read(BLOCK):
            yield block
    except UnicodeError:
        raise not_text(start, charset, reading) from None
    finally:
        if not stream.closed:
            decoder.detach()  # the stream is its opener's to close


def not_text(start: bytes, charset: str, reading: Reading) -> ClassmetricsError:
    for pattern, likely, description in _BY_FIRST_BYTES:
        if re.match(pattern, start):
            if codecs.lookup(likely).name == codecs.lookup(charset).name:
                return unreadable(f"The table is not {quote(charset)} text throughout. Save it as UTF-8.")
            cause = f"The table is not {quote(charset)} text. Save it as UTF-8, or name its charset."
            return unreadable(cause, Fix(description, reading.charset_options(likely)))
    return not_read("binary data of an unknown kind", SAVE_IT)
