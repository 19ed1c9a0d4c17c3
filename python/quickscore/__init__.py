"""Fast, exact metrics for model predictions."""

import importlib.util
import sys
from typing import TYPE_CHECKING

from . import _metrics
from ._core import __version__
from ._errors import (
    BadValueError,
    InputError,
    InputTypeError,
    InvalidParameterError,
    UndefinedMetricWarning,
)
from ._metrics import *  # noqa: F403

if TYPE_CHECKING:
    from ._api.best_threshold import best_threshold
    from ._api.compare import compare
    from ._api.evaluate import evaluate
    from ._api.evaluator import Evaluator
    from ._api.patching import patch_sklearn, unpatch_sklearn
    from ._api.scorers import get_scorer
    from ._report.comparison import Comparison
    from ._report.cutoff import Cutoff
    from ._report.report import Report

__all__ = [
    "BadValueError",
    "Comparison",
    "Cutoff",
    "Evaluator",
    "InputError",
    "InputTypeError",
    "InvalidParameterError",
    "Report",
    "UndefinedMetricWarning",
    "__version__",
    "best_threshold",
    "compare",
    "evaluate",
    "get_scorer",
    "patch_sklearn",
    "unpatch_sklearn",
]
__all__ += _metrics.__all__

# Loaded on first use, so that a program that needs only the metric functions starts sooner.
_LAZY = {
    "evaluate": "_api.evaluate",
    "Evaluator": "_api.evaluator",
    "compare": "_api.compare",
    "best_threshold": "_api.best_threshold",
    "get_scorer": "_api.scorers",
    "patch_sklearn": "_api.patching",
    "unpatch_sklearn": "_api.patching",
    "Comparison": "_report.comparison",
    "Cutoff": "_report.cutoff",
    "Report": "_report.report",
}

if not TYPE_CHECKING:  # which would otherwise accept any name

    def __getattr__(name: str) -> object:
        if name in _LAZY:
            found = globals()[name] = getattr(
                importlib.import_module(f".{_LAZY[name]}", __name__), name
            )
            return found

        from ._metrics.not_covered import NOT_COVERED

        if name not in NOT_COVERED:
            raise AttributeError(f"module 'quickscore' has no attribute {name!r}")
        if importlib.util.find_spec("sklearn"):
            return getattr(importlib.import_module("sklearn.metrics"), name)
        message = f"quickscore takes {name} from sklearn.metrics: pip install scikit-learn"
        # An import statement would replace an AttributeError's message with its own.
        importing = sys._getframe(1).f_code.co_name == "_handle_fromlist"
        raise (ImportError if importing else AttributeError)(message)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
