"""The Rust kernels.

A column is a NumPy vector of bools, integers or floats in any layout, or a tuple of such vectors
that continue one another. Errors call the first two arguments `y_true` and `y_pred`.
"""

from typing import Any, TypeAlias, final

from ._types import Array, Classes, Values

Column: TypeAlias = Any
Weights: TypeAlias = Column | None

__version__: str

def threads() -> int: ...
def vector_levels() -> list[str]:
    """The instruction sets that this CPU has, best first."""

def use_vector_level(name: str, /) -> None: ...

@final
class LabelCounts:
    def __len__(self) -> int: ...
    def labels(self) -> Array: ...
    def right_and_wrong(self) -> tuple[float, float]: ...
    def of_class(self, label: object, /) -> tuple[float, float, float] | None:
        """True positives, false positives and false negatives, if the label occurs."""

    def by_class(self) -> tuple[Array, Array, Array]: ...
    def matrix(self, order: list[int] | None = None, whole: bool = False, /) -> Array:
        """Of the classes at these positions, where -1 is one that never occurs. `whole` is
        int64."""

def count_labels(
    y_true: Column, y_pred: Column, weights: Weights, with_matrix: bool, /
) -> LabelCounts: ...
def count_indicators(
    y_true: tuple[Any, ...],
    y_pred: tuple[Any, ...],
    shape: tuple[int, int],
    weights: Weights,
    by_row: bool,
    /,
) -> tuple[Array, Array, Array]:
    """Each side is `(matrix, negative, positive)`, or each is `(indptr, indices)`."""

def two_labels(y_true: Column, /) -> tuple[int, int]:
    """The first two labels met, rising; the same one twice if there is no other."""

def distinct_labels(y_true: Column, /) -> Array: ...
def number_kinds(y_true: Column, /) -> tuple[bool, bool]:
    """Whether any value has a fraction, and whether any is other than 0 and 1."""

def natural_order(texts: list[str], /) -> Array:
    """The positions of the texts, ordered with 2 before 10."""

def encode_records(records: Array, width: int, /) -> tuple[Array, Array]:
    """The code of each `width`-byte record, and the bytes of the distinct records."""

def encode_strings(items: list[Any], /) -> tuple[Array, list[str]]:
    """Codes and distinct strings. The codes stop short at an item that is not a string."""

def plain_numbers(items: list[Any], /) -> Array | None:
    """The list as an array, if it holds only floats or only integers that fit int64."""

def recode(codes: Column, table: Array, /) -> Array: ...
def sum_term(
    name: str,
    parameter: float,
    y_true: Column,
    y_pred: Column,
    weights: Weights,
    classes: Classes | None = None,
    /,
) -> tuple[Values, float]:
    """A term's weighted sum for each output, and the total weight. One side may be a float."""

def term_values(name: str, parameter: float, y_true: Column, y_pred: Column, /) -> Array:
    """Each row's term, for one output after another."""

def spreads(
    y_true: Column, y_pred: Column, weights: Weights, centre_errors: bool, /
) -> tuple[Values, Values, float]:
    """Sums of squares of the errors and of the centred truth, and the total weight."""

def trapezoid(x: Column, y: Column, /) -> tuple[float, int | None, int | None]:
    """The signed area, and the rows at which `x` first rises and first falls."""

def quantile(values: Column, weights: Weights, share: float, /) -> list[float]: ...
def measure(
    name: str,
    most_fpr: float,
    y_true: Column,
    classes: Classes,
    y_score: Column,
    weights: Weights,
    /,
) -> tuple[float, float, float, bool]:
    """The value, the weight of negatives and of positives, and whether the curve turns back."""

def measure_each(
    name: str,
    most_fpr: float,
    y_true: Column,
    classes: list[Classes],
    y_score: Array,
    weights: Weights,
    by_row: bool,
    /,
) -> tuple[Array, Array, Array, bool]:
    """`measure` for each column or row: of an indicator matrix, given one entry in `classes`, or
    of a vector of labels, given one for each column."""

def curve(
    name: str, y_true: Column, classes: Classes, y_score: Column, weights: Weights, thin: bool, /
) -> tuple[list[Array], Array | None, float, float]:
    """A curve's arrays, the bytes of its scores if they are not among those, and class weights."""

def gains(
    y_true: Array,
    y_score: Array,
    places: int,
    log_base: float,
    share_ties: bool,
    normalize: bool,
    /,
) -> Array: ...
def reduce_classes(
    name: str, y_true: Column, classes: Array, y_score: Array, /
) -> tuple[Array, int, float]:
    """A value for each row; then the row whose scores add up furthest from 1, and their sum."""

def one_vs_one(y_true: Column, classes: Array, y_score: Array, /) -> Array: ...

# Codes from zero, and how many groups they number.
Groups: TypeAlias = tuple[Column, int]
# The series, the bytes of the scores, the false positives and the true positives of some steps.
Points: TypeAlias = tuple[Array, Array, Array, Array] | None

def factorize(values: Column, /) -> tuple[Array, Array]:
    """Codes for whole numbers, and the distinct ones in rising order."""

def combine(major: Groups, minor: Groups, /) -> Array: ...
def bin(values: Column, edges: Array, /) -> Array:
    """How many of the edges each value is above."""

def sum_terms(
    terms: list[tuple[str, float]],
    y_true: Column,
    y_pred: Column,
    weights: Weights,
    by: Groups | None,
    /,
) -> Array:
    """A row for each term, and a column for each group."""

def moments(y_true: Column, weights: Weights, by: Groups | None, /) -> list[Array]:
    """For each group: a centre, the mean's offset from it, and the sum of squares about the
    mean."""

def survey(
    y_true: Column,
    classes: Classes,
    y_score: Column,
    weights: Weights,
    series: tuple[Column, int, int] | None,
    wanted: tuple[Any, ...],
    standings: list[tuple[int, Any, Any]],
    /,
) -> tuple[Array, list[Points]]:
    """The fields of `Ranks` for each series (given by codes, the first and their number), and the
    points of the gains, the sketch and the frontier."""

def split_ranges(
    flags: Column,
    y_score: Column,
    weights: Weights,
    series: Column | None,
    cut_series: list[int],
    cut_scores: Array,
    /,
) -> tuple[list[Array | None], list[int], list[Any]]:
    """The bytes of the four columns in order of range, where each range ends, and edge weights."""

class CsvError(ValueError):
    """Its arguments are the line from zero, the problem, a column or count, and the text found."""

@final
class CsvLayout:
    def __new__(
        cls, separator: str, least_cells: int, most_cells: int, columns: list[tuple[int, str]]
    ) -> CsvLayout: ...
    def unfinished(self, text: str, /) -> str:
        """What follows the last whole record."""

    def find_decimal(self, text: str, doubt_points: bool, /) -> str | None: ...
    def read(self, text: str, decimal: str, /) -> tuple[list[tuple[Array, Any]], Array, int]:
        """Each column (floats; integers and their missing rows; or codes and their text), the line
        of each row, and the number of lines."""

def bootstrap(
    design: tuple[list[int], Array | None, Array | None, int, int],
    sums: list[tuple[Array | None, int, Array | None]],
    curves: list[tuple[Array, Array, int]],
    wanted: tuple[Any, ...],
    /,
) -> Array:
    """For each group and resample: the cells of each sum, then the `Ranks` of each curve.

    The design is the groups' ends, the clusters, the weights, the number of resamples and the seed.
    A sum is each row's cell, their number and each row's value. A curve is flags, scores, and how
    many of them a row has.
    """

def placements(flags: Array, y_score: Column, /) -> Array: ...
