"""Numbers as text. Those of a cell share one style, and those of a column do where they can."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# One tiny number gives the rest of its column no more decimals than this.
MAX_SHARED_DECIMALS = 6
# Outside this range, the zeros would be too many to count.
SMALLEST_PLAIN, LARGEST_PLAIN = 1e-9, 1e12


class Estimate(NamedTuple):
    """A value and its interval, which is empty if there is none."""

    value: str
    span: str


def number(value: float) -> str:
    return numbers([value])[0]


def numbers(values: Sequence[float]) -> list[str]:
    return list(map(_written, values, _styles(list(map(abs, values))), strict=True))


def estimates(
    values: Sequence[float], lows: Sequence[float], highs: Sequence[float]
) -> list[Estimate]:
    cells = list(zip(values, lows, highs, strict=True))
    # A value whose interval holds zero may lie near it by chance, so the interval sets the style.
    sizes = [
        max(-low, high) if low < 0 < high else abs(value or high) for value, low, high in cells
    ]
    return [
        Estimate(
            _written(value, style),
            "" if math.isnan(low + value) else f"{low:{style}} to {high:{style}}",
        )
        for (value, low, high), style in zip(cells, _styles(sizes), strict=True)
    ]


def p_value(value: float, is_bound: bool = False) -> str:
    """A p-value as text. A bound is rounded up, so that it stays true."""
    if value < 1e-4 or (is_bound and value < 1):
        return f"< {max(1, math.ceil(round(value * 1e4, 6))) / 1e4:.4f}"
    return _written(float(value), ".4f")


def percent(confidence: float) -> str:
    return f"{100 * confidence:g}%"


def _written(value: float, style: str) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return "undefined" if math.isnan(value) else format(value, style)


def _styles(sizes: list[float]) -> list[str]:
    """A format for each cell of a column, which leaves it at least two significant digits."""
    plain = [size for size in sizes if SMALLEST_PLAIN <= size < LARGEST_PLAIN] or [1]
    largest = max(plain)
    usual = 1 if largest >= 1e4 else 2 if largest >= 100 else 4
    if largest < 1e-3:
        usual = _decimals(largest, 3)
    shared = max(usual, min(_decimals(min(plain), 2), MAX_SHARED_DECIMALS))
    common, least = f"z,.{shared}f", max(10.0 ** (1 - shared), SMALLEST_PLAIN)

    def own(size: float) -> str:
        is_plain = SMALLEST_PLAIN <= size < LARGEST_PLAIN
        return f"z,.{_decimals(size, 2)}f" if is_plain else ".3e"

    return [
        own(size) if 0 < size < least or LARGEST_PLAIN <= size < math.inf else common
        for size in sizes
    ]


def _decimals(size: float, significant: int) -> int:
    return significant - 1 - math.floor(math.log10(size))
