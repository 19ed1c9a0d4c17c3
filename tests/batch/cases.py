"""Seeded tables, and the value of every metric according to the drop-in functions."""

import itertools
import math
import subprocess
import sys
import textwrap
import warnings
from functools import partial

import numpy as np
import pytest
import quickscore as qs
from quickscore import _core
from quickscore._meaning.metrics import metric

AVERAGES = ("macro", "micro", "weighted")
CLASSES = [0, 1, 2]


def binary(rows, seed=0, groups=5):
    """Some scores are tied, and some weights are zero."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    p = 0.25 * y + 0.75 * random.random(rows)
    return {
        "y": y,
        "p": np.where(random.random(rows) < 0.3, p.round(1), p),
        "w": random.random(rows) * (random.random(rows) < 0.9),
        "g": random.integers(groups, size=rows),
    }


def counted(rows, seed=0, groups=5):
    """With a count and a date for each row."""
    table, counts = binary(rows, seed, groups), np.random.default_rng(seed).integers(4, size=rows)
    return table | {"n": counts, "day": np.array([f"2026-0{own + 1}-15" for own in table["g"]])}


def multiclass(rows, seed=0, groups=5):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=rows)
    p = random.integers(1, 50, (rows, 3)) + 20.0 * np.eye(3)[y]
    p /= p.sum(1, keepdims=True)
    scores = {f"p{label}": p[:, label].copy() for label in CLASSES}
    return binary(rows, seed + 1, groups) | {"y": y, "p": p, "guess": p.argmax(1)} | scores


def regression(rows, seed=0, groups=5, centre=1e9):
    random = np.random.default_rng(seed)
    y = centre + random.normal(size=rows)
    return binary(rows, seed + 1, groups) | {"y": y, "guess": y + random.normal(0, 0.5, rows)}


def multilabel(rows, seed=0, groups=5):
    """Some rows have no label, and some have all three."""
    random = np.random.default_rng(seed)
    y = (random.random((rows, 3)) < [0.2, 0.5, 0.7]).astype(int)
    p = (0.25 * y + 0.75 * random.random((rows, 3))).round(2).clip(0.01, 0.99)
    return binary(rows, seed + 1, groups) | by_column(y=y, p=p)


def outputs(rows, seed=0, groups=5):
    random = np.random.default_rng(seed)
    y = random.uniform(5, 9, (rows, 3)) * [1, 10, 100]
    guess = y * random.uniform(0.8, 1.3, y.shape)
    return binary(rows, seed + 1, groups) | by_column(y=y, guess=guess)


def by_column(**matrices):
    return matrices | {
        f"{name}{at}": own[:, at].copy() for name, own in matrices.items() for at in CLASSES
    }


def part(table, rows):
    return {name: column[rows] for name, column in table.items()}


def parts(table, size):
    rows = len(next(iter(table.values())))
    return [part(table, slice(start, start + size)) for start in range(0, rows, size)]


def of_labels(function, **options):
    return lambda y, guess, p, w: function(y, guess, sample_weight=w, **options)


def of_scores(function, **options):
    return lambda y, guess, p, w: function(y, p, sample_weight=w, **options)


def of_each_class(function, average):
    def reference(y, guess, p, w):
        return function(np.eye(3)[y] if y.ndim == 1 else y, p, sample_weight=w, average=average)

    return reference


def cell(true, predicted, y, guess, p, w):
    return qs.confusion_matrix(y, guess, sample_weight=w)[true, predicted]


def rate(fraction, average, y, guess, p, w):
    (tn, fp), (fn, tp) = qs.multilabel_confusion_matrix(y, guess, sample_weight=w).transpose(
        1, 2, 0
    )
    part, whole = fraction(fp, fn, tn)
    return {
        "binary": part[1] / whole[1],
        "macro": (part / whole).mean(),
        "micro": part.sum() / whole.sum(),
        "weighted": np.average(part / whole, weights=tp + fn),
    }[average]


def mean_of(term):
    return lambda y, guess, p, w: np.average(term(y, guess, p), weights=w)


def one_against_one(y, guess, p, w):
    def area(own, other):
        rows = np.isin(y, (own, other))
        weights = None if w is None else w[rows]
        return qs.roc_auc_score(y[rows] == own, p[rows, own], sample_weight=weights)

    return np.mean([area(*pair) for pair in itertools.permutations(CLASSES, 2)])


def ratio(which, y, guess, p, w):
    return qs.class_likelihood_ratios(y, guess, sample_weight=w)[which]


def separation(y, guess, p, w):
    fpr, tpr, _ = qs.roc_curve(y, p, sample_weight=w, drop_intermediate=False)
    return np.abs(tpr - fpr).max()


def calibration_error(y, guess, p, w):
    w = np.ones(len(y)) if w is None else w
    if p.ndim == 2:
        y, p = y == p.argmax(1), p.max(1)
    bins = np.searchsorted(np.arange(1, 10) / 10, p)
    return np.abs(np.bincount(bins, w * (y - p))).sum() / w.sum()


def calibration_line(frees_slope, y, guess, p, w):
    """By plain Newton steps, which these mild scores allow."""
    w, p = np.ones(len(y)) if w is None else w, p.clip(2**-52, 1 - 2**-52)
    x = np.log(p / (1 - p))
    design, offset = (np.c_[np.ones(len(y)), x], 0) if frees_slope else (np.ones((len(y), 1)), x)
    line = np.zeros(design.shape[1])
    for _ in range(25):
        fitted = 1 / (1 + np.exp(-offset - design @ line))
        curvature = design.T @ (design * (w * fitted * (1 - fitted))[:, None])
        line += np.linalg.solve(curvature, design.T @ (w * (y - fitted)))
    return line[-1]


def largest_error(y, guess, p, w):
    counted = slice(None) if w is None else w > 0
    return qs.max_error(y[counted].ravel(), guess[counted].ravel())


def among_top_two(y, guess, p, w):
    return np.average((np.argsort(-p, 1, kind="stable")[:, :2] == y[:, None]).any(1), weights=w)


def of_each_column(reference, y, guess, p, w):
    sides = (own.T if own.ndim == 2 else [own] * 3 for own in (y, guess, p))
    return np.mean([reference(*columns, w) for columns in zip(*sides, strict=True)])


def of_each_row(fraction, y, guess, p, w):
    part, whole = fraction(*(own.sum(1) for own in (guess > y, guess < y, guess + y == 0)))
    return np.average(part / np.maximum(whole, 1), weights=w)


REFERENCES = {
    "tp": partial(cell, 1, 1),
    "fp": partial(cell, 0, 1),
    "fn": partial(cell, 1, 0),
    "tn": partial(cell, 0, 0),
    "accuracy": of_labels(qs.accuracy_score),
    "balanced_accuracy": of_labels(qs.balanced_accuracy_score),
    "mcc": of_labels(qs.matthews_corrcoef),
    "kappa": of_labels(qs.cohen_kappa_score),
    "roc_auc": of_scores(qs.roc_auc_score),
    "average_precision": of_scores(qs.average_precision_score),
    "gini": lambda y, guess, p, w: 2 * qs.roc_auc_score(y, p, sample_weight=w) - 1,
    "ks": separation,
    "log_loss": of_scores(qs.log_loss),
    "brier": of_scores(qs.brier_score_loss),
    "ece": calibration_error,
    "calibration_slope": partial(calibration_line, True),
    "calibration_intercept": partial(calibration_line, False),
    "accuracy@2": among_top_two,
    "top_k_accuracy_score@2": of_scores(qs.top_k_accuracy_score),
    "rmse": of_labels(qs.root_mean_squared_error),
    "mse": of_labels(qs.mean_squared_error),
    "mae": of_labels(qs.mean_absolute_error),
    "mape": of_labels(qs.mean_absolute_percentage_error),
    "r2": of_labels(qs.r2_score),
    "max_error": largest_error,
    "zero_one_loss": of_labels(qs.zero_one_loss),
    "lr_positive": partial(ratio, 0),
    "lr_negative": partial(ratio, 1),
    "positive_rate": mean_of(lambda y, guess, p: y),
    "mean_score": mean_of(lambda y, guess, p: p),
    "roc_auc_ovo": one_against_one,
    "bias": mean_of(lambda y, guess, p: guess - y),
    "smape": mean_of(lambda y, guess, p: 2 * abs(guess - y) / (abs(y) + abs(guess))),
    "wape": lambda y, guess, p, w: np.average(abs(guess - y), weights=w) / np.average(y, weights=w),
    "msle": of_labels(qs.mean_squared_log_error),
    "rmsle": of_labels(qs.root_mean_squared_log_error),
    "pinball@0.9": of_labels(qs.mean_pinball_loss, alpha=0.9),
    "d2_pinball_score@0.2": of_labels(qs.d2_pinball_score, alpha=0.2),
    "mean_tweedie_deviance@1.5": of_labels(qs.mean_tweedie_deviance, power=1.5),
    "d2_tweedie_score@1": of_labels(qs.d2_tweedie_score, power=1),
    "partial_auc@0.3": of_scores(qs.roc_auc_score, max_fpr=0.3),
}
for name in "average_precision_score", "d2_log_loss_score", "d2_brier_score", "hinge_loss":
    REFERENCES[name] = of_scores(getattr(qs, name))
for name in (
    "median_absolute_error",
    "mean_absolute_percentage_error",
    "mean_poisson_deviance",
    "mean_gamma_deviance",
    "explained_variance_score",
    "d2_absolute_error_score",
):
    REFERENCES[name] = of_labels(getattr(qs, name))
for average in ("binary", *AVERAGES):
    suffix = "" if average == "binary" else f"_{average}"
    REFERENCES |= {
        f"precision{suffix}": of_labels(qs.precision_score, average=average),
        f"recall{suffix}": of_labels(qs.recall_score, average=average),
        f"tpr{suffix}": of_labels(qs.recall_score, average=average),
        f"f1{suffix}": of_labels(qs.f1_score, average=average),
        f"fbeta{suffix}@2": of_labels(qs.fbeta_score, average=average, beta=2),
        f"iou{suffix}": of_labels(qs.jaccard_score, average=average),
        f"fpr{suffix}": partial(rate, lambda fp, fn, tn: (fp, fp + tn), average),
        f"specificity{suffix}": partial(rate, lambda fp, fn, tn: (tn, fp + tn), average),
        f"npv{suffix}": partial(rate, lambda fp, fn, tn: (tn, fn + tn), average),
    }
for average in AVERAGES:
    partial_auc = partial(qs.roc_auc_score, max_fpr=0.3)
    REFERENCES |= {
        f"roc_auc_{average}": of_each_class(qs.roc_auc_score, average),
        f"partial_auc_{average}@0.3": of_each_class(partial_auc, average),
        f"average_precision_{average}": of_each_class(qs.average_precision_score, average),
    }


# Where several labels or outputs make a difference.
OF_MULTILABEL = {
    "accuracy": REFERENCES["accuracy"],
    "zero_one_loss": REFERENCES["zero_one_loss"],
    "hamming_loss": of_labels(qs.hamming_loss),
    "log_loss": partial(of_each_column, REFERENCES["log_loss"]),
    "brier": partial(of_each_column, REFERENCES["brier"]),
    "dcg_score@2": of_scores(qs.dcg_score, k=2),
    "precision_samples": of_labels(qs.precision_score, average="samples"),
    "recall_samples": of_labels(qs.recall_score, average="samples"),
    "fbeta_samples@2": of_labels(qs.fbeta_score, average="samples", beta=2),
    "fpr_samples": partial(of_each_row, lambda fp, fn, tn: (fp, fp + tn)),
}
for name in (
    "roc_auc_score",
    "average_precision_score",
    "coverage_error",
    "label_ranking_loss",
    "label_ranking_average_precision_score",
    "ndcg_score",
):
    OF_MULTILABEL[name] = of_scores(getattr(qs, name))
OF_MULTILABEL |= {name: own for name, own in REFERENCES.items() if metric(name).average}
OF_OUTPUTS = {
    name: own if name == "max_error" else partial(of_each_column, own)
    for name, own in REFERENCES.items()
    if metric(name).input == "amounts"
}


def metrics_for(inputs, but_not):
    """Those that read one of the inputs, and are not only for so many classes."""
    return [
        name
        for name in REFERENCES
        if metric(name).input in inputs and metric(name).classes != but_not
    ]


SCORED = "truth", "predictions", "scores", "ranks", "probabilities"
METRICS_OF = {
    "binary": metrics_for(SCORED, "several"),
    "labels": metrics_for(["predictions"], "two"),
    "multiclass": metrics_for(SCORED, "two"),
    "regression": metrics_for(["amounts"], None),
}
OF_MATRICES = {"multilabel": OF_MULTILABEL, "outputs": OF_OUTPUTS}
TABLE = _core.Metric.table()


def reference(table, names, weighted):
    guess = table["guess"] if "guess" in table else (table["p"] > 0.5).astype(int)
    columns = table["y"], guess, table["p"], table["w"] if weighted else None
    known = REFERENCES
    if table["y"].ndim == 2:
        known = OF_OUTPUTS if "guess" in table else OF_MULTILABEL
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return {name: known[name](*columns) for name in names}


def close(expected):
    return pytest.approx(expected, rel=1e-12, abs=0, nan_ok=True)


def assert_alike(found, expected):
    """Of plain data: the same, with floats within 1e-12 and NaN equal to itself or to null."""
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        for key in expected:
            assert_alike(found[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    elif isinstance(expected, float) or isinstance(found, float):
        found, expected = (math.nan if value is None else value for value in (found, expected))
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-15, nan_ok=True)
    else:
        assert found == expected


def has_spilled(evaluator):
    return any(own.has_spilled for own in evaluator._state.accumulators.values())


def script(code, *arguments):
    """The command line that runs some Python in a process of its own."""
    start = "import os, resource, sys\nimport numpy as np\nimport quickscore as qs\n"
    return [sys.executable, "-c", start + textwrap.dedent(code), *map(str, arguments)]


def run_script(code, *arguments):
    done = subprocess.run(script(code, *arguments), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def ranked(rows, seed=0, groups=5):
    """Graded rows of queries that are text."""
    table = binary(rows, seed, groups=groups)
    rng = np.random.default_rng(seed)
    queries = np.char.add("q", rng.integers(12, size=rows).astype(str))
    return table | {"y": table["y"] * rng.integers(1, 4, rows) / 2, "q": queries}
