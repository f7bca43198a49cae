"""One side of a join, from its first file's sample to all its rows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from classmetrics.columns.choice import Choice
from classmetrics.columns.first_line import is_one_label_a_line
from classmetrics.columns.pairs import ID, WITNESS, JoinSide, choose_side
from classmetrics.columns.table import Table
from classmetrics.columns.wanted import Wanted
from classmetrics.errors import naming
from classmetrics.formats.kinds import extension_of
from classmetrics.formats.raw import RawTable
from classmetrics.intake.tables import filled_files, in_file, table_of
from classmetrics.join.held_ids import HeldIds
from classmetrics.join.sides import HeldSide, hold
from classmetrics.request.value import Request
from classmetrics.schemas.roles import Role
from classmetrics.sources.source import Source


class OpenSide:
    """The files of one side, of which the first is open."""

    def __init__(self, source: Source, role: Role | None, request: Request) -> None:
        """With no role, it is a model's, and may hold the truth too."""
        self._source, self._request = source, request
        wanted = Wanted(request.options, request.task, role, has_rivals=role is None)
        with naming(f"In {wanted.called}"):
            self._open(replace(wanted, has_no_header=self._is_list_of_labels(wanted)))

    def _is_list_of_labels(self, wanted: Wanted) -> bool:
        """A .txt file of one label a line has no header, unless its first line is plainly one."""
        is_txt = all(extension_of(name) == "txt" for name in self._source.names)
        if wanted.option("header") is not None or not is_txt:
            return False
        self._open(replace(wanted, has_no_header=True))
        return is_one_label_a_line(self.first.sample)

    def _open(self, wanted: Wanted) -> None:
        self._rest = self._tables(wanted)
        self._first_name, self.first = next(self._rest)
        self.side = JoinSide(self.first.sample, wanted)

    def _tables(self, wanted: Wanted) -> Iterator[tuple[str, RawTable]]:
        for file in filled_files(self._source, wanted, self._request):
            assert isinstance(file.content, RawTable)  # a side is never a request
            yield file.name, file.content

    def read(self, first_choice: Choice, held_ids: HeldIds, values_before: int) -> HeldSide:
        ids = [name for key, name in first_choice.columns.items() if key.role is ID]
        witnesses = [key.name for key in first_choice.columns if key.role is WITNESS]

        def tables() -> Iterator[Table]:
            for name, raw in chain([(self._first_name, self.first)], self._rest):
                place = name if len(self._source.names) > 1 else ""
                with naming(place):
                    side = JoinSide(raw.sample, first_choice.wanted)
                    table = table_of(raw, first_choice if raw is self.first else choose_side(side, ids, witnesses))
                yield replace(table, source=name, batches=in_file(table.batches, place))

        called = self.side.wanted.called
        with naming(f"In {called}"):
            return hold(self._request.rows_of(tables()), called, held_ids, self._request, values_before)
