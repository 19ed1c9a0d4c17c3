"""The drop-in functions answer for Dask collections as they do in memory."""

import dask.array as da
import numpy as np
import pytest
import quickscore
from dropin.calls import METRICS, call
from dropin.outcomes import assert_same, outcome
from quickscore._metrics.on_dask import functions

from .setups import cut, table

GATHERED = {
    "auc",
    "confusion_matrix_at_thresholds",
    "d2_absolute_error_score",
    "d2_pinball_score",
    "d2_tweedie_score",
    "det_curve",
    "median_absolute_error",
    "metric_at_thresholds",
    "precision_recall_curve",
    "roc_curve",
}


@pytest.fixture
def gathered(monkeypatch):
    """Has an item for each call that brought its rows to the client."""
    calls, computed = [], functions._computed

    def noted(arguments):
        calls.extend({"y_true", "y1", "x"} & set(arguments))
        return computed(arguments)

    monkeypatch.setattr(functions, "_computed", noted)
    return calls


def spread(values):
    """An empty block, a single row, and the rest in two."""
    if not isinstance(values, np.ndarray):
        return values
    rest = len(values) - 1
    return da.from_array(values, ((1, 0, rest // 2, rest - rest // 2), *values.shape[1:]))


def check(name, arrays, options):
    want = outcome(METRICS[name], arrays, options)
    lazy = {key: spread(own) if key == "sample_weight" else own for key, own in options.items()}
    got = outcome(METRICS[name], list(map(spread, arrays)), lazy)
    assert type(got.error) is type(want.error), (got.error, want.error)
    if want.error is None:
        assert got.warnings == want.warnings
        is_narrow = getattr(want.value, "dtype", None) == np.float32
        assert_same(got.value, want.value, 1e-6 if is_narrow else 1e-12)


@pytest.mark.usefixtures("local")
@pytest.mark.parametrize("name", METRICS)
def test_seeded_calls(name, gathered):
    seeds = range(3 if name in GATHERED else 12)
    for seed in seeds:
        check(name, *call(name, seed))
    assert name in GATHERED or len(gathered) < len(seeds)


@pytest.mark.usefixtures("local")
@pytest.mark.parametrize("name", sorted(set(METRICS) - GATHERED - {"max_error"}))
def test_awkward_weights(name):
    """The third block's weights are zero, or cancel; then all are zero, or cancel."""
    for seed, weights in enumerate(
        [
            [1, 0, 0, 0, 0, 2, 1, 3, 1],
            [1, 2, -2, 0.5, -0.5, 2, 1, 3, 1],
            [0, 0, 0, 0, 0, 0, 0, 0, 0],
            [1, -1, 2, -2, 4, -4, 1, 1, -2],
        ]
    ):
        arrays, options = call(name, seed, rows=9)
        check(name, arrays, options | {"sample_weight": np.array(weights)})


@pytest.mark.usefixtures("local")
@pytest.mark.parametrize("name", sorted(set(METRICS) - GATHERED - {"max_error"}))
def test_weights_gather_no_more_than_their_absence(name, gathered):
    for seed in range(4):
        arrays, options = call(name, seed, rows=30)
        if not isinstance(arrays[0], np.ndarray):
            continue  # A sparse matrix is not on Dask, so without weights nothing would be.
        counts = []
        for weights in None, np.arange(1.0, 31):
            gathered.clear()
            check(name, arrays, options | {"sample_weight": weights})
            counts.append(len(gathered))
        assert counts[1] <= counts[0]


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("name", METRICS)
def test_on_a_cluster(name):
    check(name, *call(name, 100, rows=40))


@pytest.mark.usefixtures("local")
@pytest.mark.parametrize(
    ("name", "truth", "predicted", "options"),
    [
        ("roc_auc_score", "y", "p", {}),
        ("roc_auc_score", "animal", ["cat", "dog", "eel"], {"multi_class": "ovr", "average": None}),
        ("average_precision_score", "animal", ["cat", "dog", "eel"], {"average": "micro"}),
        ("d2_log_loss_score", "animal", ["cat", "dog", "eel"], {}),
        ("d2_brier_score", "y", "p", {}),
        ("classification_report", "animal", "guess", {}),
        ("f1_score", ["y", "odd"], ["odd", "y"], {"average": "macro"}),
        ("r2_score", ["amount", "p"], ["estimate", "w"], {"multioutput": "raw_values"}),
        ("mean_squared_error", ["amount", "p"], ["estimate", "w"], {"multioutput": "raw_values"}),
    ],
)
def test_frames_are_not_gathered(gathered, name, truth, predicted, options):
    frame = table().sort_values(["animal", "y"]).eval("odd = shop % 2")
    lazy = cut(frame, 0, 50, 400)
    got = METRICS[name](lazy[truth], lazy[predicted], **options)
    want = METRICS[name](frame[truth], frame[predicted], **options)
    assert_same(got, want, 0 if (name, truth) == ("roc_auc_score", "y") else 1e-12)
    assert not gathered


@pytest.mark.usefixtures("local")
def test_what_only_all_rows_can_tell():
    y = np.array([0, 1, 1, 0, 1])
    check("top_k_accuracy_score", [y, np.array([0.2, 0.3, 0.4, -1, 2])], {"k": 1})
    check("confusion_matrix", [y + 2, y + 5], {"labels": [1, 5]})
    check("confusion_matrix", [y, y], {"sample_weight": np.full(5, 2**53 + 1)})
    check("f1_score", [np.c_[y, y] + 1, np.c_[y, 1 - y] + 1], {"average": "macro"})
    for scale in 1e-200, 1e200:
        want = quickscore.root_mean_squared_error(y * scale, y * 0.0)
        got = quickscore.root_mean_squared_error(spread(y * scale), y * 0.0)
        assert got == pytest.approx(want, abs=0)
        check("r2_score", [y * scale, y[::-1] * scale], {})


@pytest.mark.usefixtures("anywhere")
def test_warnings_and_errors_reach_the_caller():
    y, proba = np.array([0, 1, 2, 0, 1]), np.full((5, 3), 1 / 3)
    proba[4] = 0.5
    with pytest.warns(UserWarning, match="row 1 of partition 3 add up to 1.5") as caught:
        quickscore.log_loss(spread(y), spread(proba))
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.raises(ValueError, match="y_true has 2 at row 1 of partition 2: that is a third"):
        quickscore.roc_auc_score(spread(y), spread(proba[:, 0]))
    with pytest.raises(ValueError, match=r"y_score has NaN at row 0 of partition 2: .* number$"):
        quickscore.roc_auc_score(spread(y % 2), spread(np.array([0, np.nan, 0, np.nan, 0])))
    with pytest.raises(ValueError, match="y_true is empty"):
        quickscore.f1_score(da.zeros(0), da.zeros(0))


def test_multilabel_data_needs_an_average():
    flags = da.from_array(np.eye(4, dtype=int), (2, 4))
    with pytest.raises(ValueError, match="is multilabel"):
        quickscore.f1_score(flags, flags)
