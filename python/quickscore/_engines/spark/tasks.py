"""What an executor does. Each value travels as one row, pickled, so Spark moves blocks.

An error in the data travels in the same way. It would only fail again if Spark retried it, and the
driver can then raise it as it is.
"""

import itertools
import pickle
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark import TaskContext

from ... import _core
from ..._sources.batch import Batch, Slot
from ..._sources.reading import Reading
from ..._sources.tables import read
from ..cluster.parts import Intake, LabelsNeeded, Part, outline, renumbered
from ..cluster.protocol import FAN_IN, Step

SCHEMA = "key long, source long, kind int, token long, value binary, outline binary"
DONE, WAITING, FAILED = range(3)
# A partition is read in parts of about this size, which suits Spark's usual memory for a task.
PART_BYTES = 2**25
# The outlines of the first few parts go straight to the driver while they are this small. If there
# are no others, that saves a job.
FIRST_PARTS, SMALL_BYTES = 4, 2**15


class Row(NamedTuple):
    """A row of a Spark frame with `SCHEMA`, which carries one pickled value."""

    # Which value it is, or goes into.
    key: int
    # The value that it came from, which orders rows.
    source: int
    kind: int
    # The tokens of one key add up to a number that the driver knows, unless the data has changed.
    token: int
    value: Any
    # The pickled outline of a part, if it is small and early enough to go straight to the driver.
    outline: bytes | None = None


class RowsChanged(Exception):
    """Spark lost a part, and what it computed in its place is not the same."""


def on_executor(work: Callable[[Iterator[Any]], Iterator[Row]]) -> Step:
    """A function for `mapInArrow`, which runs even where quickscore cannot be imported."""
    # Spark shares what it caches among equal plans, so no two may be equal.
    payload, version = pickle.dumps((work, uuid.uuid4())), _core.__version__
    kinds = pa.int64(), pa.int64(), pa.int32(), pa.int64(), pa.binary(), pa.binary()
    schema = pa.schema(zip(Row._fields, kinds, strict=True))

    def run(batches: Iterator[Any]) -> Iterator[Any]:
        try:
            from quickscore import __version__ as found

            problem = found != version and f"has quickscore {found}"
        except ImportError as cause:
            problem = f"cannot import quickscore ({cause})"
        advice = f"Install the driver's version, {version}, in every executor's Python"
        error = ImportError(f"a Spark executor {problem}. {advice}")
        failure = 0, 0, FAILED, 0, pickle.dumps(error), None
        for row in [failure] if problem else pickle.loads(payload)[0](batches):
            yield pa.record_batch([[field] for field in row], schema=schema)

    return run


def _kept(key: int, value: Any, kind: int = DONE) -> Row:
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return Row(key, key, kind, zlib.crc32(pickled), pickled)


def _failed(source: int, error: Exception) -> Row:
    return Row(0, source, FAILED, 0, pickle.dumps(error))


@dataclass
class InTable:
    """Some rows of a partition, from the `first` on."""

    name: str
    first: int
    wanted: dict[Slot, Any]

    def batches(self, reading: Reading, *blocks: Any) -> Iterator[Batch]:
        yield from renumbered(read(blocks[0], self.wanted, reading), self.name, self.first)


class Waiting(NamedTuple):
    """Rows that need the labels of the others. They are kept, so that the source is read once."""

    source: InTable
    table: Any
    enough: int


def summarise(
    intake: Intake, names: list[str], wanted: dict[Slot, Any], batches: Iterator[Any]
) -> Iterator[Row]:
    context, first = TaskContext.get(), 0
    assert context is not None
    for number, table in enumerate(_tables(batches, names)):
        key = context.partitionId() << 32 | number
        source = InTable(f"partition {context.partitionId()}", first, wanted)
        try:
            row = _kept(key, part := intake.summarise(source, None, table))
            is_early = context.partitionId() < FAN_IN and number < FIRST_PARTS
            own = pickle.dumps(outline(part)) if is_early else None
            yield row._replace(outline=own if own and len(own) <= SMALL_BYTES else None)
        except LabelsNeeded as needed:
            yield _kept(key, Waiting(source, table, *needed.args), WAITING)
        except ValueError as error:
            yield _failed(key, error)
            return
        first += len(table)


def _tables(batches: Iterator[Any], names: list[str]) -> Iterator[Any]:
    held, size = [], 0
    for batch in itertools.chain(batches, [None]):
        if batch is not None and len(batch):
            held.append(batch)
            size += batch.get_total_buffer_size()
        if held and (batch is None or size >= PART_BYTES):
            yield pa.Table.from_batches(held).rename_columns(names)
            held, size = [], 0


def labels_of(intake: Intake, own: Part | Waiting) -> set[Any]:
    return own.labels if isinstance(own, Part) else intake.labels(own.enough, own.source, own.table)


def completed(intake: Intake, own: Part | Waiting, labels: set[Any]) -> Part:
    return own if isinstance(own, Part) else intake.summarise(own.source, labels, own.table)


class Inlet(NamedTuple):
    """How the rows of one key make a value."""

    number: int
    token: int
    step: Step | None = None


def compute(
    inlets: dict[int, Inlet],
    steps: Sequence[tuple[Step, tuple[Any, ...]]],
    routes: Sequence[Sequence[int]] | None,
    batches: Iterator[Any],
) -> Iterator[Row]:
    """Takes each value through the steps. With `routes`, each of its items is then a row."""
    for key, group in itertools.groupby(_rows(batches), lambda row: row.key):
        rows, inlet = sorted(group, key=lambda row: row.source), inlets.get(key)
        if failures := [row for row in rows if row.kind == FAILED]:
            yield from (row._replace(value=row.value.to_pybytes()) for row in failures)
        elif inlet is None or inlet.token != sum(row.token for row in rows):
            yield _failed(key, RowsChanged())
        else:
            yield from _computed(inlet, rows, steps, routes)


def _computed(
    inlet: Inlet,
    rows: list[Row],
    steps: Sequence[tuple[Step, tuple[Any, ...]]],
    routes: Sequence[Sequence[int]] | None,
) -> Iterator[Row]:
    try:
        items = [pickle.loads(row.value) for row in rows]
        value = inlet.step(*items) if inlet.step else items[0]
        for step, totals in steps:
            value = step(value, *totals)
    except ValueError as error:
        yield _failed(inlet.number, error)
        return
    if routes is None:
        yield _kept(inlet.number, value)
        return
    for index, target in enumerate(routes[inlet.number]):
        item = pickle.dumps(value[index], pickle.HIGHEST_PROTOCOL)
        yield Row(target, inlet.number, DONE, 1, item)


def _rows(batches: Iterator[Any]) -> Iterator[Row]:
    for batch in batches:
        *numbers, values, _ = batch.columns
        buffers = (value.as_buffer() for value in values)
        yield from map(Row, *(own.to_pylist() for own in numbers), buffers, strict=True)


def alone(value: Any) -> list[Any]:
    return [value]


def of_all(merge: Step, *values: Any) -> Any:
    return merge(list(values))
