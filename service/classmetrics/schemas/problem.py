"""The shape of every error: RFC 9457."""

from pydantic import BaseModel

from classmetrics.errors import CODES, ClassmetricsError
from classmetrics.schemas.fields import required

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    """Why a request was refused."""

    type: str = required("A stable URI for the code.", "urn:classmetrics:problem:length_mismatch")
    status: int = required("The HTTP status.", 422)
    title: str = required("The code in words.", "The columns differ in length")
    code: str = required("What programs should branch on.", "length_mismatch", json_schema_extra={"enum": list(CODES)})
    detail: str = required("The cause, the place and the way out.", "y_true has 3 rows, but y_pred has 2.")

    @classmethod
    def of(cls, error: ClassmetricsError) -> "Problem":
        status, title = CODES[error.code]
        uri = f"urn:classmetrics:problem:{error.code}"
        return cls(type=uri, status=status, title=title, code=error.code, detail=error.detail)
