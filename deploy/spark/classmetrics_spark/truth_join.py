"""Joins predictions to a table of their truth."""

from __future__ import annotations

import re
from collections import Counter

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from .column_names import INDEX_NAMES, ids_in, lookup_key, unused_names
from .terms import SHARED, Names, Options, Refusal, SparkTable, finding
from .time_windows import is_in_period


def join_truth(predictions: SparkTable, truth: SparkTable, options: Options) -> SparkTable:
    """By the rules of the command line."""
    _check_key(predictions, truth, options)
    id_name = ", ".join(ids_in(predictions.names).values())
    ours, theirs = _without_ids(predictions.names), _without_ids(truth.names)
    columns = F.struct(*theirs)
    known = (
        _with_key(truth)
        .groupBy("id")
        .agg(
            F.max_by(columns, "order").alias("truth"),
            F.count("*").alias("truths"),
            (F.min(columns) != F.max(columns)).alias("differ"),
        )
    )
    answers = _with_key(predictions).withColumn("answers", F.count("*").over(Window.partitionBy("id")))
    rows = answers.join(known, "id", "full")
    is_answered, is_known = F.col("answers").isNotNull(), F.col("truths").isNotNull()
    is_named = "id_column" in options or re.search(r"(^|[\W_])id$", lookup_key(id_name)) is not None
    faults = {f"In {id_name!r}, an id is missing, or is a float that is not exactly whole.": F.col("id").isNull()}
    if not is_named:
        faults[f"The truth repeats a value of {id_name!r}. If that is the id, set --id-column."] = F.col("truths") > 1
    if options.get("repeated_truth") != "last":
        faults["An id has two different truths. If later rows correct, set repeated_truth to last."] = F.col("differ")
    is_ignored = F.col("truth.usage").eqNullSafe(True) if theirs.pop("usage", None) else F.lit(False)
    for key in theirs:
        own = F.col(f"truth.{key}")
        if key in ours and key != "timestamp":  # truth comes later
            if dict(predictions.rows.dtypes)[key] != dict(truth.rows.dtypes)[key]:
                rows, own = rows.withColumn(key, F.col(key).cast("string")), own.cast("string")
            rows = rows.withColumn(f"same_{key}", F.col(key).eqNullSafe(own) | ~(is_answered & is_known))
            faults[f"Both tables have the column {ours[key]!r}, and they differ."] = ~F.col(f"same_{key}")
        rows = rows.withColumn(key, F.when(is_answered, F.col(key)).otherwise(own) if key in ours else own)

    names = theirs | ours
    is_timed = F.col("timestamp").isNotNull() if "timestamp" in names else F.lit(True)
    is_scored = is_in_period(names, options) & ~is_ignored
    if options.get("missing_truth") not in ("drop", "estimate"):
        faults["A prediction has no truth. To leave such rows out, set missing_truth to drop."] = is_scored & ~is_known
    for_nulls = options.get("missing_prediction", "wrong" if options.get("unknown_prediction") == "wrong" else "error")
    policy = options.get("unmatched_truth", for_nulls)
    if "unmatched_truth" in options and policy not in ("error", "wrong", "drop"):  # the service never sees it
        raise Refusal(f"unmatched_truth is {policy!r}. It should be error, wrong or drop.")
    needed = [ours[key] for key in ours if key not in theirs and key.startswith((*SHARED, "y_score", "class_"))]
    if policy == "error" or (policy == "wrong" and needed):
        way_out = f"drop: a miss would need a value in the column {needed[0]!r}" if needed else "wrong or drop"
        faults[f"A truth has no prediction. Set unmatched_truth to {way_out}."] = is_scored & ~is_answered
    # As nulls, these truths would not be dropped.
    is_left_out = ~is_answered & F.lit(policy == "drop" and for_nulls != "drop")
    truths, matches, predicted, ids, ignored, untimed, left_out, *examples = rows.agg(
        F.count_if(is_known),
        F.count_if(is_answered & is_known),
        F.count_if(is_answered),
        F.count_distinct(F.when(is_answered, F.col("id"))),
        F.count_if(is_ignored),
        F.count_if(~is_timed & ~is_ignored),
        F.count_if(is_left_out & is_timed & is_scored),
        *(F.min(F.when(is_faulty, F.coalesce("id", F.lit("")))) for is_faulty in faults.values()),
    ).collect()[0]
    if truths and not matches:  # a truth with no rows has yet to come
        raise Refusal(f"No prediction has an id that the truth has, in {id_name!r}. Write the ids alike in both.")
    for cause, example in zip(faults, examples, strict=True):
        if example is not None:
            raise Refusal(cause + f" One such id is {example!r:.100}." * bool(example))

    for key in {"sample_weight", "cluster"} & (ours.keys() ^ theirs.keys()):  # a row that lacks one is dropped
        filler = F.lit(1).cast(dict(rows.dtypes)[key])
        rows = rows.withColumn(key, F.when(is_answered if key in ours else is_known, F.col(key)).otherwise(filler))
    repeats = predicted - ids
    if repeats and "cluster_column" not in options:
        rows, names = rows.withColumn("cluster", F.col("id")), names | {"cluster": id_name}
    if policy == "wrong" and for_nulls != "wrong":  # a column of numbers could not hold the mark itself
        rows, names = rows.withColumn("unmatched", ~is_answered), names | {"unmatched": id_name}
    # To the service, the two are one table. Their labels may have one name.
    label = f"{theirs['y_true']} (truth)"
    groups = [name for key, name in theirs.items() if key.startswith("group_")]
    free = [name for name in truth.headers[0] if lookup_key(name) != lookup_key(theirs["y_true"]) or name in groups]
    headers = [
        [*own, label, *(name for name in free if lookup_key(name) not in map(lookup_key, own))]
        for own in predictions.headers
    ]
    skipped = predictions.skipped + truth.skipped + Counter(ignored=ignored, untimed=untimed, unmatched=left_out)
    separators = predictions.separators | truth.separators
    message = (
        f"{repeats:,} of the {predicted:,} predictions {'has' if repeats == 1 else 'have'} the id of an earlier one. "
        "Each is scored as a row, so remove any that were logged twice."
    )
    findings = (finding("repeated_ids", message),) if repeats else ()
    rows = rows.where(is_timed & ~is_left_out & ~is_ignored)
    return SparkTable(rows, names | {"y_true": label}, headers, separators, skipped, findings, is_joined=True)


def matched_by(predictions: SparkTable, truth: SparkTable) -> Options:
    """The ids, as a report's options name them."""
    ours, theirs = (list(ids_in(table.names).values()) for table in (predictions, truth))
    is_alike = list(map(lookup_key, ours)) == list(map(lookup_key, theirs))
    options = {"id_column": theirs} if is_alike else {"id_column": ours, "truth_id_column": theirs}
    return {option: names if len(names) > 1 else names[0] for option, names in options.items()}


def _check_key(predictions: SparkTable, truth: SparkTable, options: Options) -> None:
    if len(ids_in(predictions.names)) != len(ids_in(truth.names)):
        raise Refusal("id_column and truth_id_column need equally many names, in the same order.")
    if "id_column" in options:
        return
    ours, theirs = predictions.names["id_0"], truth.names["id_0"]
    if lookup_key(ours) != lookup_key(theirs) or lookup_key(ours) in INDEX_NAMES:
        raise Refusal(f"The tables start with {ours!r} and {theirs!r}. Name the id of both with --id-column.")
    # The command line reads such a column to see whether the rows are mismatched. The job does not read it.
    unused = {lookup_key(name) for name in unused_names(truth.headers[0], truth.names)}
    for name in unused_names(predictions.headers[0], predictions.names):
        if lookup_key(name) in unused:
            raise Refusal(
                f"Both tables have {ours!r} and {name!r}. Name the id with --id-column, once for each column of a key."
            )


def _without_ids(names: Names) -> Names:
    return {key: name for key, name in names.items() if key not in ids_in(names)}


def _with_key(table: SparkTable) -> DataFrame:
    """Several columns make one text, with tabs between them. It is null if one of them is."""
    first, *others = ids_in(table.names)
    parts = (part for key in others for part in (F.lit("\t"), F.col(key)))
    return table.rows.withColumn("id", F.concat(first, *parts))
