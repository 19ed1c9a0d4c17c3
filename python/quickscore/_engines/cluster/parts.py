"""The first steps on a cluster: summarise each partition, and merge the outlines of all."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from ..._errors import BadValueError, InputError
from ..._sources.batch import Batch, row_place
from ..._sources.reading import Reading
from .. import stored  # noqa: F401  (which makes a state picklable)
from ..local import Share, add_to_each, complete, true_labels
from ..state import State, share_evidence

# The least size of a partition's sample. A partition is about the size of a range, so this many
# rows put each cut within a tenth of a range of its ideal place.
SAMPLE_ROWS = 256
# Arguments whose errors may come from the rows of one partition alone.
OF_ROWS = "y_true", "y_pred", "y_score", "sample_weight", "count", "by", "query", "pos_label"


class Source(Protocol):
    """The rows of one partition, which a worker can read as batches."""

    name: str

    def batches(self, reading: Reading, *blocks: Any) -> Iterator[Batch]: ...


def renumbered(batches: Iterable[Batch], source: str, first: int = 0) -> Iterator[Batch]:
    """The batches, with errors naming their rows by position in `source`, from `first` on."""
    for batch in batches:
        yield replace(batch, place=row_place(first, source))
        first += batch.rows


class Part(NamedTuple):
    """All that is kept of some rows."""

    # One for each model.
    states: list[State]
    # The true labels, if a matrix of scores needed them.
    labels: set[Any]


class LabelsNeeded(Exception):
    """A partition has fewer true labels than its scores have columns. The argument is how many."""


@dataclass
class Intake:
    """What a worker needs to turn a source's rows into a `Part`."""

    empty: list[State]
    reading: Reading
    share: Share | None = None

    def summarise(self, source: Source, labels: set[Any] | None, *blocks: Any) -> Part:
        """Reads a source into a `Part`.

        `labels` are the true labels of all partitions, or None until some partition has needed
        them.
        """
        part = Part([state.fork() for state in self.empty], set(labels or ()))

        @functools.cache
        def find_labels(enough: int) -> set[Any]:
            if labels is None:
                part.labels.update(self.labels(enough, source, *blocks))
                if len(part.labels) < enough:
                    raise LabelsNeeded(enough)
            return part.labels

        try:
            with contextlib.closing(
                complete(source.batches(self.reading, *blocks), self.reading)
            ) as batches:
                for batch in batches:
                    add_to_each(part.states, batch, self.share, find_labels)
        except InputError as error:
            if not isinstance(error, BadValueError) and error.argument.startswith(OF_ROWS):
                error.problem += f" (in {source.name})"
            raise
        return part

    def labels(self, enough: int, source: Source, *blocks: Any) -> set[Any]:
        return true_labels(source.batches(self.reading, *blocks), enough, self.reading.layout)


def union(sets: list[set[Any]]) -> set[Any]:
    return set().union(*sets)


def outline(part: Part) -> list[State]:
    """A copy of each of the part's states, with only a sample of its scores."""
    return [
        state.with_each(lambda own: own.outline(max(SAMPLE_ROWS, own.rows >> 16)))
        for state in part.states
    ]


def merge_outlines(empty: list[State], outlines: list[list[State]]) -> list[State]:
    merged = [state.fork() for state in empty]
    for states in outlines:
        for whole, own in zip(merged, states, strict=True):
            whole.stage_merge(own)
            whole.settle()
    share_evidence(merged)
    return merged
