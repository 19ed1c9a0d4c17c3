"""Every score of a stream: in memory while they fit the limit, and then on disk."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import InputError
from .ranges import (
    Piece,
    Range,
    View,
    choose_cuts,
    draw_sample,
    join_ranges,
    place_ranges,
    size,
    sliced,
    split,
    survey_range,
)
from .ranks import Survey
from .undo import Undo

if TYPE_CHECKING:
    from .spill import Run, SpillFile

# However low the limit: with fewer, the bookkeeping would outweigh the rows.
FEWEST_ROWS = 16_384
# Enough that a range is seldom a tenth larger than intended.
SAMPLES_PER_FILL = 512
# The most (run, range) pairs to keep track of: 100 billion rows at the default limit need 10
# million.
MOST_STRETCHES = 20_000_000


def common_dtype(
    first: tuple[np.dtype[Any], bool], second: tuple[np.dtype[Any], bool]
) -> tuple[np.dtype[Any], bool]:
    """Of pairs of a score dtype and whether some integer of it is too large for a float."""
    dtype, is_huge = np.result_type(first[0], second[0]), first[1] or second[1]
    if is_huge and dtype.kind == "f":
        raise InputError(
            "y_score",
            f"mixes {first[0]} and {second[0]} across batches, and no dtype holds both exactly",
        )
    return dtype, is_huge


def score_type(piece: Piece) -> tuple[np.dtype[Any], bool]:
    scores = piece["scores"]
    is_wide = scores.dtype.kind in "iu" and scores.itemsize == 8
    return scores.dtype.newbyteorder("="), is_wide and max(
        int(scores.max()), -int(scores.min())
    ) > 2**53


class Scores:
    def __init__(self, memory_limit: int, spill_dir: str | None) -> None:
        self.memory_limit, self.spill_dir = memory_limit, spill_dir
        self.type: tuple[np.dtype[Any], bool] | None = None
        # In memory: whole pieces, and one with room to copy small batches into.
        self._pieces: list[Piece] = []
        self._open: Piece = {}
        self._open_rows = self._rows = 0
        # On disk. Each run remembers its file, since a forked child must not write to its parent's.
        self._runs: list[tuple[SpillFile, Run]] = []
        self._samples: list[Piece] = []

    def capacity(self, piece: Piece) -> int:
        """How many such rows fit the limit, together with the space to sweep them."""
        score = max(piece["scores"].itemsize, self.type[0].itemsize if self.type else 0)
        stored = 1 + score + 8 * ("weights" in piece) + 4 * ("series" in piece)
        keys = 16 if "weights" in piece else max(score, 4)
        regrouped = 2 * stored + 12 if "series" in piece else 0
        return max(FEWEST_ROWS, int(0.9 * self.memory_limit / (stored + keys + regrouped)))

    def add(self, piece: Piece, undo: Undo, borrow: bool = False) -> None:
        """With `borrow`, the arrays are kept rather than copied, and must not change."""
        undo.keep(self, "type", "_pieces", "_open", "_open_rows", "_rows", "_runs", "_samples")
        self.type = common_dtype(self.type or score_type(piece), score_type(piece))
        capacity = self.capacity(piece)
        for start in range(0, size(piece), capacity):
            part = (
                sliced(piece, slice(start, start + capacity)) if size(piece) > capacity else piece
            )
            if self._rows + size(part) > capacity:
                self.spill()
            if borrow:
                self._pieces, self._open, self._open_rows = [*self._in_memory(), part], {}, 0
            else:
                self._copy_in(part, capacity)
            self._rows += size(part)

    def restore(self, pieces: list[Piece]) -> None:
        """Takes over rows that are in memory already. They are spilled when more arrive, or
        swept."""
        for piece in pieces:
            self.type = common_dtype(self.type or score_type(piece), score_type(piece))
        self._pieces, self._rows = pieces, sum(map(size, pieces))

    def _copy_in(self, piece: Piece, capacity: int) -> None:
        rows, dtype = size(piece), self._dtype()
        if (
            not self._open
            or self._open_rows + rows > size(self._open)
            or self._open["scores"].dtype != dtype
        ):
            # Few and large, so that the allocator returns them to the system when they are spilled.
            room = max(
                rows, min(max(1024, self._rows, capacity * bool(self._runs)), capacity - self._rows)
            )
            self._pieces, self._open_rows = self._in_memory(), 0
            types = {"flags": np.uint8, "scores": dtype, "weights": np.float64, "series": np.int32}
            self._open = {name: np.empty(room, types[name]) for name in piece}  # type: ignore[call-overload]
        for name, column in self._open.items():
            column[self._open_rows : self._open_rows + rows] = piece[name]
        self._open_rows += rows

    def _dtype(self) -> np.dtype[Any]:
        assert self.type is not None
        return self.type[0]

    def _in_memory(self) -> list[Piece]:
        return (
            [*self._pieces, sliced(self._open, slice(self._open_rows))]
            if self._open_rows
            else self._pieces
        )

    def make_room(self, rows: float) -> None:
        """Spills now, if so many more rows would force it, so that an undo need not hold on to
        these."""
        if self._rows and self._rows + rows > self.capacity(self._in_memory()[0]):
            self.spill()

    def spill(self) -> None:
        from .spill import SpillFile

        if not (pieces := self._in_memory()):
            return
        is_ours = self._runs and self._runs[-1][0].owner == os.getpid()
        file = self._runs[-1][0] if is_ours else SpillFile(self.spill_dir)
        run = file.write(pieces, self._dtype())
        capacity = self.capacity(pieces[0])
        samples = [
            draw_sample(piece, 1 + SAMPLES_PER_FILL * size(piece) // capacity) for piece in pieces
        ]
        vars(self).update(
            _runs=[*self._runs, (file, run)],
            _samples=self._samples + samples,
            _pieces=[],
            _open={},
            _open_rows=0,
            _rows=0,
        )

    def pieces(self) -> Iterator[Piece]:
        """All rows, in pieces that leave room to split them."""
        runs, in_memory = self._runs, self._in_memory()
        for file, run in runs:
            step = self.capacity(self._samples[0]) // 2
            for start in range(0, run.rows, step):
                yield file.read([(run, start, min(run.rows, start + step))])
        yield from in_memory

    def survey(self, view: View) -> Survey:
        self.make_room(0)
        if self._runs:
            return self._survey_on_disk(view)
        pieces = [view.apply(piece, self._dtype()) for piece in self._in_memory()]
        survey = survey_range(pieces, Range(0, view.series, []), view.wanted)
        assert survey is not None
        return survey

    def _survey_on_disk(self, view: View) -> Survey:
        from .spill import SpillFile

        self.spill()
        dtype, capacity = self._dtype(), self.capacity(self._samples[0])
        cuts = choose_cuts([view.apply(sample, dtype) for sample in self._samples], 0.7 * capacity)
        if 2 * len(self._runs) * len(cuts.series) > MOST_STRETCHES:
            raise InputError("memory_limit", "is too low for this many rows")
        file = SpillFile(self.spill_dir)
        try:
            runs, edges = [], np.zeros((2 * len(cuts.series) + 1, 2, 2))
            for piece in self.pieces():
                piece, stretches, more_edges = split(view.apply(piece, dtype), cuts)
                runs.append((file.write([piece], dtype), stretches))
                edges += more_edges
                del piece
            between = []
            for index, place in enumerate(place_ranges(cuts, edges, view)[::2]):
                parts = [(run, int(ends[index, 0]), int(ends[index, 1])) for run, ends in runs]
                between.append(survey_range([file.read(parts)], place, view.wanted))
        finally:
            file.close()
        return join_ranges(between, cuts, edges, view)
