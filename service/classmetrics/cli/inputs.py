"""What a report for people says that it was made from."""

import re
from collections.abc import Sequence

_MOST_NAMED = 3
_SECRETS = re.compile(r"(?<=://)[^/]*@|\?\w[\w-]*=.*")  # an address's password, or its signature


def named_inputs(sql: str | None, truth_sql: str | None, **files: Sequence[str]) -> dict[str, str]:
    """Each side's files as they were typed. A query may hold a secret, so its text stays out."""
    queries, named = {"input": sql, "truth": truth_sql}, {}
    for side, paths in files.items():
        names = ["standard input" if path == "-" else _SECRETS.sub("", path) for path in paths[:_MOST_NAMED]]
        text = ", ".join(names) + f" and {len(paths) - _MOST_NAMED:,} more" * (len(paths) > _MOST_NAMED)
        named[side] = text if queries.get(side) is None else f"a query of {text}".removesuffix(" of ")
    return {side: text for side, text in named.items() if text}
