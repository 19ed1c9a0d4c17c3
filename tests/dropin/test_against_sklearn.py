"""Values, return types, errors and warnings equal scikit-learn's on generated calls."""

import inspect
import re

import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

from .calls import METRICS, call
from .outcomes import ERRORS, assert_same, outcome

SEEDS = 80
UNSET = "average", "warn"


def has_one_true_class(arrays, options):
    truth, weights = arrays[0], options.get("sample_weight")
    counted = truth if weights is None else truth[weights != 0]
    return len(counted) > 0 and bool((counted == counted[0]).all())


def never_right(arrays, _):
    return arrays[0].ndim == 1 and not (arrays[0] == arrays[1]).any()


def has_an_empty_matrix(arrays, _):
    return arrays[0].ndim == 2 and any(side.sum() == 0 for side in arrays)


# Calls for which docs/differences.md gives another answer. test_differences.py pins those answers.
DIFFERS = {
    "balanced_accuracy_score": lambda a, o: o.get("adjusted") and has_one_true_class(a, o),
    "classification_report": lambda a, o: never_right(a, o) or has_an_empty_matrix(a, o),
    "d2_brier_score": has_one_true_class,
    "d2_log_loss_score": has_one_true_class,
    "d2_tweedie_score": has_one_true_class,
    "det_curve": lambda a, o: has_one_true_class(a, o) or o.get("pos_label", 1) not in list(a[0]),
    "hinge_loss": lambda a, _: len(set(a[0])) == 1,
    "multilabel_confusion_matrix": never_right,
    "precision_recall_fscore_support": never_right,
}


def same_dtype(name, arrays, weights):
    """Elsewhere scikit-learn takes the predictions' float type. test_differences.py pins ours."""
    dtypes = {own.dtype for own in (*arrays, weights) if own is not None}
    is_mixed = len(dtypes) > 1 and "multioutput" in inspect.signature(METRICS[name]).parameters
    return np.dtype("f4") not in dtypes or not (
        is_mixed or name == "confusion_matrix_at_thresholds"
    )


def without_last_digits(report):
    """Weighted support is printed in full, and so shows the order of additions."""
    return re.sub(r" +(\d+\.\d+)$", lambda found: f" {float(found[1]):.9f}", report, flags=re.M)


@pytest.mark.parametrize("name", METRICS)
def test_same_outcome(name):
    values_compared = 0
    for seed in range(SEEDS):
        arrays, options = call(name, seed)
        if name in DIFFERS and DIFFERS[name](arrays, options):
            continue
        got = outcome(METRICS[name], arrays, options)
        want = outcome(getattr(sklearn_metrics, name), arrays, options)
        context = seed, arrays, options, got, want
        if isinstance(want.error, NotImplementedError):  # The call may be wrong in other ways too.
            assert got.error is not None, context
            continue
        if want.error is not None:
            assert all(isinstance(got.error, e) for e in ERRORS if isinstance(want.error, e)), (
                context
            )
            continue
        assert got.error is None, context

        weights = options.get("sample_weight")
        warned = want.warnings - {"RuntimeWarning"}
        if weights is not None and not weights.all() and arrays[0].ndim == 2:
            assert got.warnings <= warned, context  # A row of no weight is not undefined to us.
        else:
            assert got.warnings == warned, context
        if isinstance(want.value, str) and weights is not None and weights.dtype.kind == "f":
            assert without_last_digits(got.value) == without_last_digits(want.value), context
        else:
            narrow = any(array.dtype in (np.float32, np.int16) for array in arrays)
            assert_same(
                got.value, want.value, 1e-4 if narrow else 1e-10, same_dtype(name, arrays, weights)
            )
        values_compared += 1
    assert values_compared >= SEEDS // 3


@pytest.mark.parametrize("form", [np.asarray, lambda ids: np.char.add("id", ids.astype(str))])
def test_a_few_listed_classes_among_thousands(form):
    rng = np.random.default_rng(0)
    pair = [form(rng.choice([*[7, 8, 9] * 1000, *range(3000)], 9000)) for _ in range(2)]
    options = {"labels": form(np.array([9, -1, 0, 7])), "sample_weight": rng.random(9000)}
    for name in "confusion_matrix", "cohen_kappa_score":
        want = getattr(sklearn_metrics, name)(*pair, **options)
        assert_same(METRICS[name](*pair, **options), want)


def test_every_function_is_covered():
    homes = [f"sklearn.metrics._{home}" for home in ("classification", "ranking", "regression")]
    theirs = {
        name
        for name in sklearn_metrics.__all__
        if getattr(getattr(sklearn_metrics, name), "__module__", None) in homes
    }
    assert set(METRICS) == theirs
    assert len(METRICS) == 52


@pytest.mark.parametrize("name", METRICS)
def test_same_signature(name):
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        # scikit-learn's default of "warn" for `average` is None, with a warning that it may change.
        return [
            (own.name, own.kind, repr(None if (own.name, own.default) == UNSET else own.default))
            for own in found
        ]

    assert parameters(METRICS[name]) == parameters(getattr(sklearn_metrics, name))
