"""Forks, Python threads, scikit-learn's worker processes, and memory."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import quickscore as qs
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

from .outcomes import run_python

ROWS = """
import numpy as np
import quickscore as qs
rng = np.random.default_rng(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_after_use():
    program = """
import os, signal
truth, scores = rng.random(400_000) < 0.3, rng.random(400_000)
def work():
    return qs.roc_auc_score(truth, scores), qs.r2_score(truth, scores), qs.f1_score(truth, truth)
want = work()
if (child := os.fork()) == 0:
    signal.alarm(120)  # ends the child if it hangs
    os._exit(work() != want)
print(os.waitpid(child, 0)[1], work() == want)
"""
    assert run_python("-c", ROWS + program, QUICKSCORE_NUM_THREADS="3") == "0 True"


def test_python_threads():
    def work(seed):
        rng = np.random.default_rng(seed)
        rows = [500, 30_000, 150_000][seed % 3]
        truth, scores = rng.random(rows) < 0.3, rng.random(rows)
        of_scores = qs.roc_auc_score, qs.average_precision_score, qs.root_mean_squared_error
        return qs.f1_score(truth, scores > 0.5), *(metric(truth, scores) for metric in of_scores)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(36))) == list(map(work, range(36)))


@pytest.mark.parametrize(
    ("environment", "threads"),
    [
        ({"OMP_NUM_THREADS": "3"}, "3"),
        ({"OMP_NUM_THREADS": "3", "QUICKSCORE_NUM_THREADS": "4"}, "4"),
    ],
)
def test_thread_limits(environment, threads):
    assert run_python("-c", ROWS + "print(qs._core.threads())", **environment) == threads


@pytest.fixture(scope="module")
def problem():
    features = np.random.default_rng(0).normal(size=(200, 4))
    yield features[:, :3], (features.sum(1) > 0).astype(int)
    joblib.externals.loky.get_reusable_executor().shutdown()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("f1_score", {"average": "macro"}),
        ("roc_auc_score", {"response_method": "predict_proba"}),
        ("log_loss", {"response_method": "predict_proba", "greater_is_better": False}),
    ],
)
def test_model_selection(problem, name, options):
    def results(library, jobs):
        how = {"scoring": metrics.make_scorer(getattr(library, name), **options), "n_jobs": jobs}
        search = GridSearchCV(LogisticRegression(), {"alpha": [1000, 1]}, **how).fit(*problem)
        folds = cross_val_score(LogisticRegression(), *problem, **how)
        return [*folds, *search.cv_results_["mean_test_score"]]

    assert results(qs, 2) == pytest.approx(results(metrics, 1), rel=1e-9)


def test_workers_share_the_cores(problem):
    if {"QUICKSCORE_NUM_THREADS", "OMP_NUM_THREADS"} & set(os.environ):
        pytest.skip("the workers would inherit this limit")
    scorer = metrics.make_scorer(lambda *_: qs._core.threads())
    threads = cross_val_score(LogisticRegression(), *problem, scoring=scorer, n_jobs=2)
    assert set(threads) == {max(1, joblib.cpu_count() // 2)}


def megabytes_used(setup, statement):
    """How far a statement lifts resident memory, at its peak."""
    program = f"""
{setup}
def status(field):
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024
before = status("VmRSS")
{statement}
print(status("VmHWM") - before)
"""
    return int(run_python("-c", ROWS + program, QUICKSCORE_NUM_THREADS="2")) / 1e6


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
PAIRS = "truth, scores = rng.integers(2, size=8_000_000), rng.random(8_000_000, {!r})"


@on_linux
@pytest.mark.parametrize(("dtype", "size"), [("float64", 64), ("float32", 32)])
def test_memory_of_auc(dtype, size):
    assert megabytes_used(PAIRS.format(dtype), "qs.roc_auc_score(truth, scores)") < 1.25 * size + 6


@on_linux
def test_memory_of_counts_and_errors():
    statement = "qs.f1_score(truth, truth), qs.root_mean_squared_error(truth, scores)"
    assert megabytes_used(PAIRS.format("float64"), statement) < 6


@on_linux
@pytest.mark.parametrize(
    "statement",
    [
        "assert qs.f1_score(truth, truth, average='macro') == 1",
        "assert qs.matthews_corrcoef(truth, truth) == qs.cohen_kappa_score(truth, truth) == 1",
        "assert qs.confusion_matrix(truth, truth, labels=[0, 10**9]).tolist() == [[3, 0], [0, 3]]",
        "assert qs.cohen_kappa_score(truth, truth, labels=[0, 10**9]) == 1",
    ],
)
def test_memory_of_many_classes(statement):
    assert megabytes_used("truth = np.arange(300_000) % 100_000 * 10**9", statement) < 80


@on_linux
@pytest.mark.parametrize(
    "statement",
    [
        "qs.f1_score(ids, ids, average='macro')",
        "qs.f1_score(names, names, average='macro')",
        "qs.f1_score(listed, listed, average='macro')",
        "qs.roc_auc_score(classes, table, multi_class='ovo')",
        "qs.multilabel_confusion_matrix(flags, flags, samplewise=True)",
        "qs.ndcg_score(table.reshape(1, -1), table.reshape(1, -1))",
        "qs.mean_squared_error(table.reshape(1, -1), table.reshape(1, -1))",
        "evaluate(y_true=flags[:, 0], y_score=table[:, 0], by=ids)",
    ],
)
def test_a_memory_cap_raises_rather_than_aborts(statement):
    program = f"""
import contextlib, resource
from quickscore import evaluate
ids = np.arange(400_000) * 1000
classes, names, table = ids % 3, ids.astype("U9"), rng.dirichlet([1, 1, 1], len(ids))
flags, listed = table > 0.3, names.tolist()
for megabytes in 2, 4, 8, 16, 32:
    with open("/proc/self/statm") as sizes:
        cap = int(sizes.read().split()[0]) * resource.getpagesize() + megabytes * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (cap, resource.getrlimit(resource.RLIMIT_AS)[1]))
    with contextlib.suppress(MemoryError):
        {statement}
print("survived")
"""
    assert run_python("-c", ROWS + program, QUICKSCORE_NUM_THREADS="1") == "survived"
