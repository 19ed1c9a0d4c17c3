"""Fast, exact metrics for model predictions."""

import importlib
import sys
from typing import TYPE_CHECKING

from ._core import __version__
from ._errors import InvalidParameterError, UndefinedMetricWarning
from ._metrics.areas import average_precision_score, roc_auc_score
from ._metrics.confusion import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    cohen_kappa_score,
    confusion_matrix,
    hamming_loss,
    matthews_corrcoef,
    multilabel_confusion_matrix,
    zero_one_loss,
)
from ._metrics.curves import (
    auc,
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from ._metrics.errors import (
    max_error,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_gamma_deviance,
    mean_pinball_loss,
    mean_poisson_deviance,
    mean_squared_error,
    mean_squared_log_error,
    mean_tweedie_deviance,
    median_absolute_error,
    root_mean_squared_error,
    root_mean_squared_log_error,
)
from ._metrics.fit import (
    d2_absolute_error_score,
    d2_pinball_score,
    d2_tweedie_score,
    explained_variance_score,
    r2_score,
)
from ._metrics.precision_recall import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from ._metrics.probability import (
    brier_score_loss,
    d2_brier_score,
    d2_log_loss_score,
    hinge_loss,
    log_loss,
)
from ._metrics.row_ranking import (
    coverage_error,
    dcg_score,
    label_ranking_average_precision_score,
    label_ranking_loss,
    ndcg_score,
    top_k_accuracy_score,
)
from ._metrics.text_report import classification_report
from ._metrics.thresholds import metric_at_thresholds

if TYPE_CHECKING:
    from ._batch.evaluate import evaluate
    from ._batch.evaluator import Evaluator
    from ._report.report import Report

# Loaded on first use, so that a program that needs only the metric functions starts sooner.
_LAZY = {"evaluate": "_batch.evaluate", "Evaluator": "_batch.evaluator", "Report": "_report.report"}

__all__ = [
    "Evaluator",
    "InvalidParameterError",
    "Report",
    "UndefinedMetricWarning",
    "__version__",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "coverage_error",
    "d2_absolute_error_score",
    "d2_brier_score",
    "d2_log_loss_score",
    "d2_pinball_score",
    "d2_tweedie_score",
    "dcg_score",
    "det_curve",
    "evaluate",
    "explained_variance_score",
    "f1_score",
    "fbeta_score",
    "hamming_loss",
    "hinge_loss",
    "jaccard_score",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "log_loss",
    "matthews_corrcoef",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_gamma_deviance",
    "mean_pinball_loss",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_tweedie_deviance",
    "median_absolute_error",
    "metric_at_thresholds",
    "multilabel_confusion_matrix",
    "ndcg_score",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "top_k_accuracy_score",
    "zero_one_loss",
]

if not TYPE_CHECKING:  # which would otherwise accept any name

    def __getattr__(name: str) -> object:
        if name in _LAZY:
            found = globals()[name] = getattr(
                importlib.import_module(f".{_LAZY[name]}", __name__), name
            )
            return found

        from ._metrics.elsewhere import NOT_COVERED

        if name not in NOT_COVERED:
            raise AttributeError(f"module 'quickscore' has no attribute {name!r}")
        message = f"quickscore does not cover {name}: import it from sklearn.metrics"
        # An import statement would replace an AttributeError's message with its own.
        importing = sys._getframe(1).f_code.co_name == "_handle_fromlist"
        raise (ImportError if importing else AttributeError)(message)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
