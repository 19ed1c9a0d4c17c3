"""The Rust kernels.

A column is a NumPy vector of bools, integers or floats in any layout, or a tuple of such vectors
that continue one another. Errors call the first two arguments `y_true` and `y_pred`.
"""

from collections.abc import Sequence
from typing import Any, final

from ._types import Array, Classes, Values

type Column = Any
type Weights = Column | None

__version__: str
MAX_MATRIX_CLASSES: int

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

def count_matches(y_true: Column, y_pred: Column, /) -> int | None:
    """How many rows are equal. None unless both hold integers of one dtype."""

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

@final
class Texts:
    """Distinct strings, which become Python objects only when they are asked for."""

    def __len__(self) -> int: ...
    def __getitem__(self, code: int, /) -> str: ...
    def tolist(self) -> list[str]: ...

@final
class ArrowColumn:
    """All the chunks of an object with Arrow's PyCapsule interface. A table is a struct column."""

    def __new__(cls, source: object, argument: str, /) -> ArrowColumn: ...
    def __len__(self) -> int: ...
    def slice(self, start: int, end: int) -> ArrowColumn: ...
    @property
    def fields(self) -> list[str] | None:
        """The names of the columns, if this is a table."""
    def field(self, index: int, argument: str) -> ArrowColumn: ...
    @property
    def depth(self) -> int:
        """How many levels of lists there are around each value."""
    def items(self, argument: str) -> tuple[ArrowColumn, Array]:
        """Those of lists, end to end, and each list's length, or -1 if it is null."""
    @property
    def categories(self) -> ArrowColumn | None:
        """The values of an ordered dictionary."""
    @property
    def is_text(self) -> bool: ...
    @property
    def format(self) -> str:
        """The type of the values, as the C interface spells it."""
    @property
    def extension(self) -> tuple[str, str] | None:
        """The name and the metadata of an extension type."""
    @property
    def row_bytes(self) -> int:
        """About how many bytes a decoded row takes."""
    @property
    def is_in_place(self) -> bool:
        """Whether decoding allocates nothing for a row."""
    def decode(
        self, argument: str, exact_decimals: bool
    ) -> tuple[list[Array], str, int | None, Texts | list[bytes] | None, Array | None]:
        """The bytes of each part, their dtype, a matrix's width, the levels if the numbers are
        codes, and a mask of the null rows."""

@final
class ArrowStream:
    """The chunks of an object with `__arrow_c_stream__`, one at a time."""

    def __new__(cls, source: object, argument: str, /) -> ArrowStream: ...
    def __iter__(self) -> ArrowStream: ...
    def __next__(self) -> ArrowColumn: ...

def encode_records(records: Array, width: int, /) -> tuple[Array, Array]:
    """The code of each `width`-byte record, and the bytes of the distinct records."""

def encode_strings(items: list[Any], /) -> tuple[Array, list[str]]:
    """Codes and distinct strings. The codes stop short at an item that is not a string."""

def plain_numbers(items: list[Any], /) -> Array | None:
    """The list as an array, if it holds only floats or only integers that fit int64."""

def rounded(value: float, like: Array, /) -> float:
    """The nearest number of the array's float type."""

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

def median_errors(y_true: Column, y_pred: Column, weights: Weights, /) -> list[float]: ...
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
def factorize(values: Column, /) -> tuple[Array, Array]:
    """Codes for whole numbers, and the distinct ones in rising order."""

def split_ranges(
    flags: Column,
    y_score: Column,
    weights: Weights,
    series: Column | None,
    cut_series: list[int],
    cut_scores: Array,
    columns: list[Column],
    /,
) -> tuple[list[Array], list[int], list[Any]]:
    """The `columns` in order of range, where each range ends, and edge weights."""

# The flags of the rows of several curves, any counts, and where each curve ends.
type Curves = tuple[Array, Array, Sequence[int] | Array]
# A curve, the weight of each class above some of its rows, and that of all its rows.
type Offset = tuple[int, list[float], list[float]]

def placements(curves: Curves, scores: Column, offsets: list[Offset], /) -> Array:
    """DeLong's, of each row. `offsets` are for the curves that have more rows elsewhere."""

def gap_sums(curves: Curves, ours: Array, theirs: Array, /) -> Array:
    """For each curve and class: the rows, the gaps between two placements, and their squares."""

class CsvError(ValueError):
    """Its arguments are the line from zero, the problem, a column or count, and the text found."""

@final
class CsvLayout:
    def __new__(
        cls,
        dialect: tuple[str, str, bool],
        least_cells: int,
        most_cells: int,
        columns: list[tuple[int, str]],
    ) -> CsvLayout:
        """The dialect is the separator; "doubled", "backslash" or "none" for how a quote is escaped
        inside quotes; and whether all text is quoted, so that a bare NA is no value."""
    def unfinished(self, text: str, /) -> str:
        """What follows the last whole record."""

    def find_decimal(self, text: str, doubt_points: bool, /) -> str | None: ...
    def read(self, text: str, decimal: str, /) -> tuple[list[tuple[Array, Any]], Array, int]:
        """Each column (floats; integers and their missing rows; or codes and their text), the line
        of each row, and the number of lines."""

# The formulas take floats or arrays of one shape, and give NaN where they are undefined. Classes
# are the first axis.
def of_class(
    name: str, parameter: float, tp: Values, fp: Values, fn: Values, tn: Values, /
) -> Values: ...
def of_classes(name: str, tp: Values, fp: Values, fn: Values, /) -> Values: ...
def of_pair(name: str, first: Values, second: Values, /) -> Values: ...
def true_negatives(tp: Values, fp: Values, fn: Values, /) -> Values: ...
def class_mean(values: Values, weights: Values, /) -> Values:
    """Of the values that are not NaN. Unweighted if their weights add up to 0."""

def entropy(shares: Array, /) -> float: ...

@final
class Metric:
    """A row of the table of metrics. Its attributes are those of `_meaning.metrics.Metric`."""

    def __new__(cls, name: str, task: str | None) -> Metric: ...
    @staticmethod
    def table() -> list[tuple[list[str], bool, str | None]]:
        """Each metric's names, whether it has averages, and the rule for any parameter."""

@final
class Plan:
    def __new__(
        cls,
        metrics: list[str],
        *,
        task: str,
        width: int,
        ignored: tuple[int | None, str] | None,
        scoring: tuple[Any, ...] | None,
        has_predictions: bool,
        weighted: bool,
        has_counts: bool,
        key_columns: int,
        clustered: bool,
        bins: int,
        edges: Sequence[float] | None,
        gains: int,
        calibration: bool,
        classes_by_group: bool,
        intervals: bool,
        closed_forms: bool,
        retains_rows: bool,
        frontier: tuple[float, float, float] | None,
        memory_limit: int,
        max_name_bytes: int,
        spill_dir: str | None,
    ) -> Plan:
        """The task is "ranking"; "labels", each of which is a class; or else "classes",
        "multilabel" or "amounts", of which there are `width`. `scoring` is the number of columns,
        their type, whether low is positive, the boundary for floats and for integers, and the sum
        tolerance."""
    def max_held_entries(self, score_bytes: int) -> int: ...
    def limit_to_retain(self, count: int) -> int:
        """The memory limit under which so many rows, or queries, are kept for the bootstrap."""

# Labels or group keys: a column of whole numbers, or one of codes with a list or `Texts`.
type Keys = Any
# Keys as their kinds, their numbers or the ends of their text, and all text.
type Packed = tuple[Array, Array, Array]
# The classes in order (-1 for one that never occurred), those that averages cover, the place of one
# that they never cover (or -1), and the metrics.
type Arrangement = tuple[list[int], list[bool] | None, int, list[int]]
# The series, scores, false positives and true positives of some steps.
type Points = tuple[Array, Array, Array, Array]

@final
class Accumulator:
    rows: int
    ignored: int
    weight: float
    # Whether all scores were.
    is_bfloat16: bool
    groups: int
    label_count: int
    has_spilled: bool
    memory: int
    def __new__(cls, plan: Plan, labels: list[tuple[Any, int]] = ..., /) -> Accumulator: ...
    def settle(self, keep: bool) -> None:
        """Commits or abandons what was staged. Staging again commits it too."""
    def fork(self, more_rows: int) -> Accumulator: ...
    def replanned(self, plan: Plan) -> Accumulator | None:
        """A copy to finish under another plan, if that gathers the same."""
    def emptied(self) -> Accumulator:
        """One with the same plan and labels, and no rows."""
    def has_every_label(self) -> bool:
        """Whether it has rows, and each label's class is the truth of some that have weight."""
    def labels(self) -> list[Any]: ...
    def unknown_labels(
        self, name: str, column: Keys, truth: Keys, sample: int | None, most: int
    ) -> list[tuple[Any, int]]:
        """Each with its first row, among a sample or all of the rows that are not ignored."""
    def are_probabilities(self) -> tuple[bool, bool]:
        """Whether the scores lie in [0, 1], and whether those of each row add up to 1."""
    def weight_norms(self) -> list[float]: ...
    def extremes(self) -> tuple[list[float], list[float]]:
        """The lowest score of each predicted class, and the highest."""
    def counts(self) -> Array:
        """For each class: TP, FP, FN, and whether it occurs, or for multilabel rows TN."""
    def sums_of_squares(self) -> list[float] | None:
        """Of the errors, of the errors about their mean, and of the truth about its mean."""
    def key_ranks(self) -> list[Array | None]:
        """For each column, the place of each group's key, unless only Python can order them."""
    def keys(self, groups: Array) -> tuple[list[Packed], list[Any]]: ...
    def revisit(
        self, by_group: bool, given: Array, bins: int | None, whole: Accumulator | None = None, /
    ) -> Array:
        """One more pass over the scores of two classes, whose sums add up over any parts. Given
        cuts, for each cell or for all, those are three for each bin, as in `Finished.bins`. Without
        `bins` they are for a fit, given a line for each cell."""
    def finish(
        self, arrangement: Arrangement, swept: list[Any] | None = None, revisit: Any = None, /
    ) -> Finished:
        """The last two stand in for its own sweeps and passes, if the scores are elsewhere."""
    def resampler(
        self, by_group: bool, arrangement: Arrangement, finished: Finished | None
    ) -> Resampler | None:
        """Queries are known only once they are `finished`."""
    def to_parts(self) -> dict[str, Any]: ...
    @staticmethod
    def from_parts(plan: Plan, parts: dict[str, Any]) -> Accumulator: ...
    def jobs(self) -> list[int]:
        """How many series each sweep has: first those overall, then those by group."""
    def outline(self, sample_size: int) -> Accumulator: ...
    def places(self, whole: Accumulator) -> Array:
        """The number that each group has in the `whole` outline."""
    def entries(self, job: int, whole: Accumulator | None) -> dict[str, Array]:
        """In the terms of the `whole` outline. Without one, this outline's own sample."""
    def score_range(self, entries: dict[str, Any], cells: int, limit: int) -> dict[str, Any]:
        """As `sweep_range`, for whole queries. Each one's figures are kept if the limit allows."""
    def sweep_range(
        self,
        job: int,
        entries: dict[str, Any],
        all: int,
        first: int,
        count: int,
        offsets: list[Offset],
    ) -> tuple[Any, ...]: ...

def stage_rows(
    accumulators: list[Accumulator],
    sides: list[tuple[Keys, Keys | None, list[tuple[Any, int]]]],
    scores: Column | list[Column] | None,
    order: list[int] | None,
    weights: Weights,
    by: list[Keys],
    cluster: Keys | None,
    lends: bool,
    counts: Array | None = None,
    /,
) -> None:
    """Stages a batch in every accumulator or in none. Each has its own true and predicted values,
    and the class of each label that it has not met."""

def stage_merge(ours: list[Accumulator], theirs: list[Accumulator], /) -> None: ...
def decode_keys(packed: Packed, objects: list[Any], count: int | None, /) -> list[Any]: ...

@final
class Repeater:
    """Adds NumPy batches of the form of one that was added before."""

    @staticmethod
    def of(accumulators: list[Accumulator], order: Any, batch: Any, /) -> Repeater | None: ...
    def add(self, y_true: Any, y_pred: Any, y_score: Any, weights: Any, by: Any, /) -> bool:
        """False, with nothing added, for another form, a new label or a bad value."""
    def afresh(self, *batch: Any) -> Accumulator | None:
        """The batch alone, which it may borrow, under the first accumulator's plan and labels.
        None where `add` would give False, or unless it `has_every_label`. Its group keys may have
        any form."""
    def flush(self) -> None:
        """Stages the small batches that are waiting."""

@final
class Finished:
    # The rows, their weight, and each metric.
    overall: list[float]
    # The ROC AUC of the first curve, and the weight of its classes.
    ranking: tuple[float, list[float]] | None
    groups_lacking_curves: int
    def groups(self, order: Array) -> Array:
        """A row for each figure of `overall`."""
    def areas(self) -> Array:
        """For each class: ROC AUC, average precision, and the weight of negatives and positives."""
    def classes(self, by_group: bool) -> Array:
        """By group and class: its weight, and its value of each metric that has one."""
    def confusion(self) -> tuple[Array, Array] | None:
        """The row and column of some cells, which may repeat, and their weights."""
    def query_counts(self, by_group: bool) -> list[int]:
        """All queries, those without a relevant row, and those without any other."""
    def queries(self, by_group: bool) -> dict[str, Any] | None:
        """Their "groups", "sizes", "weights" and "metrics", if those were kept; and their "keys",
        if those were too."""
    def scatter(self) -> Array: ...
    def bins(self, by_group: bool) -> Array:
        """By group and bin: the weight, that of the positives, and that expected of them."""
    def gains(self, by_group: bool) -> tuple[Points, Array]: ...
    def frontier(self) -> Points: ...
    def bases(self, by_group: bool, metric: int) -> Array:
        """A row for each cell, with the fields of `Basis` in src/intervals."""
    def sketch(self, by_group: bool) -> Points: ...

# What `Resampler.run` gave, which figure to read of it, and for clusters the mean weight of a row.
type Figure = tuple[Array, list[int], int, list[float] | None]

@final
class Model:
    """How a metric varies from one sample to the next."""

    # From its least value to its greatest.
    span: float
    def __new__(cls, metric: Metric, has_two_classes: bool, has_probabilities: bool) -> Model: ...
    def normal(self) -> Model:
        """One whose interval reaches equally far to each side, as textbooks have it."""
    @staticmethod
    def bases_of_shares(shares: Array, trials: Array) -> Array: ...
    def ends(self, bases: Array, z: float) -> Array:
        """The low and the high end for each basis, at the level of a normal quantile."""
    def resampled(self, bases: Array, some: Figure) -> Array:
        """The bases, with the spread that their resamples show."""
    def difference(self, ours: Array, theirs: Array, correlations: Array, z: float) -> Array:
        """For each pair of bases: the two ends, and the normal quantile of the p-value."""
    def resampled_difference(
        self, ours: Array, theirs: Array, resamples: Sequence[Figure], z: float
    ) -> Array: ...

@final
class Resampler:
    groups: int
    # The metrics, and then any bins.
    figures: int
    def rebin(self, cuts: Array, bins: int) -> None: ...
    def run(
        self, first: int, count: int, resamples: int, seed: int, min_units: int
    ) -> tuple[Array, list[int]]:
        """By group, resample and figure, a value and two totals; and the rows or clusters of each
        group."""
    def rows(self) -> dict[str, Any]:
        """In order of group, with the "ends" of those."""
