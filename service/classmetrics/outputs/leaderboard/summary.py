"""The comparison in plain sentences: who wins, who cannot be told apart, and where the winner loses."""

from classmetrics.core.metrics.registry import metrics_in
from classmetrics.errors import class_phrase, quote, quote_some
from classmetrics.outputs.leaderboard.classes import class_metric, class_standings
from classmetrics.schemas.formats import Document


def summary_of(board: Document) -> str:
    if board["ranking"][0]["value"] is None:
        return f"No model has a value of {_metric(board)} on these rows, so none can be ranked."
    lacking = [model["name"] for model in board["ranking"] if model["value"] is None]
    no_value = f"{quote_some(lacking)} {'has' if len(lacking) == 1 else 'have'} no value." if lacking else ""
    return " ".join(filter(None, (_who_wins(board), no_value, _where_it_loses(board))))


def _metric(board: Document) -> str:
    """One that names a class holds a caller's text, which Markdown knows by its quotes."""
    metric: str = board["metric"]
    return quote(metric) if "[" in metric else metric


def _who_wins(board: Document) -> str:
    first, *others = (model for model in board["ranking"] if model["value"] is not None)
    rows = f"{board['rows']:,} {'row' if board['rows'] == 1 else 'rows'}"
    rows += " that could be scored" * bool(board["rows_dropped"])
    value = f"{first['value']:z.3f}" + f", the mean of {first['runs']} runs" * (first["runs"] > 1)
    among = f"of {len(board['ranking'])} models by {_metric(board)} on {rows}"
    if not others:
        return f"{quote(first['name'])} comes first {among} ({value})."
    if not (tied := [model for model in others if model["tied_with_best"]]):
        second = others[0]
        lead = f"It is clearly ahead of the next, {quote(second['name'])} ({second['value']:z.3f})."
        return f"{quote(first['name'])} is the best {among} ({value}). {lead}"
    names = quote_some([model["name"] for model in tied])
    worse = len(others) - len(tied)
    rest = f" The other {'is' if worse == 1 else f'{worse} are'} clearly worse." if worse else ""
    cause = "these rows and runs" if any(model["runs"] > 1 for model in (first, *tied)) else "these rows"
    return f"{quote(first['name'])} comes first {among} ({value}), but {cause} cannot tell it from {names}.{rest}"


def _where_it_loses(board: Document) -> str:
    """This describes the rows, and is no test."""
    classes, models = class_standings(board), board["ranking"]
    if not classes:
        return ""
    name, title = quote(models[0]["name"]), metrics_in("per_class")[class_metric(board)].title
    title = title if title[:2].isupper() or title.startswith("F") else title.lower()
    if not (lost := [standing for standing in classes if standing.best]):
        return f"No model has a higher {title} than {name} on any class."
    worst = max(lost, key=lambda standing: standing.lead)
    ours, theirs = worst.values[0] or 0, worst.values[worst.best]
    where = f"{len(lost):,} of the {len(classes):,} classes, most on " if len(lost) > 1 else ""
    return (
        f"In these rows {name} is behind on {where}{class_phrase(worst.label)}: its {title} is {ours:.3f}, and that "
        f"of {quote(models[worst.best]['name'])} is {theirs:.3f}."
    )
