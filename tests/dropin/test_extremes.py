"""More rows than 32 bits can count, interrupted calls, and arrays that change meanwhile."""

import contextlib
import signal
import threading
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
import quickscore as qs

CHUNK = 2**20


def repeated(values, dtype, chunks):
    """A long column that takes the memory of one chunk."""
    return pa.chunked_array([pa.array(np.resize(np.array(values, dtype), CHUNK))] * chunks)


def test_counts_of_more_than_2_to_the_32_rows():
    chunks = 2**13 + 1
    y, predicted = (repeated(values, "int8", chunks) for values in ([1, 1, 1, 0], [1, 1, 1, 1]))
    quarter = chunks * CHUNK // 4
    assert 3 * quarter > 2**32
    assert qs.confusion_matrix(y, predicted).tolist() == [[0, quarter], [0, 3 * quarter]]


def test_an_auc_of_more_than_2_to_the_64_half_pairs():
    chunks = 6 * 2**10
    y, score = (
        repeated(values, "int8", chunks) for values in ([0, 1] * 4, [1, 8, 2, 7, 3, 3, 5, 4])
    )
    assert 2 * (chunks * CHUNK // 2) ** 2 > 2**64
    assert qs.roc_auc_score(y, score) == float(Fraction(27, 32))


class AlarmError(Exception):
    pass


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
@pytest.mark.parametrize("metric", [qs.mean_squared_error, qs.accuracy_score, qs.roc_auc_score])
def test_a_signal_stops_a_long_call(metric):
    def ring(*_):
        raise AlarmError

    # Many minutes of work, unless the call is cut short.
    y, other = (np.broadcast_to(np.int8(1), 2**42) for _ in range(2))
    before = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(AlarmError):
            metric(y, other)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert qs.roc_auc_score(np.arange(10**5) % 2, np.arange(10**5) % 2) == 1


@pytest.mark.filterwarnings("ignore")
def test_arrays_that_another_thread_changes_give_a_result_or_a_clear_error():
    rng = np.random.default_rng(0)
    y, score = rng.integers(2, size=200_000), rng.random(200_000)
    labels = [y.copy(), 1 - y, rng.integers(-(10**12), 10**12, len(y)) // 10**11 * 10**11]
    scores = [score.copy(), np.full(len(y), 0.5), score * 1e300, np.where(y, np.nan, score)]
    stop = threading.Event()

    def scribble():
        while not stop.is_set():
            y[:], score[:] = labels[rng.integers(3) % rng.integers(1, 4)], scores[rng.integers(4)]

    calls = [
        lambda: qs.roc_auc_score(y, score),
        lambda: qs.average_precision_score(y, score, sample_weight=scores[0]),
        lambda: qs.roc_curve(y, score)[0][-1],
        lambda: qs.f1_score(y, labels[0], average="macro"),
        lambda: qs.evaluate(y_true=y, y_pred=labels[0])["accuracy"],
        lambda: qs.evaluate(y_true=y, y_score=score, by=labels[2], metrics=["roc_auc"])["roc_auc"],
    ]
    writer, values = threading.Thread(target=scribble), []
    writer.start()
    try:
        for call in calls * 20:
            with contextlib.suppress(ValueError):
                values.append(call())
    finally:
        stop.set()
        writer.join()
    assert values
    assert all(0 <= value <= 1 or np.isnan(value) for value in values)


@pytest.mark.parametrize("negatives", [1e9, 1e16, 1e30])
def test_a_dominant_class_does_not_swallow_the_other(negatives):
    tp, fp, fn, tn = 1.5, 1.1, 0.7, negatives
    rows, weights = ([1, 0, 1, 0], [1, 1, 0, 0]), [tp, fp, fn, tn]
    covariance = tp * tn - fp * fn
    mcc = covariance / ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5
    kappa = 2 * covariance / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
    assert qs.matthews_corrcoef(*rows, sample_weight=weights) == pytest.approx(mcc, rel=1e-12)
    assert qs.cohen_kappa_score(*rows, sample_weight=weights) == pytest.approx(kappa, rel=1e-12)
