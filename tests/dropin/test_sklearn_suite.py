"""scikit-learn's own tests of its metrics pass on ours. Message text is not compared."""

import json

from .outcomes import run_python

DIFFERENCES = [
    # Wants a sum of integer weights beyond int64 to wrap round to -2. We return the exact sum.
    "metrics/tests/test_classification.py::test_confusion_matrix_dtype",
    # Wants a warning that the default of `average` will change. Ours will not.
    "metrics/tests/test_classification.py::"
    "test_precision_recall_fscore_support_average_deprecation_warning",
]


def test_sklearn_suite():
    output = run_python("-m", f"{__package__}.sklearn_suite")
    summary = json.loads(output.splitlines()[-1])
    assert summary == {"finished": True, "passed": 2556, "failed": DIFFERENCES}
