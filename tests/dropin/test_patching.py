"""Patching reaches unedited code, and can be undone."""

import sys
import types

import numpy as np
import pytest
import quickscore as qs
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
Y = (X[:, 0] + RNG.normal(size=len(X)) > 0).astype(int)
MODEL = LogisticRegression(solver="newton-cg")


@pytest.fixture(autouse=True)
def _unpatched_afterwards():
    yield
    qs.unpatch_sklearn()


def functions_in_use():
    scorers = metrics._scorer._SCORERS
    return dict(vars(metrics)), {
        name: getattr(scorer, "_score_func", None) for name, scorer in scorers.items()
    }


def test_a_search_in_two_processes_uses_our_function():
    def search(jobs):
        return GridSearchCV(
            MODEL, {"fit_intercept": [False, True]}, scoring="roc_auc", n_jobs=jobs
        ).fit(X, Y)

    expected = search(1).cv_results_["mean_test_score"]
    qs.patch_sklearn()
    found = search(2)
    assert found.scorer_._score_func is qs.roc_auc_score
    assert found.cv_results_["mean_test_score"] == pytest.approx(expected, rel=1e-12)


def test_estimators_that_use_metrics_give_the_same_figures():
    def figures():
        tuned = TunedThresholdClassifierCV(MODEL, scoring="f1", thresholds=10).fit(X, Y)
        return tuned.best_threshold_, tuned.best_score_, tuned.score(X, Y)

    expected = figures()
    qs.patch_sklearn()
    assert figures() == pytest.approx(expected, rel=1e-12)


def test_patching_twice_is_undone_once():
    before = functions_in_use()
    qs.patch_sklearn()
    qs.patch_sklearn()
    assert metrics.f1_score is qs.f1_score
    qs.unpatch_sklearn()
    assert functions_in_use() == before


def test_a_module_that_was_imported_meanwhile_is_unpatched_too(monkeypatch):
    qs.patch_sklearn()
    module = types.ModuleType("sklearn.late")
    module.score = metrics.r2_score
    monkeypatch.setitem(sys.modules, module.__name__, module)
    qs.unpatch_sklearn()
    assert module.score is metrics.r2_score is not qs.r2_score


def test_a_function_in_place_of_a_scorer_is_explained():
    with pytest.raises(ValueError, match=r"given a model.*make_scorer\(f1_score\)"):
        GridSearchCV(
            MODEL, {"fit_intercept": [True]}, scoring=qs.f1_score, error_score="raise"
        ).fit(X, Y)


def test_a_function_with_another_parameter_stays(monkeypatch):
    def older(y_true, y_pred, *, squared=True): ...

    monkeypatch.setattr(metrics, "mean_squared_error", older)
    qs.patch_sklearn()
    assert metrics.mean_squared_error is older
    assert metrics.mean_absolute_error is qs.mean_absolute_error


def test_unknown_internals_change_nothing(monkeypatch):
    monkeypatch.setitem(metrics._scorer._SCORERS, "top_k_accuracy", object())
    before = functions_in_use()
    with pytest.raises(RuntimeError, match="nothing was patched"):
        qs.patch_sklearn()
    assert functions_in_use() == before
