"""JSON Lines, and arrays of records."""

import json

import pytest
from quickscore._sources import json_rows

from .sample import group_sizes, predicted, refusal, scored

MANY = 60_000


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_fields_keep_their_types(saved):
    rows = [
        {"label": "NA", "pred": "NA", "day": "2026-01-02", "extra": 1},
        {"pred": "None", "label": "NA", "extra": {"a": []}},
    ]
    for text in lines(*rows), json.dumps(rows), "\ufeff\n" + lines(*rows).replace("\n", "\r\n\r\n"):
        result = predicted(saved(text), y_true="Label", by="day")
        assert result["metrics"]["accuracy"] == 0.5
        assert group_sizes(result) == {("2026-01-02",): 1, (None,): 1}


@pytest.mark.parametrize("late", [1, MANY])
def test_a_field_may_change_its_type_late(late, saved):
    text = lines({"label": 3, "pred": 4, "g": None}) * late + lines(
        {"label": 3, "pred": 4.5, "g": "a"}
    )
    result = predicted(saved(text), by="g", memory_limit=1)
    assert result["metrics"]["mae"] == (late + 1.5) / (late + 1)
    assert group_sizes(result) == {(None,): late, ("a",): 1}


def test_lists_and_spark_vectors_are_class_scores(saved):
    dense, sparse = [0.25, 0.25, 0.5], {"type": 0, "size": 3, "indices": [0], "values": [1.0]}
    plain = scored(saved(lines({"label": 2, "p": dense}, {"label": 0, "p": [1, 0, 0]})))
    vectors = lines({"label": 2, "p": {"type": 1, "values": dense}}, {"label": 0, "p": sparse})
    assert str(scored(saved(vectors))) == str(plain)
    assert plain["metrics"]["accuracy"] == 1


def test_a_long_line_is_read(saved):
    text = lines({"label": 1, "p": 0.9}, {"label": 0, "p": 0.2, "text": "x" * 2**22})
    assert scored(saved(text))["rows"] == 2


@pytest.mark.parametrize("before", [1, MANY])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"label":1}', "missing value"),
        ('{"label":1,"p":NaN}', "NaN"),
        ('{"label":1,"p":"high"}', "'high'"),
        ('{"label":1,"p":0.', "not valid JSON"),
        ("[1, 0.5]", "not a record"),
    ],
)
def test_errors_name_the_line(bad, cause, before, saved):
    message = refusal(saved(lines({"label": 0, "p": 0.5}) * before + f"\n{bad}\n"), memory_limit=1)
    assert cause in message
    assert f"line {before + 2}" in message


def test_a_misspelt_field(saved):
    assert "Did you mean 'label'" in refusal(saved(lines({"label": 0, "p": 0.5})), y_true="labl")
    text = lines({"label": 0, "p": [0.5, 0.5]})
    assert scored(saved(text), y_true="Label")["rows"] == 1


def test_an_array_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(json_rows, "MAX_ARRAY_BYTES", 2**20)
    path = saved(json.dumps([{"label": 0, "p": 0.5}] * MANY))
    for limit in 1, "1GiB":
        assert "over 1 MiB, which is the limit" in refusal(path, memory_limit=limit)


def test_an_object_of_scores_is_not_called_missing(saved):
    assert "not a number" in refusal(saved(lines({"label": 1, "p": {"a": 0.3, "b": 0.7}}) * 2))
