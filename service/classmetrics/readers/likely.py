"""Which columns a caller probably means, when no name says so. It only ever suggests."""

from collections.abc import Mapping, Sequence

from classmetrics.errors import Fix
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import Key

PREVIEW_ROWS = 200
Preview = Mapping[str, Sequence[object]]  # the first rows of every column; a nested field stands under its path


def likely_columns(
    lacking: Mapping[Key, str], found: Mapping[Key, str], preview: Preview, options: Options
) -> list[Fix]:
    return []
