"""Chooses where the rows are scored: here, on Dask or on Spark."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._input.containers import library
from .._report.progress import Progress
from .._sources.batch import Slot
from .._sources.reading import Reading
from .._sources.tables import is_on_dask
from .local import Share, gather
from .state import State, share_evidence


class SharedFiles(NamedTuple):
    """Files for the workers of the active Dask cluster to read."""

    paths: list[str]


def scored[T](
    data: Any,
    wanted: dict[Slot, Any],
    states: list[State],
    reading: Reading,
    bar: Progress,
    finish: Callable[[list[State]], T],
    share: Share | None = None,
) -> T:
    """What `finish` makes of each model's state, once that has all rows."""
    is_on_spark = library(data) == "spark" and hasattr(type(data), "mapInArrow")
    if not (is_on_spark or isinstance(data, SharedFiles) or is_on_dask(data, wanted)):
        gather(data, wanted, states, reading, bar, share)
        share_evidence(states)
        return finish(states)

    from .cluster.job import on_cluster
    from .cluster.parts import Intake

    intake = Intake(states, reading, share)
    if is_on_spark:
        from .spark.cluster import SparkCluster, steadily

        return steadily(lambda: on_cluster(SparkCluster(data, wanted, bar), intake, finish))

    from .._sources.paths import find_files
    from .dask.cluster import DaskCluster
    from .dask.partitions import collection_partitions, file_partitions, matched

    def of_collections(counts_rows: bool) -> T:
        partitions = collection_partitions(data, wanted, counts_rows)
        return on_cluster(DaskCluster(partitions, bar), intake, finish)

    def with_files(states: list[State]) -> T:
        for state in states:
            state.files = found.tally()
        return finish(states)

    if not isinstance(data, SharedFiles):
        return matched(of_collections)
    found = find_files(data.paths)
    cluster = DaskCluster(file_partitions(found.files, wanted, reading), bar)
    return on_cluster(cluster, intake, with_files)
