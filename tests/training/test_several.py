"""Several labels or outputs in a row. `batch/test_agreement.py` has the value of every metric."""

import json

import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import quickscore as qs
from batch import cases
from decisions.cases import resampled
from quickscore import BadValueError, Evaluator, InputError, evaluate
from quickscore._command.main import main

TABLE = cases.multilabel(300)
Y, P, NAMES = TABLE["y"], TABLE["p"], ["cat", "dog", "fish"]
LABELS = {"task": "multilabel"}


@pytest.mark.parametrize("width", [1, 2, 63, 64, 1025, 40_000])
def test_any_number_of_labels(width):
    random, rows = np.random.default_rng(width), 100_000 // width + 3
    truth, predicted = random.random((2, rows, width)) < 0.4
    report = evaluate(y_true=truth, y_pred=predicted.astype(np.float32), **LABELS)
    expected = [[(truth == true) & (predicted == own) for own in (0, 1)] for true in (0, 1)]
    assert np.array_equal(report.confusion_matrix, np.sum(expected, 2).transpose(2, 0, 1))
    assert (report.rows, report["accuracy"]) == (rows, (truth == predicted).all(1).mean())


def test_the_table_has_each_label():
    report = evaluate(y_true=Y, y_score=P, labels=NAMES, threshold=0.6, **LABELS)
    table = report.table("classes")
    assert (table["label"], table["rows"]) == (NAMES, Y.sum(0).tolist())
    assert table["f1"] == cases.close(qs.f1_score(Y, P > 0.6, average=None).tolist())
    assert table["roc_auc"] == cases.close(qs.roc_auc_score(Y, P, average=None).tolist())
    assert report.class_shares == Y.mean(0).tolist()
    assert str(report).startswith(
        "Multilabel classification, 300 rows; cutoff: positive when score > 0.6"
    )
    assert f"{table['roc_auc'][2]:.4f}" in str(report)


def test_logits_and_low_scores():
    names = ["f1_macro", "roc_auc_micro", "log_loss", "brier", "coverage_error", "ndcg_score"]
    odd = P + 0.001
    expected = evaluate(y_true=Y, y_score=odd, metrics=names).metrics
    logits = evaluate(y_true=Y, y_score=np.log(odd / (1 - odd)), metrics=names, score_type="logit")
    low = evaluate(y_true=Y, y_score=1 - odd, metrics=names, positive_when="low")
    assert logits.metrics == cases.close(expected) == low.metrics
    unstated = evaluate(y_true=Y, y_score=5 * P, **LABELS)
    assert list(unstated) == ["roc_auc_macro", "average_precision_macro"]


def test_columns_go_by_name_where_they_have_one():
    expected = evaluate(y_true=Y, y_score=P, labels=NAMES, **LABELS).to_dict()
    truth, scores = pd.DataFrame(Y, columns=NAMES), pd.DataFrame(P, columns=NAMES)
    for true, own in [
        (truth, P),
        (truth, scores.iloc[:, ::-1]),
        (pl.from_pandas(truth), scores.add_prefix("p_")),
        (dict(truth), dict(scores.iloc[:, ::-1])),
        (dict(truth.replace({0: "no", 1: "Yes"})), P),
        (truth.astype(bool), pa.array(P.tolist())),
    ]:
        assert evaluate(y_true=true, y_score=own, **LABELS).to_dict() == expected
    evaluator = Evaluator(**LABELS)
    evaluator.update(y_true=truth[:100], y_score=P[:100])
    evaluator.update(y_true=truth.iloc[100:, ::-1], y_score=P[100:, ::-1])
    assert evaluator.result().to_dict() == expected
    for true, own, problem in [
        (truth, scores.iloc[:, ::-1].add_prefix("p_"), "must be in the order"),
        (truth, dict(scores.add_prefix("p_")), "must have them for 'cat'"),
        (truth.add_prefix("is_"), P, "must have them for 'cat'"),
        (Y[:, :2], P[:, :2], "2 columns, but the batches before had 3"),
    ]:
        with pytest.raises(InputError, match=problem):
            evaluator.update(y_true=true, y_score=own)


def test_the_command_takes_a_flag_for_each_label(tmp_path, capsys):
    path = tmp_path / "tags.csv"
    path.write_text("cat;dog;p_cat;p_dog\nyes;0;0,9;0,2\nno;1;0,6;0,7\nno;unknown;0,1;0,9\n")
    flags = [str(path), "--true=cat", "--true=dog", "--score=p_cat", "--score", "p_dog"]
    assert main(flags) == 1
    assert "--task multilabel" in capsys.readouterr().err
    assert main([*flags, "--task=multilabel"]) == 1
    assert "column 'dog' has 'unknown' at line 4" in capsys.readouterr().err
    assert main([*flags[:-2], "--task=multilabel", "--ignore=unknown"]) == 1
    assert "a column for each label" in capsys.readouterr().err
    assert main([*flags, "--task=multilabel", "--ignore=unknown", "--format=json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["metrics"]["hamming_loss"], found["ignored"]) == (0.2, 1)
    assert [(own["label"], own["precision"]) for own in found["classes"]] == [
        ("cat", 0.5),
        ("dog", 1),
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("limit", [1, "1GiB"])
def test_ignored_labels_leave_the_others_in_the_row(weighted, limit):
    table = cases.multilabel(9000)
    known = np.random.default_rng(1).random(table["y"].shape) < 0.8
    y, p, w = table["y"], table["p"], table["w"] if weighted else np.ones(9000)
    names = ["roc_auc_macro", "average_precision_micro", "f1_macro", "log_loss", "coverage_error"]
    given = {"y_true": np.where(known, y, -1), "y_score": np.where(known, p, np.nan)}
    given |= {"sample_weight": w} if weighted else {}
    each = [(y[own, at], p[own, at], w[own]) for at, own in enumerate(known.T)]
    pooled = {"sample_weight": np.broadcast_to(w[:, None], y.shape)[known]}
    lowest = np.where(known & (y == 1), p, 2).min(1, keepdims=True)
    expected = [
        np.mean([qs.roc_auc_score(true, own, sample_weight=by) for true, own, by in each]),
        qs.average_precision_score(y[known], p[known], **pooled),
        np.mean([qs.f1_score(true, own > 0.5, sample_weight=by) for true, own, by in each]),
        qs.log_loss(y[known], p[known], **pooled),
        np.average((known & (p >= lowest)).sum(1), weights=w * known.any(1)),
    ]
    options = {"metrics": names, "ignore": -1, "memory_limit": limit}
    report = evaluate(**given, **options, by=np.zeros(9000, int))
    assert (report.rows, report.ignored) == (known.any(1).sum(), np.count_nonzero(~known))
    assert list(report.values()) == cases.close(expected)
    assert [own[0] for own in report.groups.metrics.values()] == cases.close(expected)
    with dask.config.set(scheduler="sync"):
        spread = {role: da.from_array(own, 2000) for role, own in given.items()}
        assert list(evaluate(**spread, **options).values()) == cases.close(expected)


@pytest.mark.parametrize("ignore", [None, -1])
def test_a_resample_draws_whole_rows(ignore):
    """So a label beside a copy of itself has the resamples that it has alone."""
    y = Y[:, 1] if ignore is None else np.where(np.arange(300) % 7, Y[:, 1], -1)
    given = {"confidence": 0.9, "resamples": 100, "by": TABLE["g"] % 2, "ignore": ignore}
    several = resampled(
        y_true=np.c_[y, y], y_score=P[:, [1, 1]], **LABELS, **given,
        metrics=["f1_macro", "average_precision_macro", "average_precision_micro"],
    )  # fmt: skip
    alone = resampled(
        y_true=y, y_score=P[:, 1], sample_weight=np.ones(300), **given,
        metrics=["f1", "average_precision"],
    )  # fmt: skip
    assert len(several) == 3
    for name, values in several.items():
        assert values == cases.close(alone[name.rpartition("_")[0]])


def test_outputs_are_resampled_together():
    table, given = cases.regression(200, centre=5), {"confidence": 0.9, "resamples": 50}
    given["metrics"] = ["rmse", "r2", "median_absolute_error"]
    alone = evaluate(y_true=table["y"], y_pred=table["guess"], sample_weight=np.ones(200), **given)
    twice = {
        role: table[name][:, None].repeat(2, 1)
        for role, name in [("y_true", "y"), ("y_pred", "guess")]
    }
    cases.assert_alike(evaluate(**twice, **given).intervals, alone.intervals)


def test_models_of_several_labels_are_compared():
    columns = {"y_true": ["y0", "y1", "y2"], "metrics": ["accuracy", "roc_auc_macro"]}
    table = TABLE | {"noise": np.random.default_rng(0).random(Y.shape)}
    models = {"old": "noise", "new": ["p0", "p1", "p2"]}
    found = qs.compare(table, y_score=models, resamples=100, **columns, **LABELS)
    assert found["new"]["roc_auc_macro"] == cases.close(qs.roc_auc_score(Y, P))
    assert all(0 < row.low < row.difference < row.high for row in found.differences)


def test_labels_on_an_axis_of_a_tensor():
    truth, scores = (own.reshape(5, 6, 10, 3).transpose(0, 3, 1, 2).copy() for own in (Y, P))
    found = evaluate(y_true=truth, y_score=scores, class_axis=1, **LABELS)
    assert found.to_dict() == evaluate(y_true=Y, y_score=P, **LABELS).to_dict()


def test_relevance_may_be_graded_for_gains_alone():
    grades = Y * [1, 2.5, 3]
    report = evaluate(y_true=grades, y_score=P, metrics=["ndcg_score@2", "dcg_score"])
    assert list(report.values()) == cases.close(
        [qs.ndcg_score(grades, P, k=2), qs.dcg_score(grades, P)]
    )
    row = np.flatnonzero(Y[:, 1:].any(1))[0]
    with pytest.raises(BadValueError, match=f"at row {row}: its values must be 0 or 1"):
        evaluate(y_true=grades, y_score=P, metrics=["ndcg_score", "coverage_error"])
    with pytest.raises(BadValueError, match="0 or more"):
        evaluate(y_true=-grades, y_score=P, metrics=["ndcg_score"])


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"metrics": ["f1"]}, "use f1_macro"),
        ({"metrics": ["mcc"]}, "not for multilabel"),
        ({"metrics": ["accuracy@2"]}, "takes no parameter"),
        ({"pos_label": 0}, "pos_label"),
        ({"labels": ["a", "b"]}, "2 labels for 3 columns"),
        ({"tables": ["gains"]}, "one column"),
        ({"task": "classification", "metrics": ["f1_samples"]}, "not for classification"),
    ],
)
def test_what_has_no_meaning_for_several_labels(options, problem):
    with pytest.raises(InputError, match=problem):
        evaluate(y_true=Y, y_score=P, **LABELS | options)


def test_outputs_are_averaged_and_listed():
    table = cases.outputs(100)
    truth = pd.DataFrame(table["y"], columns=["length", "width", "mass"])
    report = evaluate(y_true=truth, y_pred=table["guess"])
    each = qs.r2_score(truth, table["guess"], multioutput="raw_values").tolist()
    assert report["r2"] == cases.close(qs.r2_score(truth, table["guess"]))
    assert report.table("classes")["label"] == list(truth)
    assert report.table("classes")["r2"] == cases.close(each)
    assert [own["r2"] for own in report.to_dict()["outputs"]] == cases.close(each)
    assert f"{each[2]:.4f}" in str(report)


def test_whole_floats_need_a_task_unless_any_row_has_a_fraction():
    evaluator = Evaluator()
    evaluator.update(y_true=np.ones((2, 2)), y_pred=np.full((2, 2), 0.5))
    with pytest.raises(InputError, match="task="):
        evaluator.result()
    evaluator.update(y_true=np.full((2, 2), 0.5), y_pred=np.full((2, 2), 0.5))
    assert evaluator.result()["mae"] == 0.25
