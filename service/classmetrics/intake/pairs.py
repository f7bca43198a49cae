"""What a caller names as the predictions, the truth and the baseline becomes the tables of one report."""

from collections.abc import Iterator

from msgspec import structs

from classmetrics.columns.table import Table
from classmetrics.columns.wanted import is_shared
from classmetrics.errors import invalid
from classmetrics.formats.json import decoding
from classmetrics.formats.json.objects import holds_two_tables, is_request
from classmetrics.formats.kinds import JSON, Encoding
from classmetrics.intake.matching import Entrant, match_all
from classmetrics.intake.objects import options_with, read_object
from classmetrics.intake.tables import refuse_join_options, tables_in
from classmetrics.join.baseline import with_baseline
from classmetrics.join.tables import joined_tables
from classmetrics.request.ages import with_times
from classmetrics.request.value import Request
from classmetrics.schemas.roles import ROLES, SHOWN, SLICE, Y_BASELINE, Y_BASELINE_SCORE, Y_PRED
from classmetrics.sources.source import Sides, Source
from classmetrics.sources.uploads import Upload

# The columns that these ask for need not stand in a baseline's table too.
_OF_THE_ROWS = frozenset(
    {*(role.option for role in (*ROLES, SLICE, SHOWN) if is_shared(role)), "include", "window", "since", "until"}
)


def tables_to_score(sides: Sides, request: Request) -> Iterator[Table]:
    (predictions, truth, baseline), options = sides, request.options
    content = predictions.as_object() if isinstance(predictions, Upload) and not options.records_path else None
    members = content.members() if content else None
    if members is not None and is_request(members):  # it names its columns, so none need be looked for
        if options.model_fields_set:
            refuse_join_options(options)
        return iter([read_object(members, options, request)])
    if members and holds_two_tables(members):
        predictions, truth = (
            Upload(name, bytes(members.pop(name)), Encoding(JSON)) for name in ("predictions", "truth")
        )
        with decoding.reading("An option"):
            options = options_with(members, options, request)
    request = structs.replace(request, options=with_times(options))
    if baseline is not None:
        return _beside_baseline(predictions, truth, baseline, request)
    if truth is None:
        refuse_join_options(options)
        return tables_in(predictions, request)
    ((matched, findings),) = match_all([Entrant("", predictions, request)], truth)
    return joined_tables(matched, findings)


def _beside_baseline(predictions: Source, truth: Source | None, baseline: Source, request: Request) -> Iterator[Table]:
    """`y_baseline_column` names the column in the baseline's table. By default that is found as the model's is."""
    options = request.options
    if options.column(Y_BASELINE_SCORE) or options.pattern(Y_BASELINE_SCORE):
        raise invalid("The scores in a baseline's own table are found as the model's are, by the options of y_score.")
    ours = options.model_copy(update={Y_BASELINE.option: "", Y_BASELINE_SCORE.option: ""})
    theirs = ours.without(_OF_THE_ROWS)
    theirs = theirs.model_copy(update={Y_PRED.option: name}) if (name := options.column(Y_BASELINE)) else theirs
    entrants = [
        Entrant("", predictions, structs.replace(request, options=ours)),
        Entrant("The baseline", baseline, structs.replace(request, options=theirs)),
    ]
    (matched, findings), (other, of_other) = match_all(entrants, truth)
    return joined_tables(with_baseline(matched, other), findings + of_other)
