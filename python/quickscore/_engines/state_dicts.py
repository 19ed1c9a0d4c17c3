"""A stored state as only numbers, text, lists and dicts, so that loading it runs no code.

Any other value becomes a dict of its "type", as named here, and its "value". These names are part
of the stored format.
"""

import base64
import datetime
import importlib
import uuid
import zoneinfo
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from .._errors import InputError, InputTypeError
from . import stored
from .state import State

PLAIN = type(None), bool, int, float, str


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _array(dtype: str, shape: tuple[int, ...], text: str) -> Any:
    return np.frombuffer(base64.b64decode(text), dtype).reshape(shape)


def _moment(moment: Any) -> tuple[str, str | None]:
    return moment.isoformat(), getattr(moment.tzinfo, "key", None)


def _in_zone(moment: Any, zone: str | None) -> Any:
    return moment.astimezone(zoneinfo.ZoneInfo(zone)) if zone else moment


def _pandas() -> Any:
    return importlib.import_module("pandas")


# By the name of a type: its value as a tuple, and the way back.
TYPES: dict[str, tuple[Callable[[Any], tuple[Any, ...]], Callable[..., Any]]] = {
    "ndarray": (lambda own: (own.dtype.str, own.shape, _text(own.tobytes())), _array),
    "tuple": (tuple, lambda *items: items),
    "bytes": (lambda own: (_text(own),), base64.b64decode),
    "Decimal": (lambda own: (str(own),), Decimal),
    "UUID": (lambda own: (str(own),), uuid.UUID),
    "date": (lambda own: (own.isoformat(),), datetime.date.fromisoformat),
    "time": (lambda own: (own.isoformat(),), datetime.time.fromisoformat),
    "datetime": (_moment, lambda text, zone: _in_zone(datetime.datetime.fromisoformat(text), zone)),
    "timedelta": (lambda own: (own.days, own.seconds, own.microseconds), datetime.timedelta),
    "datetime64": (lambda own: (str(own),), np.datetime64),
    "timedelta64": (
        lambda own: (int(own.view(np.int64)), np.datetime_data(own)[0]),
        np.timedelta64,
    ),
    "Timestamp": (_moment, lambda text, zone: _in_zone(_pandas().Timestamp(text), zone)),
    "Timedelta": (lambda own: (own.value,), lambda value: _pandas().Timedelta(value)),
    "Period": (
        lambda own: (own.ordinal, own.freqstr),
        lambda ordinal, frequency: _pandas().Period(ordinal=ordinal, freq=frequency),
    ),
    "Interval": (
        lambda own: (own.left, own.right, own.closed),
        lambda *parts: _pandas().Interval(*parts),
    ),
}


def encoded(value: Any) -> Any:
    kind = type(value)
    if kind in PLAIN:
        return value
    if kind is list:
        return list(map(encoded, value))
    if kind is dict:
        return {name: encoded(item) for name, item in value.items()}
    if kind.__name__ in TYPES:
        return {"type": kind.__name__, "value": encoded([*TYPES[kind.__name__][0](value)])}
    if isinstance(value, np.generic):
        return encoded(value.item())
    problem = f"has keys of the type {kind.__name__}, which a state dict cannot hold: use pickle"
    raise InputTypeError("by", problem)


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    if not isinstance(value, Mapping):
        return value
    if value.keys() == {"type", "value"}:
        return TYPES[value["type"]][1](*_decoded(value["value"]))
    return {name: _decoded(item) for name, item in value.items()}


def load(state_dict: Any) -> State:
    try:
        if state_dict["format"] > stored.FORMAT:
            return stored.load(state_dict)
        return stored.load(_decoded(state_dict))
    except (LookupError, TypeError) as error:
        raise InputError("state_dict", "is not what Evaluator.state_dict() returns") from error
