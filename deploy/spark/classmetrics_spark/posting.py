"""Calls the service, from the driver."""

from __future__ import annotations

import csv
import gzip
import io
import json
import time
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from .terms import Options, Refusal

RETRIED = (408, 429, 502, 503, 504)
WAITS = (1, 4, 16)  # seconds; the count was dear, so a busy service is worth waiting for


def post(url: str, request: dict[str, Any], api_key: str | None = None) -> dict[str, Any]:
    """The report for a tally and its options."""
    return _send(url, [], "application/json", json.dumps(request), api_key)


def post_table(
    url: str, table: Iterable[Sequence[Any]], options: Options, api_key: str | None, separator: str = ","
) -> dict[str, Any]:
    """A line is its cells, or text to send without quotes."""
    writer = csv.writer(body := io.StringIO(), delimiter=separator, quoting=csv.QUOTE_ALL)
    for line in table:
        if isinstance(line, str):
            body.write(f"{line}\r\n")
        else:
            writer.writerow(line)
    query = []
    for name, value in options.items():
        items = [f"{as_text(old)}={as_text(new)}" for old, new in value.items()] if isinstance(value, dict) else value
        query += [(name, as_text(item)) for item in ((items or [""]) if isinstance(items, list) else [items])]
    return _send(url, query, "text/csv", body.getvalue(), api_key)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _send(url: str, query: list[tuple[str, str]], media_type: str, body: str, api_key: str | None) -> dict[str, Any]:
    address = f"{url.rstrip('/')}/v1/evaluate?{urlencode([('format', 'json'), *query])}"
    call = Request(address, gzip.compress(body.encode()), {"Content-Type": media_type, "Content-Encoding": "gzip"})
    if api_key:
        call.add_unredirected_header("Authorization", f"Bearer {api_key.strip()}")
    waits = list(WAITS)
    while True:
        try:
            with urlopen(call, timeout=120) as reply:
                report: dict[str, Any] = json.load(reply)
                return report
        except HTTPError as error:
            with error:
                if error.code not in RETRIED or not waits:
                    problem = error.read(4096).decode(errors="replace")
                    refusal = Refusal(f"The service answered {error.code}: {problem}")
                    if error.headers.get("Content-Type") == "application/problem+json":
                        refusal.code = json.loads(problem)["code"]
                    raise refusal from None
        except OSError as error:
            if not waits:
                raise Refusal(f"The service gave no answer: {error}") from None
        time.sleep(waits.pop(0))
