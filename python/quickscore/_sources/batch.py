"""A batch: some rows of the columns wanted, and where they came from."""

import contextlib
import functools
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._errors import RULES, BadValueError, InputError, NoSuchColumnError, near_matches, show
from .._input.containers import take
from .._meaning.periods import PERIODS, PeriodName
from .._types import Array

# An argument, such as ("y_true", None), or one part of it, such as ("by", "country").
Slot = tuple[str, Any]
ROLES = "y_true", "y_score", "y_pred", "sample_weight", "count", "by", "cluster", "query"
COUNT: Slot = "count", None
KEY_ROLES = "by", "cluster", "query"
LABEL_ROLES = "y_true", "y_pred"
# The types of an argument that names a column.
NAMES = str, int
NAMED_FILES = 12


def argument_name(slot: Slot) -> str:
    role, part = slot
    return role if part is None else f"{role}[{part!r}]"


class FileTally(NamedTuple):
    read: int = 0
    skipped: tuple[str, ...] = ()
    # The paths of the first few that were read.
    paths: tuple[str, ...] = ()

    def plus(self, other: FileTally) -> FileTally:
        paths = (self.paths + other.paths)[:NAMED_FILES]
        return FileTally(self.read + other.read, self.skipped + other.skipped, paths)


NO_FILES = FileTally()


@dataclass
class Batch:
    columns: dict[Slot, Any]
    rows: int
    # Says where a row is, as in "line 6 of scores.csv".
    place: Callable[[int], str]
    # What the user calls each argument, if not by its own name.
    names: Mapping[str, str]
    # Whether the labels were read from text, and so may mix numbers and words.
    from_text: bool = False
    # The share of the whole source that has been read, if that is known.
    progress: float | None = None
    dropped: int = 0
    # A last batch without rows says which files there were.
    files: FileTally = NO_FILES
    # The columns of dates that have yet to become periods.
    periods: Mapping[Slot, PeriodName] = field(default_factory=dict)

    def form(self) -> tuple[frozenset[str], tuple[str, ...]]:
        """The arguments that were given, and the names of the columns of group keys."""
        return _form(tuple(self.columns))

    def one(self, role: str) -> Any:
        if (role, None) not in self.columns:
            raise InputError(role, "must be given in the same form for every batch")
        return self.columns[role, None]

    def only(self, kept: Array) -> Batch:
        """The rows with these numbers, which keep their places."""
        return replace(
            self,
            columns={slot: take(values, kept) for slot, values in self.columns.items()},
            rows=len(kept),
            place=lambda row: self.place(int(kept[row])),
        )

    def explain(self, error: InputError) -> InputError:
        """Makes an error name the user's column and row."""
        error.names = self.names
        if isinstance(error, BadValueError) and not error.is_placed:
            error.place, error.is_placed = self.place(error.row), True
            unit, number, *_ = error.place.split()
            error.row = int(number) if unit == "row" else error.row
            is_nan = isinstance(error.value, float | np.floating) and np.isnan(error.value)
            if self.from_text and is_nan:
                error.cause, error.rule = "missing", RULES["missing"]
            if error.cause == "missing" or is_nan:
                error.rule += '. To skip incomplete rows, set missing="drop"'
            elif error.cause == "not a label" and "y_score" not in self.form()[0]:
                error.rule += '. If they are amounts, set task="regression"'
        return error

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.explain(error) from None


@functools.lru_cache(64)
def _form(slots: tuple[Slot, ...]) -> tuple[frozenset[str], tuple[str, ...]]:
    return frozenset(role for role, _ in slots), tuple(at for role, at in slots if role == "by")


def row_place(first: int, source: str = "") -> Callable[[int], str]:
    return lambda row: f"row {first + row}" + (source and f" of {source}")


def column_names(wanted: Mapping[Slot, Any]) -> dict[str, str]:
    return {
        argument_name(slot): f"column {show(name)}"
        for slot, name in wanted.items()
        if isinstance(name, NAMES)
    }


def loosely(name: object) -> str:
    """A column's name, whatever its letter case, its spaces and the way its accents are stored."""
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def column_meant(name: Any, names: Iterable[Any]) -> Any:
    """The column that a name such as "day:month" stands for, in a source with these names."""
    if not isinstance(name, PeriodName) or loosely(name) in (known := set(map(loosely, names))):
        return name
    return name.column if name.period in PERIODS or loosely(name.column) in known else name


def periods_among(wanted: Mapping[Slot, Any], names: Collection[Any]) -> dict[Slot, PeriodName]:
    """The columns whose periods are wanted, from a source with these names."""
    periods = {
        slot: name
        for slot, name in wanted.items()
        if isinstance(name, PeriodName) and column_meant(name, names) != name
    }
    for name in periods.values():
        name.require_known()
    return periods


def find_column(name: Any, names: list[Any], source: str) -> int:
    """The position of a column: by its exact name, or else regardless of case and spaces."""
    if names.count(name) == 1:
        return names.index(name)
    name = column_meant(name, names)
    found = [index for index, other in enumerate(names) if other == name]
    found = found or [index for index, other in enumerate(names) if loosely(other) == loosely(name)]
    if len(found) > 1:
        count = "two" if len(found) == 2 else len(found)
        raise InputError(
            source, f"has {count} columns called {show(name)}, so it is unclear which is meant"
        )
    if not found:
        raise NoSuchColumnError(
            source, f"has no column {show(name)}. {near_matches(str(name), map(str, names))}"
        )
    return found[0]


def find_columns(wanted: Iterable[Any], names: list[str], source: str) -> list[str]:
    """The source's own names for some columns, each once."""
    return list(dict.fromkeys(names[find_column(name, names, source)] for name in wanted))
