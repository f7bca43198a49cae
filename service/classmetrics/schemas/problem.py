"""The shape of every error: RFC 9457."""

from itertools import accumulate
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from classmetrics.errors import CODES, ClassmetricsError
from classmetrics.schemas.fields import optional, required

MEDIA_TYPE = "application/problem+json"
_MOST_BYTES = 3990


class ProblemFix(BaseModel):
    """A change to the request that settles the refusal."""

    description: str = required("When to choose it.")
    options: dict[str, Any] = required(
        "What to add to the request. Each replaces an option of its name, and null takes one away."
    )
    multilabel: bool | None = optional("If it needs the route for label sets (true), or to leave that (false).")
    spans: bool | None = optional("Likewise for spans. With neither true, the route is that for one label a row.")


class Problem(BaseModel):
    """Why a request was refused."""

    type: str = required("A stable URI for the code.")
    status: int = required("The HTTP status.")
    title: str = required("The code in words.")
    code: str = required(
        # Not an enum, or today's generated clients could not read a later version's problems.
        f"What programs should branch on: {', '.join(f'`{code}`' for code in CODES)}. Later versions may add more."
    )
    detail: str = required("The cause, the place and the way out.")
    fixes: list[ProblemFix] | None = optional("Where an option can settle it: the ways to, best first.")
    columns: list[str] | None = optional("For `column_not_found`: the table's column names, as many as fit.")

    @classmethod
    def of(cls, error: ClassmetricsError) -> "Problem":
        status, title = CODES[error.code]
        uri = f"urn:classmetrics:problem:{error.code}"
        problem = cls(type=uri, status=status, title=title, code=error.code, detail=error.detail)
        if error.fixes:
            problem.fixes = [ProblemFix(**fix.to_dict()) for fix in error.fixes]
        if error.columns is not None:
            room = _MOST_BYTES - len(problem.model_dump_json().encode())
            sizes = accumulate(len(to_json(name)) + 1 for name in error.columns)
            problem.columns = [name for name, size in zip(error.columns, sizes, strict=True) if size <= room]
        return problem
