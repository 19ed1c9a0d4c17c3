"""Every function, beside scikit-learn."""

from functools import partial

import numpy as np
import quickscore
import sklearn.metrics
from cases import OURS, Case, drop_in
from inputs import (
    amounts,
    class_labels,
    class_scores,
    grid,
    labels,
    scores,
    weighted,
    with_each,
    with_predictions,
)


def curve(rng, size):
    return np.sort(rng.random(size)), rng.random(size)


FUNCTIONS = {
    labels: """
        accuracy_score balanced_accuracy_score class_likelihood_ratios classification_report
        cohen_kappa_score confusion_matrix f1_score fbeta_score hamming_loss jaccard_score
        matthews_corrcoef multilabel_confusion_matrix precision_recall_fscore_support
        precision_score recall_score zero_one_loss""",
    scores: """
        average_precision_score brier_score_loss confusion_matrix_at_thresholds d2_brier_score
        d2_log_loss_score det_curve hinge_loss log_loss precision_recall_curve roc_auc_score
        roc_curve""",
    curve: "auc",
    class_scores: "top_k_accuracy_score",
    grid: """
        coverage_error dcg_score label_ranking_average_precision_score label_ranking_loss
        ndcg_score""",
    amounts: """
        d2_absolute_error_score d2_pinball_score d2_tweedie_score explained_variance_score
        max_error mean_absolute_error mean_absolute_percentage_error mean_gamma_deviance
        mean_pinball_loss mean_poisson_deviance mean_squared_error mean_squared_log_error
        mean_tweedie_deviance median_absolute_error r2_score root_mean_squared_error
        root_mean_squared_log_error""",
}
OPTIONS = {
    "fbeta_score": {"beta": 2},
    "precision_recall_fscore_support": {"average": None},
    "d2_tweedie_score": {"power": 1.5},
    "mean_tweedie_deviance": {"power": 1.5},
}


def accuracy_at_thresholds(library):
    return partial(library.metric_at_thresholds, metric_func=library.accuracy_score)


def four_outputs(values):
    return values[: len(values) // 4 * 4].reshape(-1, 4)


SIZES = [10**3, 10**6]
CASES = [
    *(
        drop_in(function, "", inputs, **OPTIONS.get(function, {}))
        for inputs, functions in FUNCTIONS.items()
        for function in functions.split()
    ),
    Case(
        "metric_at_thresholds",
        "",
        # Few thresholds, because scikit-learn takes a pass for each.
        with_predictions(scores, lambda score: score.round(1)),
        {
            OURS: accuracy_at_thresholds(quickscore),
            "scikit-learn": accuracy_at_thresholds(sklearn.metrics),
        },
    ),
    drop_in("f1_score", "macro", class_labels, average="macro"),
    drop_in("f1_score", "multilabel", with_predictions(grid, lambda s: s > 0.5), average="micro"),
    drop_in("f1_score", "weighted", weighted(labels)),
    drop_in("f1_score", "text", with_each(labels, np.array(["no", "yes"]).take), pos_label="yes"),
    drop_in("roc_auc_score", "one-vs-rest", class_scores, multi_class="ovr"),
    drop_in("roc_auc_score", "one-vs-one", class_scores, multi_class="ovo"),
    drop_in("roc_auc_score", "max_fpr", scores, max_fpr=0.1),
    drop_in("log_loss", "multiclass", class_scores),
    drop_in("r2_score", "multioutput", with_each(amounts, four_outputs)),
    drop_in("median_absolute_error", "weighted", weighted(amounts)),
]


def test_function(measure, arguments):
    measure(*arguments)


def test_no_function_is_left_out():
    timed = {getattr(case.sides[OURS], "func", case.sides[OURS]).__name__ for case in CASES}
    assert timed == set(quickscore.__all__) & set(sklearn.metrics.__all__) - {"get_scorer"}
