"""The default reports of `evaluate`, beside scikit-learn's functions for the same figures."""

import quickscore
import sklearn.metrics as sk
from cases import OURS, Case
from inputs import amounts, scores


def report(y, score):
    found = quickscore.evaluate(y_true=y, y_score=score)
    return tuple(
        found[name]
        for name in ("accuracy", "f1", "mcc", "roc_auc", "average_precision", "log_loss", "brier")
    )


def report_by_sklearn(y, score):
    of_labels = (
        metric(y, score > 0.5) for metric in (sk.accuracy_score, sk.f1_score, sk.matthews_corrcoef)
    )
    of_scores = sk.roc_auc_score, sk.average_precision_score, sk.log_loss, sk.brier_score_loss
    return *of_labels, *(metric(y, score) for metric in of_scores)


def errors(y, predicted):
    found = quickscore.evaluate(y_true=y, y_pred=predicted)
    return tuple(found[name] for name in ("rmse", "mae", "mape", "r2", "max_error"))


def errors_by_sklearn(y, predicted):
    metrics = (
        sk.root_mean_squared_error,
        sk.mean_absolute_error,
        sk.mean_absolute_percentage_error,
        sk.r2_score,
        sk.max_error,
    )
    return tuple(metric(y, predicted) for metric in metrics)


SIZES = [10**3, 10**5, 10**7]
CASES = [
    Case("report", "binary", scores, {OURS: report, "scikit-learn": report_by_sklearn}),
    Case("report", "regression", amounts, {OURS: errors, "scikit-learn": errors_by_sklearn}),
]


def test_reports(measure, arguments):
    measure(*arguments)
