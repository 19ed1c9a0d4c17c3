"""`evaluate` gives one machine's report, however the rows are partitioned."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from quickscore import Evaluator, evaluate, roc_auc_score
from quickscore._engines.dask.cluster import DaskCluster

from .setups import SCORED, assert_same_report, cut, of_parts, table

ANIMALS = {name: name for name in ("cat", "dog", "eel")}
CALLS = {
    "binary": SCORED,
    "tables": SCORED | {"tables": ["gains", "calibration"], "metrics": ["roc_auc", "ks", "ece"]},
    "labels": {"y_true": "animal", "y_pred": "guess"},
    "class scores": {"y_true": "animal", "y_score": ANIMALS},
    "pooled": {"y_true": "animal", "y_score": ANIMALS, "metrics": ["roc_auc_micro"]},
    "regression": {"y_true": "amount", "y_pred": "estimate"},
}


def unknown(values, chunks):
    """An array whose chunks have no known size."""
    return da.from_array(values, chunks)[da.ones(len(values), dtype=bool, chunks=chunks)]


def check(spread, whole, **options):
    weighted = "sample_weight" in options
    assert_same_report(evaluate(spread, **options), evaluate(whole, **options), weighted)


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize("more", [{}, {"sample_weight": "w", "by": ["city", "shop"]}], ids=len)
@pytest.mark.parametrize("call", CALLS)
def test_every_task(call, more):
    """Sorted rows leave partitions with one class, and with groups that others lack."""
    frame = table().sort_values(["y", "animal", "city"])
    check(cut(frame, 0, 1, 40, 40, 350, 600), frame, **CALLS[call], **more)


@pytest.mark.usefixtures("anywhere")
def test_closed_form_intervals():
    frame = table(50_000)
    options = SCORED | {"confidence": 0.9, "by": "city"}
    options["metrics"] = [
        "roc_auc",
        "recall",
        "average_precision",
        "ks",
        "log_loss",
        "calibration_slope",
    ]
    report = evaluate(cut(frame, 100, 30_000), **options)
    methods = [found["method"] for found in report.intervals.values()]
    assert methods == ["score", "wilson", "score", "mover", "moments", "wald"]
    assert_same_report(report, evaluate(frame, **options))


def test_a_reference_group_and_calibration_by_quantile():
    frame = table(50_000).assign(n=np.arange(50_000) % 3)
    options = SCORED | {"by": "city", "reference": frame["city"][0], "count": "n"}
    options |= {"tables": ["calibration"], "binning": "quantile", "metrics": ["gini"]}
    report, expected = evaluate(cut(frame, 100, 30_000), **options), evaluate(frame, **options)
    assert_same_report(report, expected)
    assert len(report.drawable.group_sketches) == len(expected.groups.rows)


@pytest.mark.usefixtures("local")
def test_bootstrap_is_left_out_with_a_note():
    report = evaluate(cut(table(), 300), **SCORED, metrics=["ece"], confidence=0.9)
    assert not report.intervals
    assert "spread over a cluster" in report.notes[0]


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize("form", ["series", "apart", "unequal", "unknown", "numpy", "mixed"])
def test_columns(form):
    frame = table()
    y, p, w = (frame[name].to_numpy() for name in "ypw")
    spread, other = cut(frame, 0, 100, 333), cut(frame, 5, 7, 599)
    truth, scores, weights = {
        "series": (spread.y, spread.p, spread.w),
        "apart": (spread.y, other.p, spread.w),
        "unequal": (da.from_array(y, 250), da.from_array(p, 77), da.from_array(w, 600)),
        "unknown": (unknown(y, 250), unknown(p, 77), da.from_array(w, 99)),
        "numpy": (y, da.from_array(p, 200), w.tolist()),
        "mixed": (spread.y, spread.p, w),
    }[form]
    assert_same_report(
        evaluate(y_true=truth, y_score=scores, sample_weight=weights),
        evaluate(y_true=y, y_score=p, sample_weight=w),
        weighted=True,
    )


@pytest.mark.usefixtures("local")
def test_columns_of_one_frame_are_computed_together():
    """Rows may come in another order each time, as they do from a shuffle."""
    frame, calls = table(), []

    def shuffled(part):
        calls.append(len(part))
        return part.sample(frac=1, random_state=len(calls))

    spread = cut(frame, 200).map_partitions(shuffled, meta=frame.iloc[:0])
    assert_same_report(evaluate(y_true=spread.y, y_score=spread.p), evaluate(frame, **SCORED))
    assert sorted(calls) == [200, 400]


@pytest.mark.usefixtures("anywhere")
def test_frames_with_as_many_partitions_of_other_lengths():
    frame = table()
    truth, scores = cut(frame, 100, 300), cut(frame.set_index("amount"), 100, 450)
    report = evaluate(y_true=truth.y, y_score=scores.p, sample_weight=truth.w)
    assert_same_report(report, evaluate(frame, **SCORED, sample_weight="w"), weighted=True)
    assert roc_auc_score(truth.y, scores.p) == roc_auc_score(frame.y, frame.p)


@pytest.mark.usefixtures("local")
def test_frames_with_other_indexes_are_matched_by_position():
    frame = table()
    truth, scores = (dd.from_pandas(own, 3) for own in (frame, frame.set_index(frame.index + 50)))
    assert_same_report(evaluate(y_true=truth.y, y_score=scores.p), evaluate(frame, **SCORED))


@pytest.mark.usefixtures("client")
def test_columns_of_a_shuffled_frame():
    frame = table()[["y", "p", "shop"]]
    spread = dd.from_pandas(frame, npartitions=5).shuffle("shop")
    assert_same_report(evaluate(y_true=spread.y, y_score=spread.p), evaluate(frame, **SCORED))


@pytest.mark.usefixtures("local")
def test_tables_mix_with_arrays():
    frame = table()
    want = evaluate(frame, **SCORED)
    assert_same_report(evaluate(cut(frame, 9), y_true="y", y_score=frame.p.to_numpy()), want)
    assert_same_report(evaluate(frame, y_true="y", y_score=cut(frame, 9).p), want)


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize("names", [[0, 1, 2], [1, 2, 3], ["cat", "dog", "eel"]], ids=str)
def test_matrix_of_scores_with_one_class_in_each_partition(names):
    y, scores = np.repeat(names, 200), table()[list(ANIMALS)].to_numpy()
    assert_same_report(
        evaluate(y_true=da.from_array(y, 200), y_score=da.from_array(scores, (200, 2))),
        evaluate(y_true=y, y_score=scores),
    )


@pytest.mark.usefixtures("anywhere")
def test_dtypes_and_categories_differ_between_partitions():
    frame = table().sort_values("city")
    frame["p"] = (frame.p * 64).round() / 128 + 0.25
    first = frame[:150].astype({"y": bool, "p": "float32", "city": "category", "shop": "int8"})
    second = frame[150:].astype({"y": float, "city": "category", "animal": "category"})
    spread = of_parts([first, second])
    check(spread, frame, **SCORED, by=["city", "shop"])
    check(spread, frame, **CALLS["labels"], by="city")


@pytest.mark.usefixtures("anywhere")
def test_amounts_that_are_whole_in_one_partition():
    parts = [pd.DataFrame({"y": [1, 2], "q": [1, 3]}), pd.DataFrame({"y": [1.5], "q": [2.5]})]
    check(of_parts(parts), pd.concat(parts), y_true="y", y_pred="q")


@pytest.mark.usefixtures("anywhere")
def test_incomplete_rows_are_dropped():
    frame = table()
    frame.loc[:120, "p"], frame.loc[400, "city"] = np.nan, None
    check(cut(frame, 100, 300), frame, **SCORED, by="city", missing="drop")


@pytest.mark.usefixtures("anywhere")
def test_no_rows():
    with pytest.raises(ValueError, match="has no rows"):
        evaluate(cut(table(0), 0), **SCORED)
    with pytest.raises(ValueError, match="has no rows"):
        evaluate(y_true=da.zeros(0), y_score=da.zeros(0))
    with pytest.raises(ValueError, match="all 600 have a missing value"):
        evaluate(cut(table().assign(p=np.nan), 9), **SCORED, missing="drop")


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize("more", [{}, {"sample_weight": "w", "by": "shop"}], ids=len)
def test_several_rounds_of_exchange(monkeypatch, more):
    monkeypatch.setattr(DaskCluster, "fan_out", 2)
    frame = table(100_000)[["y", "p", "w", "shop"]]
    check(cut(frame, 0, 10, 30_000, 70_000), frame, **SCORED, **more, tables=["gains"])


@pytest.mark.usefixtures("anywhere")
def test_the_first_bad_row_is_named():
    frame = table()
    frame.loc[[203, 300, 400, 500], "p"] = np.nan
    with pytest.raises(ValueError, match="column 'p' has NaN at row 3 of partition 2"):
        evaluate(cut(frame, 0, 200, 300, 400, 500), **SCORED)
    scores = da.from_array(frame.p.to_numpy(), ((0, 200, 100, 300),))
    with pytest.raises(ValueError, match="y_score has NaN at row 3 of partition 2"):
        evaluate(y_true=da.zeros_like(scores), y_score=scores)


@pytest.mark.usefixtures("local")
def test_other_mistakes():
    frame = table()
    spread = cut(frame, 300)
    for problem, data, options in [
        ("has no column 'q'", spread, {"y_true": "y", "y_score": "q"}),
        ("must be a table", spread.p, SCORED),
        ("no table was given", None, {"y_true": "y", "y_score": spread.p}),
        ("has 5 rows, but y_true has 600", None, {"y_true": spread.y, "y_score": da.zeros(5)}),
        ("a value for each row", None, {"y_true": spread.y, "y_score": da.zeros(5).sum()}),
        ("partition 1", cut(frame.assign(y=[0, 1] * 150 + [2] * 300), 300), SCORED),
    ]:
        with pytest.raises(ValueError, match=problem):
            evaluate(data, **options)


@pytest.mark.usefixtures("local")
def test_an_evaluator_refuses_dask():
    y, p = da.from_array(np.arange(4) % 2, 2), da.linspace(0, 1, 4, chunks=2)
    with pytest.raises(TypeError, match="Dask"):
        Evaluator().update(y_true=y, y_score=p)
