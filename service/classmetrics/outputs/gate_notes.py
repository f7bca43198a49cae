"""Why a gate came out as it did, in words."""

from classmetrics.core.checks.judge import Reason

NOTES = {
    Reason.SMALL_GROUP: "The group is too small to gate.",
    Reason.NO_SUCH_CLASS: "The report has no such class.",
    Reason.ABSENT_CLASS: "The class is in neither column.",
    Reason.UNDEFINED: "The value is undefined.",
    Reason.NO_INTERVAL: "There are too few rows or clusters for an interval.",
    Reason.UNDEFINED_PARTS: "Undefined ratios leave the value anywhere from {0.bounds[0]:.3f} to {0.bounds[1]:.3f}.",
    Reason.PERHAPS_CHANCE: "It falls short, though not by enough to rule out chance among {0.comparisons:,} tests.",
    Reason.PERHAPS_CHANCE_ON_A_SCHEDULE: (
        "It falls short, though not by enough to rule out chance over the runs of a schedule. "
        "For a single check, set looks to 1."
    ),
    Reason.TOO_FEW_ROWS: "The true value could be on either side of the bound.",
    Reason.FOR_THE_WHOLE: "This gate is for all rows together.",
    Reason.FOR_LATER_WINDOWS: "This gate is for the windows after the reference.",
    Reason.NO_TRUTH: "The group has no truth yet.",
    Reason.NO_WINDOW: "No window could be judged.",
    Reason.DRIFT_UNTESTED: "The reference is too short or too unsteady to tell.",
    Reason.DRIFT_UNCLEAR: "It is beyond the bound, though not clearly beyond the spread of the reference.",
    Reason.NO_ESTIMATE: "There is no estimate, for want of truth to borrow.",
    Reason.NO_TRACK_RECORD: (
        "The forecast has no interval until it has been tried on three past windows, each a whole delay apart."
    ),
    Reason.DRIFTED: "The window may have drifted from earlier ones, so the forecast's past errors do not vouch for it.",
    Reason.EARLY_TRUTH_FAILS: "The truth that has come so far gives {0.other_value:.3f}, which fails.",
    Reason.UNEVEN_TRUTH: "The rows with truth may not be typical, and this value has no estimate for all rows.",
    Reason.BASELINE_IS_BETTER: "The difference is in the baseline's favour: the model breaks more rows than it fixes.",
    Reason.CLASSES_SEEN: "This covers the {0.classes:,} {classes} seen.",
    Reason.ESTIMATE_DISAGREES: (
        "The rows with truth may not be typical. The estimate for all rows, {0.other_value:.3f}, gives another verdict."
    ),
}
# With these, the value only stands for 0/0.
WITHOUT_VALUE = NOTES[Reason.UNDEFINED], NOTES[Reason.ABSENT_CLASS]
