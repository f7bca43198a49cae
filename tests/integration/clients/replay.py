"""Passes each request and its report through the generated types, and then calls the other operations."""

import json
import sys
from pathlib import Path

from classmetrics_client import (
    ApiClient,
    CompareApi,
    CompareRequest,
    Configuration,
    EvaluateApi,
    EvaluateRequest,
    MultilabelCompareRequest,
    MultilabelRequest,
    SpansRequest,
)


def read(file):
    return json.loads(Path(file).read_text())


client = ApiClient(Configuration(host=sys.argv[1]))
api, ranker = EvaluateApi(client), CompareApi(client)
for report in (
    *(api.evaluate(EvaluateRequest(**request)) for request in read("single.json")),
    *(api.evaluate_multilabel(MultilabelRequest(**request)) for request in read("sets.json")),
    *(api.evaluate_spans(SpansRequest(**request)) for request in read("spans.json")),
    api.evaluate_table(read("records.json"), labels=["dog", "cat"], beta=0.5),
    api.evaluate_upload(file="table.csv"),
    api.evaluate_join(truth="truth.csv", predictions="predictions.parquet", id_column=["doc", "word"]),
    *(ranker.compare(CompareRequest(**request)) for request in read("ranked.json")),
    *(ranker.compare_multilabel(MultilabelCompareRequest(**request)) for request in read("ranked_sets.json")),
    ranker.compare_upload(predictions=["wide.csv"], model_columns=["old", "new"], metric="overall.accuracy"),
    ranker.compare_join(truth="truth.csv", predictions=["old.csv", "new.csv"], id_column=["doc", "word"]),
):
    print(report.to_json())
