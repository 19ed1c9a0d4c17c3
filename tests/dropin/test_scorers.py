"""Named scorers give scikit-learn's figures with quickscore's functions."""

import pickle

import numpy as np
import pytest
import quickscore as qs
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
NOISY = X + RNG.normal(size=X.shape)
CLUSTERING = ("mutual_info", "rand", "completeness", "homogeneity", "fowlkes", "v_measure")
# Some versions keep max_error as an old spelling of neg_max_error.
NAMES = [name for name in metrics.get_scorer_names() if name != "max_error"]


def problem(name):
    function = metrics.get_scorer(name)._score_func
    if function.__module__.endswith("_regression"):
        return LinearRegression(), NOISY[:, 0] + 20
    if name.endswith("_samples"):
        # Every row has a label, in truth and in prediction.
        return KNeighborsClassifier(), np.column_stack([NOISY > 0, np.ones(len(X), bool)])
    if name.endswith(("_macro", "_micro", "_weighted", "_ovo", "_ovr", "top_k_accuracy")):
        return LogisticRegression(solver="newton-cg"), NOISY.argmax(axis=1)
    return LogisticRegression(solver="newton-cg"), (NOISY[:, 0] > 0).astype(int)


@pytest.mark.parametrize("name", NAMES)
def test_each_name_scores_as_in_sklearn(name):
    model, y = problem(name)
    model.fit(X, y)
    ours, theirs = pickle.loads(pickle.dumps(qs.get_scorer(name))), metrics.get_scorer(name)
    home = "sklearn" if any(word in name for word in CLUSTERING) else "quickscore"
    assert ours._score_func.__module__.startswith(home)
    assert theirs._score_func.__module__.startswith("sklearn")
    assert ours(model, X, y) == pytest.approx(theirs(model, X, y), rel=1e-12)


def test_a_search_in_two_processes():
    model, y = problem("roc_auc")
    ours, theirs = (
        GridSearchCV(model, {"fit_intercept": [False, True]}, scoring=scoring, n_jobs=jobs)
        .fit(X, y)
        .cv_results_
        for scoring, jobs in [(qs.get_scorer("roc_auc"), 2), ("roc_auc", 1)]
    )
    assert ours["mean_test_score"] == pytest.approx(theirs["mean_test_score"], rel=1e-12)


def test_a_scorer_of_the_user_is_left_alone():
    scorer = metrics.make_scorer(metrics.f1_score)
    assert qs.get_scorer(scorer) is scorer
    assert scorer._score_func is metrics.f1_score
    assert qs.get_scorer(None) is None


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="roc_uac"):
        qs.get_scorer("roc_uac")


@pytest.mark.parametrize("name", ["positive_likelihood_ratio", "negative_likelihood_ratio"])
def test_pickled_scorers_find_the_likelihood_ratios(name):
    function = pickle.loads(f"cquickscore._api.scorers\n{name}\n.".encode())
    assert function([0, 0, 1, 1], [0, 1, 0, 1]) == 1
