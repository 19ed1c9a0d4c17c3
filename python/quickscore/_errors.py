"""Errors and warnings.

Code that filters on scikit-learn's classes has already imported them. So whenever they are loaded,
what we raise is a subclass of theirs as well as ours, and we never import them ourselves.
"""

import functools
import importlib
import math
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any


class UndefinedMetricWarning(UserWarning):
    """A metric has no value for this input, and a stand-in was returned."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _undefined_warning, self.args


class InputError(ValueError):
    """An argument that cannot be scored.

    Shared code calls the two main arguments `y_true` and `y_pred`, and writes `{y_true}` to mention
    one in `problem`. The interface that the user called then sets `names` to what they know them
    as.
    """

    __module__ = "quickscore"

    def __init__(self, argument: str, problem: str) -> None:
        super().__init__(argument, problem)
        self.argument, self.problem = argument, problem
        self.names: Mapping[str, str] = {}

    def __str__(self) -> str:
        problem = self.problem
        for role in ("y_true", "y_pred", "y_score", "x"):
            problem = problem.replace(f"{{{role}}}", self.names.get(role, role))
        return f"{self.names.get(self.argument, self.argument)} {problem}"


class InputTypeError(InputError, TypeError):
    """An argument of a type that cannot be scored."""

    __module__ = "quickscore"


class NoSuchColumnError(InputError):
    """A name that matches none of a table's columns."""


class OnDaskError(InputTypeError):
    """A Dask collection, where rows were expected to be at hand."""


class InvalidParameterError(InputTypeError):
    """An option with a value that the function does not offer."""

    def __reduce__(self) -> tuple[Any, ...]:
        return invalid_parameter, self.args, vars(self)


RULES = {
    "not finite": "every value must be a finite number",
    "missing": "every row needs a value",
    "not a label": "class labels must be whole numbers or text, not scores",
    "huge label": "numeric labels must be below 2**63",
    "stray label": "it is not one of the labels expected",
    "not text": "it is not text, unlike the labels before it",
    "not a number": "it is not a number",
}


class BadValueError(InputError):
    """The first value of an argument that cannot be scored."""

    __module__ = "quickscore"

    def __init__(self, argument: str, row: int, value: object, cause: str) -> None:
        super().__init__(argument, "")
        self.args = argument, row, value, cause
        self.row, self.value, self.cause = row, value, cause
        self.rule = RULES.get(cause, f"its values must be {cause}")
        # The row counts from the start of its batch, until `Batch.explain` finds its place in the
        # source.
        self.place, self.is_placed = f"row {row}", False

    def __str__(self) -> str:
        found = "a missing value" if self.cause == "missing" else show(self.value)
        if self.cause == "bad sum":
            found = f"scores that add up to {self.value:.6g}"
        self.problem = f"has {found} at {self.place}: {self.rule}"
        return super().__str__()


def show(value: object) -> str:
    """A value for a message: short, and with any control characters spelt out."""
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    text = repr(str(value)) if isinstance(value, str) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def printable(text: str) -> str:
    """The text with any characters that a terminal might obey spelt out as escapes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def show_some(values: Any, most: int = 6) -> str:
    """The first few of an array or list of labels."""
    first = values[:most]
    shown = [show(value) for value in (first if isinstance(first, list) else first.tolist())]
    return ", ".join(shown) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def near_matches(name: str, known: Iterable[str]) -> str:
    """A sentence that offers what was probably meant, or else what there is."""
    import difflib

    spellings = {other.casefold().strip(): other for other in known}
    wanted = name.casefold()
    close = difflib.get_close_matches(wanted, spellings)
    close += [
        other for other in spellings if len(wanted) > 2 and wanted in other and other not in close
    ]
    if close:
        return f"Did you mean {' or '.join(show(spellings[other]) for other in close[:3])}?"
    return f"The choices are {show_some(list(spellings.values()), most=12)}."


def import_extra(module: str, extra: str) -> Any:
    """Imports an optional dependency, or says which extra of quickscore installs it."""
    try:
        return sys.modules.get(module) or importlib.import_module(module)
    except ImportError as error:
        message = f'this needs {module.partition(".")[0]}: pip install "quickscore[{extra}]"'
        raise ImportError(message) from error


@functools.cache
def _joined(ours: type, theirs: type) -> Any:
    return type(ours.__name__, (ours, theirs), {"__module__": ours.__module__})


def _also_theirs[T: BaseException](ours: type[T], module: str) -> type[T]:
    """Our class, or a subclass of both it and scikit-learn's namesake if `module` is loaded."""
    theirs = getattr(sys.modules.get(module), ours.__name__, None)
    kind: type = ours
    return ours if theirs is None else _joined(kind, theirs)


def invalid_parameter(argument: str, problem: str) -> InvalidParameterError:
    return _also_theirs(InvalidParameterError, "sklearn.utils._param_validation")(argument, problem)


def _undefined_warning(*args: object) -> UndefinedMetricWarning:
    return _also_theirs(UndefinedMetricWarning, "sklearn.exceptions")(*args)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the caller's code that called into this package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(message: str) -> None:
    warn(message, type(_undefined_warning()))
