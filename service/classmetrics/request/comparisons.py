"""The options of a comparison, and those that each of its runs is read with."""

from collections import Counter

from classmetrics.core.leaderboard.criterion import Criterion
from classmetrics.errors import Fix, invalid, quote
from classmetrics.schemas.formats import LEADERBOARD_FORMATS
from classmetrics.schemas.options import COMPARE_ONLY, EVALUATE_ONLY, NEED_SCORES, Options
from classmetrics.schemas.roles import Y_CONFIDENCE, Y_PRED, Y_SCORE
from classmetrics.schemas.tasks import Task

_OF_ONE_MODEL = frozenset({Y_PRED.option, Y_SCORE.option, Y_CONFIDENCE.option, "y_score_prefix"})


def for_comparison(options: Options, task: Task) -> Options:
    """Checked before any row is read, and with the defaults."""
    given = options.given()
    if names := sorted(EVALUATE_ONLY & given.keys()):
        raise invalid(f"{names[0]} cannot apply. It is for evaluate.", Fix("To do without", dict.fromkeys(names)))
    if options.missing_truth == "estimate":
        cause = "Models are compared on the rows that have truth, so missing_truth cannot be estimate."
        raise invalid(cause, Fix("To leave the other rows out", {"missing_truth": "drop"}))
    if options.format not in (None, *LEADERBOARD_FORMATS):
        raise invalid(f"A comparison cannot be written as {options.format}.", Fix("For JSON", {"format": "json"}))
    if columns := options.model_columns:
        if names := sorted(_OF_ONE_MODEL & given.keys()):
            cause = f"{names[0]} cannot apply, because model_columns names the models."
            raise invalid(cause, Fix("To do without", dict.fromkeys(names)))
        for name in (name for name, times in Counter(columns).items() if times > 1):
            once = Fix("To name each once", {"model_columns": list(dict.fromkeys(columns))})
            raise invalid(f"model_columns names {quote(name)} twice.", once)
    defaults = {"metric": task.main_metric, "confidence_level": 0.95}
    options = options.model_copy(update={name: value for name, value in defaults.items() if name not in given})
    Criterion.parse(str(options.metric))
    return options


def for_run(options: Options, lacks_scores: bool) -> Options:
    """`lacks_scores` says that the options for scores are meant for other runs."""
    return options.without(COMPARE_ONLY | NEED_SCORES if lacks_scores else COMPARE_ONLY)
