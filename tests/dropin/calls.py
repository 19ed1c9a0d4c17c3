"""Seeded calls of every metric, with varied dtypes, options, ties and weights."""

import math
import zlib
from functools import partial

import numpy as np
import quickscore
from scipy import sparse

METRICS = {
    name: function
    for name in quickscore.__all__
    if getattr(function := getattr(quickscore, name), "__module__", "").startswith(
        "quickscore._metrics"
    )
}
AVERAGES = ["micro", "macro", "weighted", None]
NAMES = [
    np.arange(8),
    np.arange(8, dtype=np.uint8),
    np.arange(8, dtype=np.float32),
    np.arange(1, 9, dtype=np.int16),
    np.array([-1, 1, 2, 40, 41, 10**6, 10**12, 10**13]),
    np.array(["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "émeu"]),
    np.array(["", "A", "B", "a", "aa", "b", "long name", "z"], object),
]


class Draw:
    """The random parts of a call. Few rows make for many degenerate cases."""

    def __init__(self, name, seed, rows=None):
        self.rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
        self.rows = rows or self.pick(1, 2, 3, 5, 8, 13, 40, 40, 150, 150)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def options(self, **choices):
        """Each option is left at its default a third of the time."""
        return {name: self.pick(*of) for name, of in choices.items() if self.pick(0, 1, 1)}

    def weights(self):
        whole = self.rng.integers(0, 4, self.rows)
        whole[0] = 1
        return [whole, whole / 4, self.rng.uniform(0.1, 3, self.rows), None]

    def names(self, classes):
        flags = [np.array([False, True])] * (classes == 2)
        return self.pick(NAMES[0], *NAMES, *flags)[:classes]

    def labels(self, names):
        return self.rng.choice(names, self.rows)

    def indicators(self, width):
        marks = self.rng.random((self.rows, width)) < self.pick(0.2, 0.5, 0.8)
        return marks.astype(self.pick(bool, np.int8, np.int64, np.float64))

    def scores(self, *width):
        values = self.rng.normal(size=(self.rows, *width))
        return self.pick(
            values,
            values.round(1),
            values.astype(np.float32),
            (values * 2).astype(np.int32),
            1 / (1 + np.exp(-values)),
        )

    def probabilities(self, width):
        shape = self.rows, width
        shares = self.pick(self.rng.random(shape), self.rng.integers(0, 3, shape) * 1.0)
        shares[shares.sum(1) == 0] = 1
        return shares / shares.sum(1, keepdims=True)


def label_pair(draw, classes=(2, 2, 3, 6), multilabel=False, listed=False, **choices):
    options = draw.options(sample_weight=draw.weights(), **choices)
    if multilabel and draw.pick(0, 0, 1):
        width = draw.pick(2, 3, 7)
        names = np.arange(width)
        forms = np.asarray, np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix
        pair = [draw.pick(*forms)(draw.indicators(width)) for _ in range(2)]
    else:
        names = draw.names(draw.pick(*classes))
        pair = [draw.labels(names), draw.labels(names)]
    if listed and draw.pick(0, 0, 1):
        options["labels"] = draw.rng.permutation(names)[: draw.pick(1, 2, 2, 8)].tolist()
    return pair, options, names


def counted(draw, **how):
    return label_pair(draw, **how)[:2]


def ratio(draw, undefined=("warn", 0, 1, math.nan), **choices):
    pair, options, names = label_pair(
        draw, multilabel=True, listed=True, zero_division=undefined, **choices
    )
    if pair[0].ndim == 2:
        options["average"] = draw.pick(*AVERAGES, "samples")
    elif len(names) == 2 and draw.pick(0, 1):
        options |= {"average": "binary", "pos_label": draw.pick(*names.tolist())}
    else:
        options["average"] = draw.pick(*AVERAGES, *AVERAGES, "binary")
    return pair, options


def f_beta(draw):
    pair, options = ratio(draw)
    return pair, options | {"beta": draw.pick(0, 0.5, 1, 2, math.inf)}


def curve(draw, **choices):
    names = draw.names(draw.pick(2, 2, 2, 3))
    options = draw.options(sample_weight=draw.weights(), **choices)
    if draw.pick(0, 1, 1, 1):
        options["pos_label"] = draw.pick(*names.tolist())
    return [draw.labels(names), draw.scores()], options


def area(draw, is_roc):
    options = draw.options(sample_weight=draw.weights(), average=AVERAGES)
    kind, width = draw.pick("binary", "multiclass", "multilabel"), draw.pick(3, 4)
    names = draw.names(width if kind == "multiclass" else 2)
    if is_roc and kind != "multiclass":
        options |= draw.options(max_fpr=[None, 0.1, 0.5, 1])
    if kind == "multilabel":
        options |= draw.options(average=[*AVERAGES, "samples"] if draw.rows < 50 else AVERAGES)
        return [draw.indicators(width), draw.scores(width)], options
    if kind == "binary":
        positive = {} if is_roc else {"pos_label": draw.pick(*names.tolist())}
        return [draw.labels(names), draw.scores()], options | positive
    if is_roc:
        options |= {"multi_class": draw.pick("ovr", "ovo")} | draw.options(labels=[names.tolist()])
    return [draw.labels(names), draw.probabilities(width)], options


def by_class(draw, probabilities=True, positive=False, **choices):
    width = draw.pick(2, 2, 3, 5)
    names = draw.names(width)
    options = draw.options(sample_weight=draw.weights(), labels=[names.tolist()], **choices)
    scores = draw.probabilities(width) if probabilities else draw.scores(width)
    if probabilities:
        scores = scores.astype(draw.pick(np.float64, np.float64, np.float32))
        if draw.pick(0, 0, 0, 0, 1):
            options.pop("labels", None)
            return [np.eye(width)[draw.labels(np.arange(width))], scores], options
    if width == 2 and (not probabilities or draw.pick(0, 1)):
        scores = scores[:, 1]
        options |= draw.options(pos_label=names.tolist()) if positive else {}
    return [draw.labels(names), scores], options


def ranked_labels(draw, forms=(sparse.csr_array,)):
    width = draw.pick(2, 3, 9)
    truth = draw.pick(np.asarray, *forms)(draw.indicators(width))
    return [truth, draw.scores(width)], draw.options(sample_weight=draw.weights())


def ranked_documents(draw, **choices):
    width = draw.pick(2, 3, 9)
    options = draw.options(
        sample_weight=draw.weights(), k=[None, 1, 2, 20], ignore_ties=FLAG, **choices
    )
    relevance = draw.rng.integers(0, 4, (draw.rows, width)) * draw.pick(1, 0.3)
    untied = draw.rng.random(relevance.shape)
    return [relevance, untied if options.get("ignore_ties") else draw.scores(width)], options


def regression(draw, outputs=(), weighted=True, low=-20, **choices):
    width = draw.pick((), (), (1,), *[(2,), (5,)] * bool(outputs))
    if outputs:
        by_weight = [draw.rng.uniform(0.1, 1, width)] * (width > (1,))
        choices["multioutput"] = [*outputs, *by_weight]
    if weighted:
        choices["sample_weight"] = draw.weights()
    dtype = draw.pick(np.float64, np.float64, np.float32, np.int64, np.int16)
    truth, predicted = draw.rng.uniform(low, 20, (2, draw.rows, *width))
    return [truth.astype(dtype), predicted.astype(draw.pick(dtype, float))], draw.options(**choices)


def points(draw):
    x = np.sort(draw.scores().astype(float))[:: draw.pick(1, -1)]
    return [x, draw.scores().astype(float)], {}


def share_agreeing(y_true, y_pred, sample_weight=None):
    return np.average(y_true == y_pred, weights=sample_weight)


def swept(draw):
    truth, scores = draw.labels(np.arange(2)), draw.scores().round(1)
    return [truth, scores], draw.options(sample_weight=draw.weights()) | {
        "metric_func": share_agreeing
    }


FLAG = [False, True]
OUTPUTS = ["raw_values", "uniform_average"]
POWERS = [-1, 0, 1, 1.5, 2, 3]
ALPHAS = [0, 0.1, 0.5, 0.75, 1]
errors = partial(regression, outputs=OUTPUTS)
fit = partial(regression, outputs=[*OUTPUTS, "variance_weighted"], force_finite=FLAG)

CALLS = {
    "accuracy_score": partial(counted, multilabel=True, normalize=FLAG),
    "auc": points,
    "average_precision_score": partial(area, is_roc=False),
    "balanced_accuracy_score": partial(counted, adjusted=FLAG),
    "brier_score_loss": partial(by_class, positive=True, scale_by_half=[*FLAG, "auto"]),
    "class_likelihood_ratios": partial(
        counted, classes=[2], listed=True, replace_undefined_by=[np.nan]
    ),
    "classification_report": partial(
        counted,
        multilabel=True,
        listed=True,
        digits=[1, 4],
        output_dict=FLAG,
        zero_division=["warn", 0, 1, math.nan],
    ),
    "cohen_kappa_score": partial(
        counted, listed=True, weights=["linear", "quadratic"], replace_undefined_by=[0.0, math.nan]
    ),
    "confusion_matrix": partial(counted, listed=True, normalize=[None, "true", "pred", "all"]),
    "confusion_matrix_at_thresholds": curve,
    "coverage_error": partial(ranked_labels, forms=()),
    "d2_absolute_error_score": errors,
    "d2_brier_score": partial(by_class, positive=True),
    "d2_log_loss_score": by_class,
    "d2_pinball_score": partial(errors, alpha=ALPHAS),
    "d2_tweedie_score": partial(regression, low=1, power=POWERS),
    "dcg_score": partial(ranked_documents, log_base=[2, 10, math.e]),
    "det_curve": partial(curve, drop_intermediate=FLAG),
    "explained_variance_score": fit,
    "f1_score": ratio,
    "fbeta_score": f_beta,
    "hamming_loss": partial(counted, multilabel=True),
    "hinge_loss": partial(by_class, probabilities=False),
    "jaccard_score": partial(ratio, undefined=["warn", 0, 1]),
    "label_ranking_average_precision_score": ranked_labels,
    "label_ranking_loss": ranked_labels,
    "log_loss": partial(by_class, normalize=FLAG),
    "matthews_corrcoef": counted,
    "max_error": partial(regression, weighted=False),
    "mean_absolute_error": errors,
    "mean_absolute_percentage_error": errors,
    "mean_gamma_deviance": partial(regression, low=1),
    "mean_pinball_loss": partial(errors, alpha=ALPHAS),
    "mean_poisson_deviance": partial(regression, low=0.9),
    "mean_squared_error": errors,
    "mean_squared_log_error": partial(errors, low=-0.99),
    "mean_tweedie_deviance": partial(regression, low=0.9, power=POWERS),
    "median_absolute_error": errors,
    "metric_at_thresholds": swept,
    "multilabel_confusion_matrix": partial(counted, multilabel=True, listed=True, samplewise=FLAG),
    "ndcg_score": ranked_documents,
    "precision_recall_curve": partial(curve, drop_intermediate=FLAG),
    "precision_recall_fscore_support": partial(
        ratio, beta=[0, 0.5, 2, math.inf], warn_for=[(), ("recall",), ("f-score",)]
    ),
    "precision_score": ratio,
    "r2_score": fit,
    "recall_score": ratio,
    "roc_auc_score": partial(area, is_roc=True),
    "roc_curve": partial(curve, drop_intermediate=FLAG),
    "root_mean_squared_error": errors,
    "root_mean_squared_log_error": partial(errors, low=-0.99),
    "top_k_accuracy_score": partial(by_class, probabilities=False, k=[1, 2, 3], normalize=FLAG),
    "zero_one_loss": partial(counted, multilabel=True, normalize=FLAG),
}


def call(name, seed, rows=None):
    """The two arrays and the options of one call."""
    return CALLS[name](Draw(name, seed, rows))
