"""The closed forms against plain code, and which method serves when."""

import math

import numpy as np
import pytest
from batch import cases
from quickscore import average_precision_score, evaluate, f1_score

from .cases import Z, command, delong, ends, parquet, proc_example, scored

AUC = {"metrics": ["roc_auc", "gini"], "confidence": 0.95, "auc_interval": "delong"}


@pytest.mark.parametrize(
    ("model", "auc", "low", "high"),
    [
        (1, 0.761011904761905, 0.689980376034997, 0.832043433488813),
        (2, 0.737023809523810, 0.664069702050037, 0.809977916997582),
    ],
)
def test_delong_matches_proc(model, auc, low, high):
    columns = proc_example()
    report = evaluate(y_true=columns[0], y_score=columns[model], **AUC)
    assert report["roc_auc"] == pytest.approx(auc, abs=1e-14)
    assert ends(report.intervals["roc_auc"]) == pytest.approx((low, high), abs=1e-13)
    assert ends(report.intervals["gini"]) == pytest.approx((2 * low - 1, 2 * high - 1), abs=1e-13)


@pytest.mark.parametrize("decimals", [None, 1, 3])
@pytest.mark.parametrize(("rows", "limit"), [(90, "1GiB"), (60_000, "1GiB"), (60_000, 1)])
def test_delong_overall_and_by_group(rows, limit, decimals):
    y, p = scored(rows, decimals=decimals)
    by = (np.arange(rows) % 3 == 0).astype(int)
    found = evaluate(y_true=y, y_score=p, by=by, memory_limit=limit, **AUC).to_dict()
    for part, chosen in zip([found, *found["groups"]], [by >= 0, by == 0, by == 1], strict=True):
        auc, error = delong(y[chosen], p[chosen])
        expected = auc - Z * error, min(1, auc + Z * error)
        assert ends(part["intervals"]["roc_auc"]) == pytest.approx(expected, abs=1e-11)


def test_delong_needs_two_rows_of_each_class():
    report = evaluate(y_true=[0, 0, 0, 1], y_score=[1, 2, 4, 3], **AUC)
    assert report.intervals["roc_auc"]["method"] == "delong"
    assert np.isnan(ends(report.intervals["roc_auc"])).all()
    assert "two rows of each class" in " ".join(report.notes)


@pytest.mark.parametrize("scores", [[1, 2, 3, 4], [4, 3, 2, 1], [7, 7, 7, 7]])
def test_an_interval_without_width_is_pointed_out(scores):
    report = evaluate(y_true=[0, 0, 1, 1], y_score=scores, **AUC)
    assert ends(report.intervals["roc_auc"]) == (report["roc_auc"],) * 2
    assert "no width" in " ".join(report.notes)


@pytest.mark.parametrize("positives", [29, 30])
def test_delong_on_a_small_class_is_pointed_out(positives):
    report = evaluate(y_true=np.arange(200) < positives, y_score=scored(200)[1], **AUC)
    assert ("too narrow" in " ".join(report.notes)) == (positives < 30)


@pytest.mark.parametrize("decimals", [None, 1])
@pytest.mark.parametrize("rows", [40, 50_000])
def test_the_ends_of_an_auc_solve_the_score_equation(rows, decimals):
    y, p = scored(rows, decimals=decimals)
    (auc, error), m, n = delong(y, p), y.sum(), rows - y.sum()

    def variance(t):
        return t * (1 - t) / (m * n) * (1 + (rows / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t)))

    ratio, doubt = error**2 / variance(auc), 10 / (10 + min(m, n) * (1 - auc))
    factor = max(ratio, ratio ** (1 - doubt), doubt**2)
    found = evaluate(y_true=y, y_score=p, metrics=["roc_auc", "gini"], confidence=0.95).intervals
    own = np.array(ends(found["roc_auc"]))
    assert (own - auc) / np.sqrt(factor * variance(own)) == pytest.approx([-Z, Z])
    assert ends(found["gini"]) == pytest.approx(2 * own - 1)
    if rows > 1000:
        assert np.ptp(own) == pytest.approx(2 * Z * error, rel=0.005)


def test_a_perfect_ranking_of_few_rows_leaves_doubt():
    y, names = np.arange(200) >= 190, ["roc_auc", "ks", "average_precision", "f1", "mcc"]
    report = evaluate(y_true=y, y_score=0.1 + 0.8 * y, metrics=names, confidence=0.95)
    for name in names:
        low, high = ends(report.intervals[name])
        assert (0.6 < low < 0.9, high) == (True, 1), name


def deviations(report, name):
    """The standard deviation that the engine found, for all rows."""
    return report.drawable.finished.bases(False, list(report).index(name))[0, 1]


@pytest.mark.parametrize("decimals", [None, 1])
def test_the_spread_of_average_precision_is_that_of_its_derivatives(decimals):
    y, p = scored(150, decimals=decimals)
    nudged = [average_precision_score(y, p, sample_weight=1 + 1e-6 * own) for own in np.eye(len(y))]
    slopes = (np.array(nudged) - average_precision_score(y, p)) / 1e-6
    expected = math.sqrt((slopes**2).sum() * y.sum() / (y.sum() - 1))
    report = evaluate(y_true=y, y_score=p, metrics=["average_precision"], confidence=0.95)
    assert deviations(report, "average_precision") == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_the_spread_of_an_average_is_near_the_jackknifes(average):
    random = np.random.default_rng(0)
    y, other = random.choice(4, (2, 300), p=[0.4, 0.3, 0.2, 0.1])
    guess, name = np.where(random.random(300) < 0.7, y, other), f"f1_{average}"
    rest = [f1_score(np.delete(y, at), np.delete(guess, at), average=average) for at in range(300)]
    report = evaluate(y_true=y, y_pred=guess, metrics=[name], confidence=0.95)
    assert 0.99 < deviations(report, name) / (np.std(rest) * 300**0.5) < 1.08


def test_a_mean_of_even_terms_has_students_interval():
    errors = np.linspace(-1, 3, 30)
    report = evaluate(y_true=0 * errors, y_pred=errors, metrics=["bias"], confidence=0.95)
    half = 2.0452 * errors.std(ddof=1) / 30**0.5
    assert ends(report.intervals["bias"]) == pytest.approx((1 - half, 1 + half), rel=1e-3)


@pytest.mark.parametrize("scale", [1e-30, 1e40])
def test_the_units_of_amounts_scale_their_intervals(scale):
    table, names = cases.regression(100, centre=5), ["rmse", "mae", "median_absolute_error"]
    found, usual = (
        evaluate(
            y_true=own * table["y"], y_pred=own * table["guess"], metrics=names, confidence=0.9
        )
        for own in (scale, 1)
    )
    for name in names:
        expected = scale * np.array(ends(usual.intervals[name]))
        assert ends(found.intervals[name]) == pytest.approx(expected, rel=1e-6, abs=0)


def test_one_or_two_events_get_the_poisson_bound():
    for events, bound in (1, 0.0513), (2, 0.3554):
        y = np.arange(10_000) < events
        report = evaluate(y_true=y, y_pred=y, metrics=["positive_rate"], confidence=0.95)
        assert report.intervals["positive_rate"]["low"] == pytest.approx(bound / 10_000, rel=0.03)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_interval_holds_its_estimate_even_in_tiny_groups(task, weighted):
    table = getattr(cases, task)(3000) | (
        {} if task != "regression" else cases.regression(3000, 0, 5, 9)
    )
    predicted = {"y_pred": "guess"} if task == "regression" else {"y_score": "p"}
    by, names = np.arange(3000) ** 0.55 // 1, cases.METRICS_OF[task]
    options = {"metrics": names, "confidence": 0.9, "resamples": 30, "by": by}
    report = evaluate(
        table, y_true="y", sample_weight="w" if weighted else None, **predicted, **options
    )
    for name, (low, high, _) in report.groups.intervals.items():
        value, is_known = report.groups.metrics[name], ~np.isnan(low)
        assert is_known.mean() > 0.5, name
        assert ((low <= value) & (value <= high))[is_known].all(), name


@pytest.mark.parametrize("task", ["binary", "labels", "regression"])
def test_the_closed_forms_need_no_rows_and_no_order(task):
    table = {"binary": cases.binary, "labels": cases.multiclass}.get(task, cases.regression)(40_000)
    predicted = {"y_score": "p"} if task == "binary" else {"y_pred": "guess"}
    names = {"labels": ["f1_macro", "balanced_accuracy", "iou_weighted"], "regression": ["rmse"]}
    usual = ["roc_auc", "average_precision", "ks", "mcc", "f1", "brier", "calibration_slope"]
    options = {"metrics": names.get(task, usual), "confidence": 0.9, "by": "g"} | predicted
    expected = evaluate(table, y_true="y", **options)
    found = evaluate(
        cases.part(table, slice(None, None, -1)), y_true="y", memory_limit=1, **options
    )
    assert (list(found.intervals), found.notes) == (options["metrics"], [])
    for name, column in expected.groups.columns().items():
        assert found.groups.columns()[name] == pytest.approx(column, rel=1e-9), name


def test_wilson_ends_solve_the_score_equation():
    y, p = scored(300)
    names = ["accuracy", "precision", "recall", "tpr", "fpr", "specificity"]
    report = evaluate(y_true=y, y_score=p, metrics=names, confidence=0.95)
    trials = [300, (p > 0.5).sum(), y.sum(), y.sum(), 300 - y.sum(), 300 - y.sum()]
    for name, count in zip(names, trials, strict=True):
        assert report.intervals[name]["method"] == "wilson"
        gaps = [
            (end - report[name]) / math.sqrt(end * (1 - end) / count)
            for end in ends(report.intervals[name])
        ]
        assert gaps == pytest.approx([-Z, Z])


def test_wilson_at_none_and_all():
    found = evaluate(
        y_true=[1] * 10, y_pred=[1] * 5 + [0] * 5, by=[0] * 5 + [1] * 5, confidence=0.95
    ).to_dict()
    right, wrong = (group["intervals"] for group in found["groups"])
    assert ends(right["recall"]) == (pytest.approx(5 / (5 + Z * Z)), 1)
    assert ends(wrong["recall"]) == (0, pytest.approx(Z * Z / (5 + Z * Z)))
    assert np.isnan(ends(wrong["precision"])).all()


@pytest.mark.parametrize("extra", ["sample_weight", "cluster"])
def test_weights_and_clusters_call_for_the_bootstrap(extra):
    y, p = scored(200)
    report = evaluate(y_true=y, y_score=p, confidence=0.95, **{extra: 1 + np.arange(200) // 2})
    assert {interval["method"] for interval in report.intervals.values()} == {"bootstrap"}


def test_flags(tmp_path, capsys):
    y, p = scored(200)
    path = parquet(tmp_path, y=y, p=p, day=np.arange(200) // 4)
    flags = "--true y --score p --confidence 0.9 --cluster day --resamples 99 --seed 3"
    options = {"confidence": 0.9, "cluster": "day", "resamples": 99, "seed": 3}
    expected = evaluate(path, y_true="y", y_score="p", **options)
    assert command(capsys, path, flags)["intervals"] == expected.intervals


def test_a_width_that_is_only_rounding_is_pointed_out():
    columns = {"y_true": [0, 1] * 5, "y_score": [0.27, 0.73] * 5}
    (note,) = evaluate(**columns, metrics=["brier", "log_loss"], confidence=0.95).notes
    assert "brier, log_loss has no width" in note
