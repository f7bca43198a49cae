"""In Python, ordered categories give the classes their order, and so stand in for `labels`."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from classmetrics.core.outcomes import Outcomes
from classmetrics.errors import invalid, quote
from classmetrics.request.plan import Plan
from classmetrics.schemas.roles import Y_PRED
from classmetrics.tally.classes import new_names
from classmetrics.tally.labelling import label
from classmetrics.tally.missing import to_evidence
from classmetrics.tally.resolve import resolve
from classmetrics.tally.value import Tally
from classmetrics.values.spellings import Value, label_key


def with_category_order(tally: Tally, plan: Plan) -> Plan:
    """The plan with `labels` set to the classes that the report would show anyway, in the categories' order.

    With `ordinal`, text categories that no row holds are added too, if they lie between two that occur.
    """
    options = plan.options
    unordered = resolve(label(tally, _with_options(plan, ordinal=None)))
    whole = Outcomes(to_evidence(unordered).as_one_group(), plan.conventions)
    classes = unordered.classes
    shown = [classes.labels[position] for position in whole.label[whole.shown].tolist()]
    # Setting labels would hide classes that may still come: from other counts that these are merged with, or from the
    # rows without truth that an estimate covers.
    estimates_other_classes = options.missing_truth == "estimate" and not {*classes.named_in(Y_PRED.name)} <= {*shown}
    if not options.ordinal and (options.includes("counts") or estimates_other_classes):
        return plan
    categories = _common_order(plan.implied.orders, plan)
    if not (categories and shown):
        return plan
    rank = {key: position for position, key in enumerate(categories)}
    keys = [label_key(name, options.label_match) for name in shown]
    places = {rank[key]: name for name, key in zip(shown, keys, strict=True) if key in rank}
    others = [name for name, key in zip(shown, keys, strict=True) if key not in rank]
    if len(places) + len(others) < len(shown):  # such as the texts "1" and "1.0", whose order cannot be told
        return plan
    if options.ordinal and isinstance(shown[0], str):
        if others:
            raise invalid(
                f"{quote(others[0])} is none of the ordered categories, so it has no place in their order. Add it to "
                "them, or list every class in labels."
            )
        # A category that lies between two others is a step, even if no row holds it.
        steps = list(categories.values())
        places = {place: places.get(place, steps[place]) for place in range(min(places), max(places) + 1)}
    return _with_options(plan, labels=[places[place] for place in sorted(places)] + others)


def _common_order(orders: Iterable[tuple[Any, ...]], plan: Plan) -> dict[Value, str] | None:
    """The longest order, as each category's name by its label key. None if another order does not fit into it."""
    keyed = []
    for order in orders:
        values = [getattr(value, "value", value) for value in order]
        names = new_names([value if isinstance(value, str | int | float) else str(value) for value in values], plan)
        keyed.append({label_key(name, plan.options.label_match): str(name) for name in names if name is not None})
    longest = max(keyed, key=len)
    if all([key for key in longest if key in order] == list(order) for order in keyed):
        return longest
    if plan.options.ordinal:
        raise invalid("The ordered categories differ between the columns or batches. Give the order in labels.")
    return None


def _with_options(plan: Plan, **options: Any) -> Plan:
    return replace(plan, options=plan.options.model_copy(update=options))
