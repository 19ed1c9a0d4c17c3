"""Checks the options of the drop-in functions. An option means the same wherever it appears, so one
table serves them all."""

import functools
import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError, OnDaskError, invalid_parameter, show


class Rule(NamedTuple):
    accepts: Callable[[Any], object]
    description: str

    def __or__(self, other: Rule) -> Rule:
        first, second = self.accepts, other.accepts
        return Rule(
            lambda value: first(value) or second(value),
            f"{self.description} or {other.description}",
        )


def one_of(*choices: str | None) -> Rule:
    def accepts(value: object) -> bool:
        return (value is None or isinstance(value, str)) and value in choices

    return Rule(accepts, " or ".join(map(repr, choices)))


def instance(kinds: Any, description: str) -> Rule:
    return Rule(lambda value: isinstance(value, kinds), description)


def number(accepts: Callable[[Any], bool], description: str, kind: type = Real) -> Rule:
    # The abstract classes are slow to check, so the usual types come first.
    kinds = (int, float, kind) if kind is Real else (int, kind)
    return Rule(lambda value: isinstance(value, kinds) and accepts(value), description)


def is_array_like(value: object) -> bool:
    if isinstance(value, np.ndarray | list):
        return True
    has_rows = any(
        hasattr(value, name) for name in ("__len__", "shape", "__array__", "__arrow_c_stream__")
    )
    return has_rows and not np.isscalar(value)


NONE = one_of(None)
ARRAY = Rule(is_array_like, "an array")
BOOLEAN = instance(bool | np.bool_, "True or False")
NAN = number(math.isnan, "nan")
LABEL = instance((int, str, Real, np.bool_), "a number, a bool or text")
COUNT = number(lambda value: value >= 1, "a whole number from 1", Integral)
ZERO_OR_ONE = one_of("warn") | number(lambda value: value in (0, 1), "0 or 1")
AVERAGES = ("micro", "macro", "weighted", "samples", None)

RULES: dict[str, Rule] = {
    **dict.fromkeys(
        ["x", "y", "y1", "y2", "y_true", "y_pred", "y_score", "y_proba", "pred_decision"], ARRAY
    ),
    **dict.fromkeys(["labels", "sample_weight", "target_names"], ARRAY | NONE),
    **dict.fromkeys(
        [
            "adjusted",
            "drop_intermediate",
            "force_finite",
            "ignore_ties",
            "normalize",
            "output_dict",
            "samplewise",
        ],
        BOOLEAN,
    ),
    "alpha": number(lambda value: 0 <= value <= 1, "from 0 to 1"),
    "average": one_of("binary", *AVERAGES),
    "beta": number(lambda value: value >= 0, "0 or more"),
    "k": COUNT | NONE,
    "multioutput": one_of("raw_values", "uniform_average") | ARRAY,
    "pos_label": LABEL | NONE,
    "power": number(
        lambda value: math.isfinite(value) and not 0 < value < 1, "at most 0 or at least 1"
    ),
    "zero_division": ZERO_OR_ONE | NAN,
}


def checked[**P, R](**own_rules: Rule) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Checks the options that a caller passes, and gives errors the function's own argument names.

    A call with two arrays and nothing else, whose whole budget is a microsecond, checks nothing.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        rules = {name: own_rules.get(name) or RULES[name] for name in names}
        positional_options = names[2 : code.co_argcount]

        @functools.wraps(function)
        def call(*args: P.args, **options: P.kwargs) -> R:
            if options:
                check(options, rules)
            if positional_options:
                check(dict(zip(positional_options, args[2:], strict=False)), rules)
            try:
                try:
                    return function(*args, **options)
                except OnDaskError:
                    from .on_dask.functions import call_on_dask
                return call_on_dask(function, args, options)  # type: ignore[no-any-return]
            except (InputError, TypeError) as error:
                if args and hasattr(args[0], "fit"):
                    raise _not_a_scorer(function.__name__) from None
                if isinstance(error, InputError):
                    error.names = error.names or {"y_true": names[0], "y_pred": names[1]}
                raise

        return call

    return decorate


def _not_a_scorer(name: str) -> InputError:
    """scikit-learn knows only its own functions when they are passed as `scoring`."""
    advice = f"For scoring=, pass make_scorer({name}), or a scorer from get_scorer()"
    return InputError(name, f"was given a model, but it scores predictions. {advice}")


def check(options: Mapping[str, object], rules: dict[str, Rule]) -> None:
    for name, value in options.items():
        if name in rules and not rules[name].accepts(value):
            error = invalid_parameter(name, f"must be {rules[name].description}, not {show(value)}")
            error.names = {name: name}
            raise error
