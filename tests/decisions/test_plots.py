"""What each picture draws."""

import io

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from quickscore import compare, confusion_matrix, evaluate, precision_recall_curve, roc_curve

from .cases import scored, two_models


def drawn(result, kind):
    """The axes, once matplotlib has rendered them without a warning."""
    ax = Figure(layout="constrained", dpi=30).add_subplot()
    assert result.plot(kind, ax) is ax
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


def test_calibration(binary):
    table = binary[2].table("calibration")
    x, y = drawn(binary[2], "calibration").lines[0].get_data()
    assert (x.tolist(), y.tolist()) == (table["mean_probability"], table["positive_rate"])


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
        ({"y_pred": [0, 1]}, "gains", "needs scores"),
        ({"y_pred": [0.2, 0.7]}, "confusion", "predicted classes"),
    ],
)
def test_a_plot_says_what_it_needs(columns, kind, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"y_true": [0, 1]} | columns).plot(kind)
