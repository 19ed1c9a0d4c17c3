"""scikit-learn's named scorers, computed by quickscore's functions."""

from typing import Any

from .. import _metrics


def get_scorer(scoring: Any) -> Any:
    """The scorer that scikit-learn knows by this name, for `scoring=` in its model selection.

    It calls quickscore's function where there is one. Anything but a name is returned as it is.

    >>> get_scorer("neg_log_loss")
    make_scorer(log_loss, greater_is_better=False, response_method='predict_proba')
    """
    from sklearn import metrics

    scorer = metrics.get_scorer(scoring)
    if isinstance(scoring, str):
        # A name yields a copy, so scikit-learn's own scorer stays as it is.
        scorer._score_func = FUNCTIONS.get(scorer._score_func.__name__, scorer._score_func)
    return scorer


# Pickled scorers hold these two by their module and name.
def positive_likelihood_ratio(y_true: Any, y_pred: Any) -> float:
    return _metrics.class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[0]


def negative_likelihood_ratio(y_true: Any, y_pred: Any) -> float:
    return _metrics.class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[1]


FUNCTIONS = {name: getattr(_metrics, name) for name in _metrics.__all__} | {
    ratio.__name__: ratio for ratio in (positive_likelihood_ratio, negative_likelihood_ratio)
}
