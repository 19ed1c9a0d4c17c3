"""The package as a whole: what it imports, its examples, and its errors and warnings."""

import doctest
import importlib
import pickle
import pkgutil
import sys
import sysconfig
import warnings

import numpy as np
import pytest
import quickscore as qs
from quickscore._metrics.not_covered import NOT_COVERED
from sklearn import exceptions, metrics
from sklearn.utils._param_validation import InvalidParameterError

from .calls import METRICS
from .outcomes import run_python

MODULES = [
    module.name
    for module in pkgutil.walk_packages(qs.__path__, "quickscore.")
    if not module.name.endswith("__main__")
]


@pytest.mark.parametrize("name", ["quickscore", *MODULES])
def test_docstring_examples(name):
    if name.startswith("quickscore._engines.spark."):
        pytest.importorskip("pyspark")
    assert doctest.testmod(importlib.import_module(name)).failed == 0


def test_every_metric_has_an_example():
    assert [name for name, metric in METRICS.items() if ">>> " not in metric.__doc__] == []


def test_nothing_but_numpy_is_imported():
    program = """
import sys
before = set(sys.modules)
import quickscore
quickscore.f1_score(["a", "b"], ["a", "b"], average="macro")
packages = {name.partition(".")[0] for name in set(sys.modules) - before}
print(*sorted(packages - sys.stdlib_module_names))
"""
    assert run_python("-c", program) == "numpy quickscore"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="the GIL is built in")
def test_importing_leaves_the_gil_off():
    assert run_python("-c", "import sys, quickscore; print(sys._is_gil_enabled())") == "False"


def test_uncovered_names_come_from_sklearn():
    assert {*metrics.__all__, "pairwise"} - set(qs.__all__) == NOT_COVERED
    for name in NOT_COVERED:
        assert getattr(qs, name) is getattr(metrics, name)


def test_uncovered_names_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    message = "make_scorer from sklearn.metrics: pip install scikit-learn"
    with pytest.raises(ImportError, match=message):
        from quickscore import make_scorer  # noqa: F401
    with pytest.raises(AttributeError, match=message):
        _ = qs.make_scorer
    with pytest.raises(AttributeError, match="no attribute 'f2_score'"):
        _ = qs.f2_score


@pytest.mark.parametrize("kind", [qs.UndefinedMetricWarning, exceptions.UndefinedMetricWarning])
def test_either_warning_filter_works(kind):
    with pytest.warns(kind) as caught:
        qs.precision_score([0, 1], [0, 0])
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", kind)
        assert qs.precision_score([0, 1], [0, 0]) == 0


def test_the_filter_works_when_sklearn_is_imported_late():
    program = """
import warnings, quickscore
with warnings.catch_warnings(action="ignore"):
    quickscore.precision_score([0, 1], [0, 0])
from sklearn.exceptions import UndefinedMetricWarning
warnings.simplefilter("error")
warnings.simplefilter("ignore", UndefinedMetricWarning)
print(quickscore.precision_score([0, 1], [0, 0]))
"""
    assert run_python("-c", program) == "0.0"


@pytest.mark.parametrize(
    ("run", "kind"),
    [
        (lambda: qs.precision_score([0, 1], [0, 0]), exceptions.UndefinedMetricWarning),
        (lambda: qs.f1_score([0], [0], average="mean"), InvalidParameterError),
        (lambda: qs.roc_auc_score([0, 1], 0.5), qs.InvalidParameterError),
        (lambda: qs.roc_auc_score([0, 1], [0.5, np.nan]), ValueError),
        (lambda: qs.roc_auc_score([0, 1, 2], [1, 2, 3]), ValueError),
        (lambda: qs.cohen_kappa_score([0, 1], [0]), ValueError),
        (lambda: qs.accuracy_score([b"a"], [b"a"]), TypeError),
    ],
)
def test_errors_and_warnings_pickle(run, kind):
    with pytest.raises(kind) as caught, warnings.catch_warnings(action="error"):
        run()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (caught.type, str(caught.value))


def test_metrics_pickle():
    assert pickle.loads(pickle.dumps(METRICS)) == METRICS
