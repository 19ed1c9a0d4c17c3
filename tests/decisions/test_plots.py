"""What each picture draws."""

import datetime
import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from quickscore import compare, confusion_matrix, evaluate, precision_recall_curve, roc_curve

from .cases import scored, two_models


def drawn(result, kind, **options):
    """The axes, once matplotlib has rendered them without a warning."""
    ax = Figure(layout="constrained", dpi=30).add_subplot()
    assert result.plot(kind, ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="png")
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.fixture(scope="module")
def binary():
    y, p = scored(200, decimals=2)
    return y, p, evaluate(y_true=y, y_score=p, tables=["calibration"])


def test_roc(binary):
    y, p, report = binary
    ax = drawn(report, "roc")
    expected = np.transpose(roc_curve(y, p, drop_intermediate=False)[:2])
    assert ax.lines[0].get_xydata() == pytest.approx(expected)
    assert legend(ax) == [f"AUC {report['roc_auc']:.3f}", "chance"]


def test_the_area_under_the_precision_steps_is_the_average_precision(binary):
    line = drawn(binary[2], "precision_recall").lines[0]
    recall, precision = line.get_data()
    assert line.get_drawstyle() == "steps-pre"
    assert np.diff(recall) @ precision[1:] == pytest.approx(binary[2]["average_precision"])


def test_gains_and_metrics_against_the_cutoff(binary):
    y, p, report = binary
    above = p >= np.unique(p)[::-1, None]
    share, gain = drawn(report, "gains").lines[0].get_data()
    assert (share[1:], gain[1:]) == (
        pytest.approx(above.mean(1)),
        pytest.approx(above @ y / y.sum()),
    )
    ax = drawn(report, "threshold")
    assert legend(ax) == ["precision", "recall", "F1"]
    assert ax.lines[0].get_ydata() == pytest.approx(above @ y / above.sum(1))
    assert ax.lines[2].get_ydata() == pytest.approx(2 * (above @ y) / (above.sum(1) + y.sum()))


def bars(ax, index=0):
    """The two ends of each error bar."""
    return np.array(ax.collections[index].get_segments())


def test_calibration_has_error_bars_on_axes_that_fit():
    random = np.random.default_rng(0)
    p = random.uniform(0.3, 0.6, 5000)
    report = evaluate(y_true=random.random(5000) < p, y_score=p)
    points, ax = report.drawable.calibration, drawn(report, "calibration")
    assert np.array_equal(
        ax.lines[0].get_data(), [points["mean_probability"], points["positive_rate"]]
    )
    assert np.array_equal(bars(ax)[..., 1].T, [points["low"], points["high"]])
    least, most = ax.get_xlim()
    assert (ax.get_ylim(), ax.get_xscale()) == ((least, most), "linear")
    assert 0.2 < least < points["low"].min() < points["high"].max() < most < 0.8


@pytest.mark.parametrize("rows", [400, 40_000])
def test_an_underestimate_of_low_risks_stands_clear_of_the_diagonal(rows):
    random = np.random.default_rng(0)
    risk = 1 / (1 + np.exp(random.normal(3.5, 1.2, rows)))
    p = np.where(risk < 0.02, risk / 3, risk)
    ax = drawn(evaluate(y_true=random.random(rows) < risk, y_score=p), "calibration")
    x, y = (ax.transScale + ax.transLimits).transform(ax.lines[0].get_xydata()).T
    # Among few rows some bins have no positives, and they too must be in view.
    assert ((x > 0) & (x < 1) & (y > 0) & (y < 1)).all()
    assert np.diff(x).min() > 0.02
    assert rows < 1000 or (y - x)[:3].min() > 0.1


@pytest.mark.parametrize("positive_when", ["high", "low"])
def test_each_grade_has_its_own_bars(positive_when):
    y, p = scored(3000)
    grade, weight = np.ceil(7 * (p if positive_when == "high" else 1 - p)).astype(int), 1 + p
    report = evaluate(y_true=y, y_score=grade, sample_weight=weight, positive_when=positive_when)
    ax = drawn(report, "scores")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == list("1234567")
    assert legend(ax) == ["negative (0)", "positive (1)"]
    assert ("low means positive" in ax.get_xlabel()) == (positive_when == "low")
    for side, own in enumerate(ax.containers):
        totals = np.bincount(grade, weight * (y == side))[1:]
        assert own.datavalues == pytest.approx(totals / totals.sum())


@pytest.mark.parametrize(
    ("share", "score_type", "scale"),
    [(0.35, None, "linear"), (0.01, None, "log"), (0.01, "logit", "linear")],
)
def test_the_scores_of_each_class(share, score_type, scale):
    y, p = scored(50_000, share=share)
    scores = np.log(p / (1 - p)) if score_type else p
    ax = drawn(evaluate(y_true=y, y_score=scores, score_type=score_type), "scores")
    assert (ax.get_xscale(), ax.get_xlabel()[:5]) == (scale, "Logit" if score_type else "Score")
    for side, patch in enumerate(ax.patches):
        heights, edges, _ = patch.get_data()
        own = scores[y == side].clip(edges[0], edges[-1])
        assert heights == pytest.approx(np.histogram(own, edges)[0] / len(own), abs=0.005)
        assert heights.sum() == pytest.approx(1)


def test_rounded_scores_give_even_bars_whatever_the_outliers():
    points = np.r_[np.arange(100).repeat(20), 10**6]
    ax = drawn(evaluate(y_true=np.arange(2001) % 2, y_score=points), "scores")
    heights, edges, _ = ax.patches[1].get_data()
    assert heights[:20] == pytest.approx([0.05] * 20)
    assert edges[-1] < 111


@pytest.mark.parametrize("scores", [np.zeros(99), np.arange(99) + 2**62, np.r_[[1] * 70, 2:31]])
def test_scores_that_hardly_differ(scores):
    drawn(evaluate(y_true=np.arange(99) % 2, y_score=scores), "scores")


def test_residuals():
    y = np.arange(50) / 2
    ax = drawn(evaluate(y_true=y, y_pred=0.8 * y), "residuals")
    predicted, residual = np.asarray(ax.collections[0].get_offsets()).T
    assert np.sort(predicted) == pytest.approx(0.8 * y)
    assert residual == pytest.approx(predicted / 4)


def grouped(keys, **options):
    y, p = scored(100 * len(keys))
    by = {"key": [key for key in keys for _ in range(100)]}
    return evaluate(y_true=y, y_score=p, by=by, **{"metrics": ["gini", "brier"]} | options)


def test_a_metric_by_group():
    report = grouped(["cards", "loans", "$x$"], confidence=0.9, resamples=40)
    ax = drawn(report, "groups", metric="Brier")
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [r"\$x\$", "cards", "loans"]
    assert np.array_equal(ax.lines[0].get_xdata(), report.groups.metrics["brier"])
    assert np.array_equal(bars(ax)[..., 0].T, report.groups.intervals["brier"][:2])
    assert (ax.lines[0].get_linestyle(), ax.lines[1].get_xdata()[0]) == ("None", report["brier"])
    assert drawn(report, "groups").get_title() == "gini by group"
    assert legend(drawn(report, "groups", metric=["gini", "brier"])) == ["gini", "brier"]


@pytest.mark.parametrize(
    "keys",
    [
        ["2025", "2026"],
        ["2025-Q4", "2026-Q1"],
        ["2025-12", "2026-01"],
        ["2026-W05", "2026-W10"],
        ["2026-01-31", "2026-02-01"],
        [datetime.date(2026, 1, 31), datetime.date(2026, 2, 1)],
        [datetime.datetime(2026, 1, 31, 8), datetime.datetime(2026, 1, 31, 9)],
    ],
)
def test_periods_are_joined(keys):
    report = grouped(keys[::-1])
    ax = drawn(report, "groups")
    assert (ax.get_title(), ax.lines[0].get_linestyle()) == ("gini over time", "-")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == list(map(str, keys))
    assert np.array_equal(ax.lines[0].get_ydata(), report.groups.metrics["gini"])


def test_rows_without_a_period_are_not_joined():
    heights = drawn(grouped(["2026-01", None, "2026-02"]), "groups").lines[0].get_ydata()
    assert np.isnan(heights).tolist() == [False, False, True, False]


def test_each_segment_has_a_line_over_time():
    y, p = scored(600)
    by = {"segment": ["a", "b"] * 300, "month": np.repeat(["2026-01", "2026-02", "2026-03"], 200)}
    report = evaluate(y_true=y, y_score=p, by=by)
    ax = drawn(report, "groups")
    assert legend(ax) == ["a", "b", "all rows"]
    assert np.array_equal(ax.lines[1].get_ydata(), report.groups.metrics["roc_auc"][3:])


def test_only_the_first_of_many_groups_are_drawn():
    ax = drawn(grouped(range(2001, 2041)), "groups")
    assert ax.get_title() == "gini by group\nthe first 30 of 40 groups"
    assert len(ax.lines[0].get_xdata()) == 30


def test_models_stand_side_by_side_in_each_group():
    y, _, old, new = two_models("binary", 200)
    found = compare(y_true=y, y_score={"old": old, "new": new}, by=np.arange(200) % 2, resamples=2)
    ax = drawn(found, "groups", metric="f1")
    assert legend(ax) == ["old", "new"]
    assert np.array_equal(ax.lines[1].get_xdata(), found["new"].groups.metrics["f1"])
    with pytest.raises(ValueError, match=r"one model: use comparison\['old'\].plot\('scores'\)"):
        found.plot("scores")


def test_the_reference_is_marked():
    report = grouped(["test", "train", "validation"], reference="train", resamples=40)
    ax = drawn(report, "groups", metric="psi")
    assert (legend(ax), list(ax.lines[-1].get_ydata())) == (["reference"], [1, 1])
    assert legend(drawn(report, "group_roc"))[1] == "train (reference)"


def test_roc_curves_by_group():
    y, p = scored(300, decimals=2)
    by = np.where(np.arange(300) < 150, "a", np.where(y, "only positives", "z"))
    by[-80:] = "b"
    report = evaluate(y_true=y, y_score=p, by=by)
    ax = drawn(report, "group_roc")
    first, second, *_ = report.groups.metrics["roc_auc"]
    assert legend(ax) == [f"a (AUC {first:.3f})", f"b (AUC {second:.3f})", "chance"]
    assert "leaving out 2" in ax.get_title()
    expected = roc_curve(y[-80:], p[-80:], drop_intermediate=False)[:2]
    assert ax.lines[1].get_xydata() == pytest.approx(np.transpose(expected))


@pytest.mark.parametrize(
    ("kind", "metric", "message"),
    [("groups", "ginni", "does not have.*gini"), ("groups", [], "empty"), ("roc", "gini", "only")],
)
def test_the_metric_is_checked(kind, metric, message):
    with pytest.raises(ValueError, match=message):
        grouped("ab").plot(kind, metric=metric)


@pytest.mark.parametrize("classes", [2, 5, 40])
def test_confusion(classes):
    y, predicted = np.random.default_rng(0).integers(classes, size=(2, 900))
    ax = drawn(evaluate(y_true=y, y_pred=predicted), "confusion")
    assert np.array_equal(ax.images[0].get_array(), confusion_matrix(y, predicted))


@pytest.mark.parametrize("rows", [50, 30_000])
def test_predicted_against_actual(rows):
    y = np.arange(rows) / 2
    ax = drawn(evaluate(y_true=y, y_pred=y + 1), "predicted")
    points = np.asarray(ax.collections[0].get_offsets())
    assert len(points) == min(rows, 2000)
    assert (points[:, 1] == points[:, 0] + 1).all()
    assert ("2,000 random rows" in ax.get_title()) == (rows > 2000)


def test_without_axes_a_figure_is_made(binary):
    matplotlib.use("Agg")
    from matplotlib import pyplot

    figure = binary[2].plot("roc").figure
    assert pyplot.fignum_exists(figure.number)
    pyplot.close(figure)


def test_a_comparison_draws_its_curves_together():
    y, _, old, new = two_models("binary", 200)
    found = compare(y_true=y, y_score={"old": old, "new": new}, resamples=40)
    ax = drawn(found, "roc")
    labels = [f"{name} (AUC {report['roc_auc']:.3f})" for name, report in found.models.items()]
    assert legend(ax) == [*labels, "chance"]
    assert ax.lines[2].get_xydata().tolist() == [[0, 0], [1, 1]]
    assert legend(found["old"].plot("roc", ax)).count("chance") == 1


def test_awkward_names():
    y, p = scored(50)
    names = ["_first", "_child seat", r"$\oops$ or $5", "a\nb", "x" * 99 + "1", "x" * 99 + "2"]
    labels = legend(drawn(compare(y_true=y, y_score=dict.fromkeys(names, p), resamples=2), "gains"))
    assert labels[:4] == ["_first", "_child seat", r"\$\oops\$ or \$5", r"a\nb"]
    assert len(set(labels)) == len(names) + 1
    drawn(evaluate(y_true=names, y_pred=names), "confusion")


@pytest.mark.parametrize(("share", "decimals"), [(0.35, None), (0.002, None), (0.35, 3)])
@pytest.mark.parametrize("limit", ["1GiB", 1])
def test_thinned_curves_are_small_and_close(share, decimals, limit):
    y, p = scored(150_000, decimals=decimals, share=share)
    report = evaluate(y_true=y, y_score=p, memory_limit=limit)
    x, height = report.plot("roc", Figure().add_subplot()).lines[0].get_data()
    assert len(x) < 3200
    assert (x[0], height[0], x[-1], height[-1]) == (0, 0, 1, 1)
    fpr, tpr, _ = roc_curve(y, p)
    # Measured across the diagonal, since the curve may be upright.
    assert np.abs(np.interp(fpr + tpr, x + height, height) - tpr).max() < 1e-3
    recall, precision = report.plot("precision_recall", Figure().add_subplot()).lines[0].get_data()
    assert np.diff(recall) @ precision[1:] == pytest.approx(report["average_precision"], abs=2e-3)
    assert np.isin(precision, precision_recall_curve(y, p)[0]).all()


@pytest.mark.parametrize(
    ("columns", "kind", "message"),
    [
        ({"y_score": [0.2, 0.7]}, "rock", "roc"),
        ({"y_score": [0.2, 0.7]}, "predicted", "needs a regression"),
        ({"y_score": [2, 7]}, "calibration", "needs probabilities"),
        ({"y_score": [0.2, 0.7], "y_true": [1, 1]}, "roc", "both present"),
        ({"y_score": [0.2, 0.7]}, "groups", "needs by="),
        ({"y_score": [0.2, 0.7]}, "group_roc", "at most 12 groups"),
        ({"y_pred": [0, 1]}, "gains", "needs scores"),
        ({"y_pred": [0.2, 0.7]}, "confusion", "predicted classes"),
    ],
)
def test_a_plot_says_what_it_needs(columns, kind, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"y_true": [0, 1]} | columns).plot(kind)
