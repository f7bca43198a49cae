"""The flags of the commands that read files and write a report."""

from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path

import click
from click.core import ParameterSource

from classmetrics.cli.config import load_config
from classmetrics.cli.destinations import formats_of
from classmetrics.cli.sections import write_sections
from classmetrics.formats.kinds import INPUT_FORMATS
from classmetrics.schemas.formats import Format
from classmetrics.schemas.options import Options
from classmetrics.sources.stores import STDIN


class ReadingCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """All files after --truth are the truth, as a shell's glob gives them. Click would take only the first."""
        spelled: list[str] = []
        for word in args:
            follows_truth = spelled[-2:-1] == ["--truth"] or "".join(spelled[-1:]).startswith("--truth=")
            spelled += ["--truth", word] if follows_truth and (word == STDIN or word[:1] != "-") else [word]
        rest = super().parse_args(ctx, [*spelled])
        if not (ctx.params["paths"] or ctx.params["sql"] is not None or ctx.resilient_parsing):
            if len(spelled) > len(args):
                raise click.UsageError("Name the predictions first: every file after --truth is truth.", ctx)
            raise click.UsageError("Missing argument 'FILE...'. Name a file, or give --sql.", ctx)
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_sections(self.get_params(ctx), ctx, formatter)


def input_flags(command: Callable[..., None]) -> Callable[..., None]:
    flags = [
        click.argument("paths", metavar="FILE...", nargs=-1),
        click.option(
            "--config",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            multiple=True,
            is_eager=True,
            callback=load_config,
            help="Take options from this TOML file. Flags override it.",
        ),
        click.option(
            "--truth", metavar="FILE...", multiple=True, help="Take the truth from these files, by --id-column."
        ),
        click.option(
            "--sql", metavar="QUERY", help="Score the result of this DuckDB query. In it, $files stands for FILE."
        ),
        click.option(
            "--truth-sql", metavar="QUERY", help="Take the truth from this query. In it, $files stands for --truth."
        ),
        click.option("--multilabel/--no-multilabel", help="Each cell holds a set of labels."),
        click.option("--spans/--no-spans", help="Each row is a sentence, with tags or spans. Text files are CoNLL."),
        click.option(
            "--input-format", type=click.Choice(list(INPUT_FORMATS)), help="By default the extension says, else CSV."
        ),
        click.option(
            "-o",
            "--output",
            type=click.Path(dir_okay=False, allow_dash=True, readable=False, path_type=Path),
            multiple=True,
            help="Write the report to this file, as its extension says, or to - for standard output. "
            "Repeat it for each.",
        ),
        click.option("--url", help="Ask this service, sending only the tally wherever that is enough."),
        click.option("--api-key", envvar="CLASSMETRICS_TOKEN", show_envvar=True, help="The key for --url."),
    ]
    return reduce(lambda decorated, flag: flag(decorated), reversed(flags), command)


def outputs_of(output: Sequence[Path], options: Options) -> dict[Path, Format]:
    is_typed = click.get_current_context().get_parameter_source("format") is ParameterSource.COMMANDLINE
    return formats_of(output, options.format, is_typed)
