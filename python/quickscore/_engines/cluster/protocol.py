"""What Dask or Spark must do for a job. They schedule, move, retry and spill; nothing else."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from .parts import Intake

# A function of its arguments alone. It changes none of them, so it is safe to run twice.
type Step = Callable[..., Any]
# Values in order, with a length. Each lies somewhere on the cluster, or has yet to be computed.
type Spread = Any

# The most values that one task merges.
FAN_IN = 16


class Total(NamedTuple):
    """The result of `Cluster.reduce`."""

    value: Any
    # Pass this to `Cluster.map` in place of the value, which may then stay on the cluster.
    handle: Any


class Cluster(Protocol):
    name: str
    # The most bundles that one task makes. More ranges than this take further rounds of exchange.
    fan_out: int

    def capacity(self) -> tuple[float, int]:
        """The bytes that one task may use, and the number of tasks that keeps every core busy."""

    def read(self, intake: Intake) -> tuple[Spread, Spread]:
        """Makes a `Part` of every partition, and returns the kept parts and their outlines."""

    def map(self, step: Step, values: Spread, *handles: Any) -> Spread:
        """Calls the step with each value, followed by the totals that the handles stand for."""

    def exchange(
        self, splits: Spread, routes: Sequence[Sequence[int]], steps: Sequence[Step]
    ) -> Spread:
        """Item `j` of split `i` goes to step `routes[i][j]`. Each step takes its items in order."""

    def keep(self, values: Spread, progress: str) -> Spread:
        """Computes the values, so that they can be used more than once."""

    def reduce(self, merge: Callable[[list[Any]], Any], values: Spread) -> Total:
        """Merges neighbours in a tree."""

    def collect(self, values: Spread, progress: str = "") -> list[Any]: ...

    def release(self) -> None:
        """Frees all that was kept."""
