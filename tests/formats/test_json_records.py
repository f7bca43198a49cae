"""Records that are read the quick ways give just what they give as dicts, line by line."""

import json
import random
import re
from contextlib import ExitStack
from itertools import product
from unittest.mock import patch

import msgspec
import pytest

from classmetrics import ClassmetricsError
from classmetrics.formats.json import decoding, records
from classmetrics.formats.json.structs import KnownKeys
from classmetrics.formats.kinds import JSON, JSON_LINES
from tests.helpers import answer, column

LABELS = [
    ["1", "2"],
    ['"a"', '"NaN"', '"NaN,"', '"[Infinity]"', '"é"'],
    ["true", "false"],
    ['["a"]', '["b","a"]', "[]"],
]
ODD_VALUES = [
    *("1", '"1"', "1.0", "true", "null", "[1]", '{"a":1,"a":2}', "1e999", "1" * 30, "[" * 2000 + "]" * 2000),
    *("NaN", "NaN ", "-Infinity", "[Infinity,NaN]", "-NaN", "NaNaN", "1NaN", '"\\"NaN}"', '"\\NaN,"'),
    *('"10:00"', '"\\u003a"', '"\\ud800"', '"\udcff"', '"\t"', "", "01"),
    *('"\\\\"', "\0a\0", "\1nfinity", "Na", "NaI", "Nnfinity", '"'),
]
KEYS = [
    '"y_true"',
    '"y_pred"',
    '"y\\u005fpred"',
    '"Y_TRUE"',
    '"x"',
    '"count"',
    '"g"',
    '""',
    '"\\""',
    '"\\u00e9"',
    '"é"',
]
QUERIES = ["", "group_by=g", "group_by=x&cluster_column=x", "label_separator=,", "y_baseline_column=g", "group_by=x.0"]


def random_records(chance, labels):
    for _ in range(chance.randint(2, 8)):
        members = [(key, chance.choice(labels)) for key in KEYS[:2]] + [('"x"', chance.choice(["1", "1", "NaN"]))]
        if chance.random() < 0.15:
            members.append((chance.choice(KEYS), chance.choice(labels + ODD_VALUES)))
        if chance.random() < 0.15:
            place = chance.randrange(3)
            members[place] = members[place][0], chance.choice(ODD_VALUES)
        chance.shuffle(members)
        members = members[chance.random() < 0.1 :]
        yield "{" + ",".join(map(":".join, members)) + "}" if chance.random() < 0.98 else chance.choice(["7", "[1,1]"])


def outcome(body, media_type, query, multilabel):
    try:
        return answer(body, media_type, f"missing_truth=drop&missing_prediction=wrong&{query}", multilabel=multilabel)
    except ClassmetricsError as error:
        return error.code, error.detail


def with_nulls(data):
    return re.sub(rb'("(?:[^"\\]|\\.)*+"?)|NaN|-?Infinity', lambda match: match[1] or b"null", data, flags=re.DOTALL)


def plainly(*arguments):
    with ExitStack() as patches:
        patches.enter_context(patch.object(KnownKeys, "structs", return_value=None))
        patches.enter_context(patch.object(decoding, "_with_nulls", with_nulls))
        patches.enter_context(patch.object(records, "_decoded", lambda *given: records._line_by_line(*given[:2])))
        patches.enter_context(patch.object(decoding, "coded_if_flat", lambda items: items))
        return outcome(*arguments)


@pytest.mark.parametrize("media_type", [JSON_LINES, JSON])
def test_the_quick_ways_give_the_same_answers_and_errors(media_type):
    chance = random.Random(0)
    for _ in range(300):
        labels = chance.choice(LABELS)
        rows = list(random_records(chance, labels))
        text = "\n".join(rows) if media_type == JSON_LINES else f"[{','.join(rows)}]"
        query = chance.choice(["", chance.choice(QUERIES)])
        arguments = text.encode(errors="surrogateescape"), media_type, query, labels is LABELS[-1]
        with patch.object(decoding, "PIECE", chance.choice([4, 60])), patch.object(decoding, "_CODED_FROM", 1):
            assert outcome(*arguments) == plainly(*arguments), arguments


@pytest.mark.parametrize("query", ["group_by=a.b", "group_by=a.b.c", "group_by=a.0", "y_score_prefix=a."])
def test_paths_lead_to_the_same_values(query):
    chance = random.Random(query)
    values = [0, 1, None, [1], {"b": 2}, {"c": 3}, {"b": {"c": 4}}, {"b.c": 5}, *[{"0": 0.25, "1": 0.75}] * 8]
    for _ in range(40):
        keys = [chance.sample(["a", "a.b", "a.b.c"], chance.randint(0, 3)) for _ in range(4)]
        rows = [{"y_true": 1, "y_pred": 1} | {key: chance.choice(values) for key in some} for some in keys]
        arguments = "\n".join(map(json.dumps, rows)), JSON_LINES, query, False
        with patch.object(decoding, "PIECE", 4):
            assert outcome(*arguments) == plainly(*arguments), arguments


@pytest.mark.parametrize("piece", [3, 1000])
def test_only_whole_words_outside_text_become_null(piece):
    def decoded(decode, text):
        try:
            return decode(text)
        except decoding.JSON_ERRORS as error:
            return str(error)

    with patch.object(decoding, "PIECE", piece):
        for first, second in product([value for value in ODD_VALUES if len(value) < 20], repeat=2):
            text = f"[NaN,{first},{second},NaN]".encode(errors="surrogateescape")
            assert decoded(decoding.decode, text) == decoded(msgspec.json.decode, with_nulls(text)), text


def test_nan_and_known_keys_need_no_slow_way():
    lines = '{"y_true": "NaN", "y_pred": "NaN", "x": [NaN, -Infinity], "y": Infinity}\n' * 3
    with (
        patch.object(decoding, "PIECE", 4),
        patch.object(records, "_line_by_line", side_effect=AssertionError),
        patch.object(records, "_keys_of", wraps=records._keys_of) as looks_at_dicts,
    ):
        assert column(answer(lines, JSON_LINES), "label") == ["NaN"]
    assert looks_at_dicts.call_count == 1


def test_rows_that_leave_most_keys_out_are_not_given_room_for_all():
    known = KnownKeys()
    known.add(map(str, range(20)))
    assert known.structs(b'{"1": "long enough for 20"}\n' * 2)
    assert known.structs(b"{}\n" * 2) is None


def test_a_list_among_texts_is_not_split_at_the_separator():
    lines = '{"y_true": "a|b", "y_pred": "a"}\n{"y_true": ["a"], "y_pred": "a"}\n'
    arguments = lines, JSON_LINES, "label_separator=|", True
    with patch.object(decoding, "_CODED_FROM", 1):
        assert outcome(*arguments) == plainly(*arguments)
