"""Makes unedited code that uses scikit-learn call quickscore's functions."""

import inspect
import sys
from typing import Any

from .scorers import FUNCTIONS

# The owner, name and earlier value of each attribute that is replaced at present.
_replaced: list[tuple[Any, str, Any]] = []


def patch_sklearn() -> None:
    """Puts quickscore's functions in `sklearn.metrics` and behind the names that `scoring` takes.

    Call it before `from sklearn.metrics import ...`, which keeps the function that it found.
    Raises RuntimeError, having changed nothing, if it does not recognise scikit-learn's internals.
    """
    from sklearn import metrics

    if _replaced:
        return
    changes = [
        (scorer, "_score_func", FUNCTIONS[scorer._score_func.__name__])
        for scorer in _named_scorers(metrics)
        if scorer._score_func.__name__ in FUNCTIONS
    ]
    changes += [
        (metrics, name, ours)
        for name, ours in FUNCTIONS.items()
        # Other versions have parameters that ours lack, and a call with one must go on working.
        if hasattr(metrics, name) and _parameters(getattr(metrics, name)) <= _parameters(ours)
    ]
    for owner, name, ours in changes:
        _replaced.append((owner, name, getattr(owner, name)))
        setattr(owner, name, ours)


def unpatch_sklearn() -> None:
    """Gives scikit-learn its own functions back. Does nothing unless it is patched."""
    # Its modules that were first imported meanwhile have taken ours from `sklearn.metrics`.
    theirs = {id(FUNCTIONS[name]): own for _, name, own in _replaced if name in FUNCTIONS}
    modules = [own for name, own in [*sys.modules.items()] if name.startswith("sklearn.")]
    for module in modules:
        for name, value in [*vars(module).items()]:
            if id(value) in theirs:
                setattr(module, name, theirs[id(value)])
    while _replaced:
        setattr(*_replaced.pop())


def _named_scorers(metrics: Any) -> list[Any]:
    """The originals, of which scikit-learn hands out copies."""
    try:
        scorers = {name: metrics._scorer._SCORERS[name] for name in metrics.get_scorer_names()}
        if all(inspect.isfunction(scorer._score_func) for scorer in scorers.values()):
            return list(scorers.values())
    except AttributeError, KeyError, TypeError:
        pass
    raise RuntimeError(
        "this version of scikit-learn keeps its scorers in a way that quickscore does not know, so "
        "nothing was patched. Import the functions from quickscore instead"
    )


def _parameters(function: Any) -> set[str]:
    return set(inspect.signature(function).parameters)
