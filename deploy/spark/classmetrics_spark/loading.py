"""Spreads a path, a table or a data frame over tasks. The package reads what it can reach, and Spark the rest."""

import os
import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.compute as pc
from py4j.protocol import Py4JJavaError
from pyspark import RDD
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from classmetrics.errors import invalid
from classmetrics.formats.kinds import INPUT_FORMATS
from classmetrics.formats.raw import SAMPLE_ROWS
from classmetrics.sources.files import Files, files_at
from classmetrics.sources.folders import Stored, current_files
from classmetrics.sources.partitions import varying_partitions
from classmetrics.sources.source import Source

from .executors import Work, refusing
from .parts import Lines, Part, from_spark, stored

TASK_BYTES = 128 << 20
_HEAD_LINES = 10_000  # a row of CSV may span many
# Spark starts a new task when the files' sizes and opening costs pass the limit, so each file gets one, unsplit.
_FILE_A_TASK = {"spark.sql.files.maxPartitionBytes": 2**42, "spark.sql.files.openCostInBytes": 2**42}
# By default, Spark reads a damaged page, takes a broken JSON line for nulls, and looks at one file's columns.
_STRICT = {"parquet.page.verify-checksum.enabled": "true", "mode": "FAILFAST", "mergeSchema": "true"}


class Spread(NamedTuple):
    head: Source  # on the driver: all of the table, or its first rows
    map: Callable[[Work, Collection[str]], "RDD[Any]"]  # runs work on each task's parts, which have these columns
    is_ordered: bool = True


def load(spark: SparkSession, source: str, input_format: str) -> Spread:
    kind = "csv" if "csv" in input_format.lower() else input_format.lower()  # Spark's reader has long names too
    if kind == "table":
        return of_frame(spark.read.options(**_STRICT).table(source), source)
    if kind not in (*INPUT_FORMATS, "orc"):
        return of_frame(spark.read.load(source, input_format, **_STRICT), source)
    hadoop = _Hadoop(spark)
    if kind != "orc" and not urlsplit(source).scheme and "{" not in source and hadoop.is_local(source):
        files = Files(files_at(os.path.abspath(source)), kind)
        if kind != "parquet" or len(files.names) > 1 or os.path.getsize(files.names[0]) <= TASK_BYTES:
            return _of_files(spark, files)
        source = files.names[0]  # Spark can split it
    if is_text := kind in ("csv", "tsv", "conll"):
        spark = spark.newSession()
        for setting in _FILE_A_TASK.items():
            spark.conf.set(*setting)
        frame = spark.read.text(source, lineSep="\n", recursiveFileLookup=True).select(F.col("value").cast("binary"))
    else:  # looking recursively, Spark leaves partitions to the package. Its own types would merge 007 and 7
        frame = spark.read.load(source, kind, recursiveFileLookup=True, **_STRICT)
    if not (names := sorted(map(unquote, frame.inputFiles()))):
        raise invalid(f"No file with rows matches {source}.")
    current_files(Stored(name, hadoop) for name in names)  # refuses the folder of a Delta table
    place = _place(F.input_file_name(), F.input_file_block_start())
    return _of_batches(frame, place, names, kind if is_text else None)


def of_frame(frame: DataFrame, name: str = "the data frame") -> Spread:
    place = _place(F.lit(name.rstrip("/").rpartition("/")[2]), F.spark_partition_id())
    return _of_batches(frame, place, [name], None)._replace(is_ordered=False)


def _of_files(spark: SparkSession, files: Files) -> Spread:
    context, names, kind = spark.sparkContext, files.names[:3], files.input_format
    varying = varying_partitions(files.names)
    tasks = max(context.defaultParallelism, sum(map(os.path.getsize, files.names)) // TASK_BYTES)
    numbered = context.parallelize(list(enumerate(files.found)), min(tasks, len(files.found)))
    parts = numbered.map(lambda file: Part(names, stored(file[1], kind, varying, len(names) == 1), file[0]))
    return Spread(files, lambda work, _: parts.mapPartitions(refusing(work)))


def _place(name: Column, start: Column) -> Column:
    return F.concat(name, F.lit("\t"), F.lpad(start.cast("string"), 20, "0")).alias("classmetrics place")


def _of_batches(frame: DataFrame, place: Column, files: Sequence[str], text_kind: str | None) -> Spread:
    names, varying = files[:3], varying_partitions(files)

    def part(at: str, batches: Any) -> Part:
        name = unquote(at.rpartition("\t")[0])
        if text_kind:
            return Part(names, stored(Stored(name, Lines(batches), True), text_kind, varying, len(names) == 1), at)
        return Part(names, from_spark(name, head, batches, varying), at)

    def map_parts(work: Work, used: Collection[str]) -> "RDD[Any]":
        roots = [name for name in frame.columns if any(f"{path}.".startswith(f"{name.strip()}.") for path in used)]
        roots = roots or frame.columns[:1]  # to count the rows, if all columns that are used are partitions

        def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            parts = (part(at, map(itemgetter(1), same)) for at, same in groupby(_runs(batches, roots), itemgetter(0)))
            return (pa.record_batch({"result": [pickle.dumps(result)]}) for result in refusing(work)(parts))

        kept = frame.select(*(f"`{name.replace('`', '``')}`" for name in roots), place)
        numbered = kept.toDF(*map(str, range(len(kept.columns))))  # mapInArrow takes a dot in a name for a path
        return numbered.mapInArrow(task, "result binary").rdd.map(lambda row: pickle.loads(row[0]))

    first_place, head = _head(frame, place, _HEAD_LINES if text_kind else SAMPLE_ROWS)
    return Spread(part(first_place or f"{names[0]}\t", [head])._replace(names=files), map_parts)


def _head(frame: DataFrame, place: Column, rows: int) -> tuple[str | None, pa.RecordBatch]:
    """Spark 3.5 has no `toArrow`, only the method behind it."""
    if run := next(_runs(frame.select("*", place).limit(rows)._collect_as_arrow(), frame.columns), None):
        return run
    nulls = (F.lit(None).cast(field.dataType).alias(field.name) for field in frame.schema)  # they show the types
    return None, frame.sparkSession.range(1).select(*nulls).limit(1)._collect_as_arrow()[0][:0]


def _runs(batches: Iterable[pa.RecordBatch], names: list[str]) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Cuts them where the place changes, which is their last column."""
    for batch in batches:
        places, rows, start = pc.run_end_encode(batch.columns[-1]), pa.record_batch(batch.columns[:-1], names), 0
        for at, end in zip(places.values.to_pylist(), places.run_ends.to_pylist(), strict=True):
            yield at, rows[start : (start := end)]


class _Hadoop:
    """As much of a store as the package needs to see that only a log knows a folder's current files."""

    def __init__(self, spark: SparkSession) -> None:
        self._path, self._settings = spark._jvm.org.apache.hadoop.fs.Path, spark._jsc.hadoopConfiguration()

    def _system(self, path: str) -> Any:
        return self._path(path).getFileSystem(self._settings)

    def is_local(self, path: str) -> bool:
        return self._system(path).getUri().getScheme() == "file"

    def identity(self, path: str) -> str:
        return path

    def has_folder(self, path: str) -> bool:
        above, _, name = path.rpartition("/")
        if "/" in above and name != "_spark_metadata":  # Spark heeds its own log
            with suppress(Py4JJavaError, PySparkException):  # credentials may reach only the folder that was named
                return self._system(path).isDirectory(self._path(path))
        return False

    def files_in(self, folder: str) -> list[str]:
        return [file.getPath().toString() for file in self._system(folder).listStatus(self._path(folder))]
