"""A path or a table's name becomes a data frame of the columns that are used."""

from __future__ import annotations

import sys
from collections import Counter

from pyspark import StorageLevel, cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from .column_names import as_names, find_names, has_labels, ids_in, lacking_labels
from .csv_parsing import parse_files
from .terms import SCORES, Names, Options, Refusal, SparkTable, trimmed
from .time_windows import microseconds

NO_ID = ["N/A", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "None"]
# Spark starts a new task when the files' sizes and opening costs pass the limit, so each file gets one, unsplit.
FILE_A_TASK = {"spark.sql.files.maxPartitionBytes": 2**42, "spark.sql.files.openCostInBytes": 2**42}
CHECK_PAGES = {"parquet.page.verify-checksum.enabled": "true"}


def read_table(spark: SparkSession, source: str, input_format: str, side: str, options: Options) -> SparkTable:
    kind = input_format.lower()
    if "csv" in kind or kind == "tsv":  # Spark's reader has long names too
        table = _read_csv(spark, source, side, options)
    else:
        reader = spark.read.options(**CHECK_PAGES)
        # By default, Spark reads a broken JSON line as a row of nulls.
        rows = reader.table(source) if kind == "table" else reader.load(source, input_format, mode="FAILFAST")
        if not has_labels(rows.columns, side, options):
            raise Refusal(f"{source} does not have {lacking_labels(side, options)}")
        names, order = find_names(rows.columns, side, options), F.lit(0)
        if side == "truth" and options.get("repeated_truth") == "last":
            if kind not in ("parquet", "orc", "json"):
                raise Refusal("repeated_truth needs files, because the rows of a table have no order.")
            order = F.struct(F.input_file_name(), F.input_file_block_start(), F.monotonically_increasing_id())
        if side != "only" and kind == "json" and "id_column" not in options:
            raise Refusal("Spark sorts the keys of JSON, so none is the first. Name the id with --id-column.")
        columns = (F.col(f"`{name.replace('`', '``')}`").alias(key) for key, name in names.items())
        table = SparkTable(rows.select(*columns, order.alias("order")), names, [rows.columns], set(), Counter())
    if side != "only":
        _check_ids(source, table.names, options)
    return table._replace(rows=with_types(table.rows, options))


def _check_ids(source: str, names: Names, options: Options) -> None:
    ids = ids_in(names)
    for position, name in enumerate(as_names(options.get("id_column"))):
        if f"id_{position}" not in ids:
            raise Refusal(f"{source} has no column {name!r}. Name the ids with --id-column and --truth-id-column.")
    labels = {name for key, name in names.items() if key.startswith(("y_", "class_"))}
    if not ids or labels & set(ids.values()):
        raise Refusal(f"{source} has no column of ids, and on Spark rows have no position. Name it with --id-column.")


def _read_csv(spark: SparkSession, path: str, side: str, options: Options) -> SparkTable:
    cloudpickle.register_pickle_by_value(sys.modules[__package__])  # the executors do not have these files
    session = spark.newSession()
    for setting in FILE_A_TASK.items():
        session.conf.set(*setting)
    text = session.read.text(path, lineSep="\n", recursiveFileLookup=True)
    raw = text.select(F.input_file_name(), F.col("value").cast("binary")).rdd
    parsed = raw.mapPartitions(lambda part: parse_files(part, side, options)).persist(StorageLevel.MEMORY_AND_DISK)
    lines = spark.createDataFrame(
        parsed, "kind string, cells array<string>, file string, line long", verifySchema=False
    )
    others = sorted(lines.where("kind != 'row'").groupBy("kind", "cells").count().collect())
    if faults := [cells[0] for kind, cells, _ in others if kind == "fault"]:
        raise Refusal("\n".join(faults[:10]))
    headers = [cells for kind, cells, _ in others if kind == "header"]
    layouts = {tuple(find_names(header, side, options).items()) for _, *header in headers}
    if len(layouts) != 1:
        found = sorted([name for _, name in layout] for layout in layouts)
        raise Refusal(f"The files should have the same columns, and have {found or 'none'}.")
    names = dict(*layouts)
    columns = (F.col("cells")[position].alias(key) for position, key in enumerate(names))
    rows = lines.where("kind = 'row'").select(*columns, F.struct("file", "line").alias("order"))
    skipped = Counter({kind: times for kind, _, times in others if kind != "header"})
    return SparkTable(rows, names, [header for _, *header in headers], {own[0] for own in headers}, skipped)


def with_types(rows: DataFrame, options: Options) -> DataFrame:
    """Makes the columns that the job itself reads alike, whatever table they are from."""
    threshold = options.get("threshold")
    for key, kind in rows.dtypes:
        column = F.col(key)
        if key == "sample_weight":  # the square of an integer could overflow
            rows = rows.withColumn(key, column.cast("double"))
        elif key == "timestamp":
            time = microseconds(column, kind, options)
            unread = F.when(time.isNull(), column.cast("string"))  # the service reads or refuses it
            rows = rows.withColumn(key, F.struct(time.alias("time"), unread.alias("unread")))
        elif key == "usage":
            rows = rows.withColumn(key, F.lower(trimmed(column)).eqNullSafe("ignored"))
        elif key.startswith("id_"):
            if kind.startswith(("float", "double", "decimal")):
                column = F.when((column % 1 == 0) & (F.abs(column) < 2**53), column).cast("long")
            text = F.regexp_replace(trimmed(column), r"^(-?[0-9]+)\.0$", "$1")
            rows = rows.withColumn(key, F.when(~text.isin("", *map(str, options.get("na_values", NO_ID))), text))
        elif key in SCORES and kind == "float" and isinstance(threshold, float):  # float32 0.7 meets 0.7
            rows = rows.withColumn(key, F.when(column == F.lit(threshold).cast(kind), threshold).otherwise(column))
    return rows
