"""Runs the installed scikit-learn's metric tests, in place, against quickscore.

Only tests that reach a replaced function are counted. The classes of errors and warnings must
match, but their text is not compared. The last line printed is a summary in JSON. Arguments go to
pytest, as in `python tests/dropin/sklearn_suite.py -k f1 --tb=short`.
"""

import functools
import json
import os
import sys
from collections import Counter
from pathlib import Path

import joblib
import pytest
import quickscore
import sklearn
from sklearn import metrics
from sklearn.metrics import _scorer

ROOT = Path(sklearn.__path__[0])
HOMES = [f"sklearn.metrics._{home}" for home in ("classification", "ranking", "regression")]
# This file covers the whole of scikit-learn, so most of it is deselected.
PUBLIC_FUNCTIONS = "tests/test_public_functions.py"
FILES = [
    *(
        f"metrics/tests/test_{name}.py"
        for name in ("classification", "ranking", "regression", "common", "score_objects")
    ),
    PUBLIC_FUNCTIONS,
]
# These compare message text with a bare assert, so dropping `match=` cannot help.
WORDING = {
    "test_classification_report_zero_division_warning[warn]",
    "test_fscore_warnings[warn]",
    "test_multimetric_scorer_exception_handling[False]",
    "test_precision_warnings[warn]",
    "test_prf_warnings",
    "test_recall_warnings[warn]",
}


class Swap:
    """A pytest plugin that swaps the metrics in, and records each test's outcome."""

    def __init__(self):
        self.replaced, self.outcomes = {}, {}
        self.called, self.delegation = False, ""

    def install(self):
        """Rebinds before collection, so that the tests' tables and partials see the stand-ins."""
        for name in metrics.__all__:
            original = getattr(metrics, name)
            if getattr(original, "__module__", None) in HOMES:
                self.replaced[original] = self.stand_in(original)
                for module in metrics, _scorer, *(sys.modules[home] for home in HOMES):
                    if hasattr(module, name):
                        setattr(module, name, self.replaced[original])
        for scorer in _scorer._SCORERS.values():
            scorer._score_func = self.replaced.get(scorer._score_func, scorer._score_func)

    def stand_in(self, original):
        function = getattr(quickscore, original.__name__)

        @functools.wraps(function)
        def call(*args, **options):
            self.called = True
            previous = sys.getprofile()
            sys.setprofile(self.watch)
            try:
                return function(*args, **options)
            finally:
                sys.setprofile(previous)

        call.__module__ = original.__module__  # where pickle will look for it
        # The validation tests derive their bad arguments from this table.
        call._skl_parameter_constraints = original._skl_parameter_constraints
        return call

    def watch(self, frame, event, _, prefix=f"{ROOT}{os.sep}"):
        """Notes any of scikit-learn's code, test doubles aside, that runs under quickscore."""
        if event == "call" and frame.f_code.co_filename.startswith(prefix):
            file = Path(frame.f_code.co_filename).relative_to(ROOT)
            if "tests" not in file.parts and file.stem not in ("_mocking", "_testing"):
                self.delegation = f"quickscore ran sklearn/{file}"

    def pytest_collection_modifyitems(self, items):
        ours = tuple(f"[sklearn.metrics.{function.__name__}]" for function in self.replaced)
        items[:] = [i for i in items if PUBLIC_FUNCTIONS not in i.nodeid or i.name.endswith(ours)]
        for item in items:
            if item.name in WORDING:
                item.add_marker(pytest.mark.xfail(raises=AssertionError, strict=False))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        report = yield
        if self.delegation:
            report.outcome, report.longrepr = "failed", self.delegation
        # A failure counts even before any call, as when a signature is wrong.
        if report.failed or (self.called and (report.when == "call" or report.skipped)):
            self.outcomes[report.nodeid] = report.outcome
        self.called, self.delegation = self.called and report.when == "setup", ""
        return report


def without_match(check):
    return lambda *args, match=None, **options: check(*args, **options)


def main(arguments):
    swap = Swap()
    swap.install()
    pytest.raises, pytest.warns = without_match(pytest.raises), without_match(pytest.warns)

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-c", os.devnull, f"--rootdir={ROOT}", f"--confcutdir={ROOT}"]
    options += ["-p", "no:cacheprovider", "--disable-warnings", "-qq", "-rN", "--tb=no"]
    # Worker processes would miss the swap.
    with joblib.parallel_config(backend="sequential"):
        status = pytest.main([*(str(ROOT / f) for f in FILES), *options, *arguments], [swap])

    summary = {
        "finished": status <= pytest.ExitCode.TESTS_FAILED,
        "passed": Counter(swap.outcomes.values())["passed"],
        "failed": [test for test, outcome in swap.outcomes.items() if outcome == "failed"],
    }
    print(f"\n{json.dumps(summary)}")


if __name__ == "__main__":
    main(sys.argv[1:])
