"""What a caller asks, apart from the rows."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace

from msgspec import Struct, structs

from classmetrics.columns.table import Table
from classmetrics.errors import Fix
from classmetrics.formats.raw import Batch
from classmetrics.schemas.formats import Format
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import OPTION_NAMES, Options, from_text
from classmetrics.schemas.roles import Key
from classmetrics.schemas.tasks import Task, task_for

TRIAL_ROWS = 10_000


class FixTrial:
    """One try of a fix, on the first rows."""

    def __init__(self, fix: Fix) -> None:
        self.fix = fix
        self.rows_seen = 0

    @property
    def has_seen_all(self) -> bool:
        return self.rows_seen <= TRIAL_ROWS

    def first_rows(self, tables: Iterable[Table]) -> Iterator[Table]:
        """Each call takes as many, so that both sides of a join get theirs."""
        left = TRIAL_ROWS

        def cut(batches: Iterator[Batch[Key]]) -> Iterator[Batch[Key]]:
            nonlocal left
            for batch in batches:
                room, left = left, left - batch.rows
                self.rows_seen = max(self.rows_seen, TRIAL_ROWS - left)
                if left < 0:
                    yield replace(batch, columns={key: column[:room] for key, column in batch.columns.items()})
                    return
                yield batch

        for table in tables:
            yield replace(table, batches=cut(table.batches))
            if left < 0:
                return


class Request(Struct, frozen=True):
    options: Options
    task: Task
    limits: Limits
    accepted: Format = "json"  # unless an option names the format
    outputs: tuple[Format, ...] = ()  # on the command line: the formats to write, the one that shows most first
    trial: FixTrial | None = None

    @property
    def overruled(self) -> Set[str]:
        """The options that a JSON object may no longer set."""
        return self.trial.fix.options.keys() if self.trial else frozenset()

    def rows_of(self, tables: Iterable[Table]) -> Iterable[Table]:
        return self.trial.first_rows(tables) if self.trial else tables

    def trying(self, trial: FixTrial) -> "Request":
        fix = trial.fix
        kept = {name: value for name, value in self.options.given().items() if name not in fix.options}
        given = kept | from_text(pair for pair in fix.pairs() if pair[0] in OPTION_NAMES).given()
        task = task_for(**fix.route) if fix.route else self.task
        return structs.replace(self, options=Options.model_construct(set(given), **given), task=task, trial=trial)
