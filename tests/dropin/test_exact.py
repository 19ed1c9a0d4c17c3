"""Results against exact arithmetic."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import quickscore as qs
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from .rational import close, mean, mean_precision, mean_square, pair_auc, r2

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
FINITE = {"allow_nan": False, "allow_infinity": False}
SCORES = [
    ("float64", st.floats(**FINITE)),
    ("float32", st.floats(width=32, **FINITE)),
    ("float16", st.floats(width=16, **FINITE)),
    ("float64", st.sampled_from([-0.0, 0.0, 5e-324, 1.0])),
    ("int64", st.integers(-(2**63), 2**63 - 1)),
    ("uint64", st.integers(2**64 - 9, 2**64 - 1)),
]
WEIGHTS = st.integers(1, 1000).map(lambda eighths: eighths / 8)
TARGETS = st.integers(-(2**30), 2**30).map(lambda steps: steps / 1024)


def columns(*cells):
    rows = st.lists(st.tuples(*cells), min_size=2, max_size=40)
    return rows.map(lambda found: [list(column) for column in zip(*found, strict=True)])


def test_textbook_example():
    truth, predicted = [1, 0, 1, 1, 1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 1, 0, 0, 0, 0, 1]
    (tn, fp), (fn, tp) = qs.confusion_matrix(truth, predicted)
    assert (tp, fp, fn, tn) == (3, 1, 2, 4)
    assert qs.precision_score(truth, predicted) == 0.75
    assert qs.recall_score(truth, predicted) == 0.6
    assert qs.f1_score(truth, predicted) == 2 / 3
    assert qs.accuracy_score(truth, predicted) == 0.7


@seeded
@given(st.data(), st.sampled_from(SCORES))
def test_areas(data, kind):
    dtype, values = kind
    truth, scores, weights = data.draw(columns(st.booleans(), values, WEIGHTS))
    truth[:2] = False, True
    scores = np.array(scores, dtype)
    assert qs.roc_auc_score(truth, scores) == float(pair_auc(truth, scores))
    weighted = qs.roc_auc_score(truth, scores, sample_weight=weights)
    assert weighted == close(pair_auc(truth, scores, weights))
    assert qs.average_precision_score(truth, scores) == close(mean_precision(truth, scores))


@seeded
@given(st.data(), st.lists(st.integers(-(2**63), 2**63 - 1), min_size=2, max_size=6))
def test_counts(data, names):
    label = st.sampled_from(names)
    truth, predicted, weights = data.draw(columns(label, label, st.integers(1, 2**56)))
    labels = sorted({*truth, *predicted})
    assume(len(labels) > 1)
    for options in {}, {"sample_weight": weights}:
        cells = Counter()
        for a, b, weight in zip(truth, predicted, weights, strict=True):
            cells[a, b] += weight if options else 1
        matrix = [[cells[a, b] for b in labels] for a in labels]
        assert qs.confusion_matrix(truth, predicted, **options).tolist() == matrix
        f1 = [
            Fraction(2 * cells[a, a], sum(cells[a, b] + cells[b, a] for b in labels))
            for a in labels
        ]
        assert qs.f1_score(truth, predicted, average="macro", **options) == close(mean(f1))


@seeded
@given(columns(TARGETS, TARGETS, WEIGHTS), st.sampled_from([0, 1e6, -1e12]), st.booleans())
def test_squared_errors(rows, offset, weighted):
    truth, predicted = np.array(rows[:2]) + offset
    weights = rows[2] if weighted else None
    assume(len(set(truth)) > 1)
    error = qs.mean_squared_error(truth, predicted, sample_weight=weights)
    assert error == close(mean_square(truth, predicted, weights))
    unexplained = 1 - qs.r2_score(truth, predicted, sample_weight=weights)
    assert unexplained == close(1 - r2(truth, predicted, weights), 1e-12)


@pytest.mark.parametrize("levels", [3, 1000, 10**9])
def test_auc_of_many_rows(levels):
    rng = np.random.default_rng(levels)
    truth, scores = rng.random(300_000) < 0.3, rng.integers(levels, size=300_000) / levels
    negatives, positives = np.sort(scores[~truth]), np.sort(scores[truth])
    twice_won = sum(
        int(np.searchsorted(negatives, positives, at).sum()) for at in ("left", "right")
    )
    assert qs.roc_auc_score(truth, scores) == twice_won / (2 * len(negatives) * len(positives))
