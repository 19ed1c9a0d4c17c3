"""Brings the entries of each range together, in as few rounds as a cluster's fan-out allows."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from . import ranges
from .protocol import Cluster, Spread, Step
from .ranges import Bundle, Cuts, Split


def exchanged(
    cluster: Cluster,
    entries: Step,
    values: Spread,
    cuts: Cuts,
    steps: Sequence[Step],
    *handles: Any,
) -> Spread:
    """Sends all entries to their ranges, and returns the result of each range's step.

    `entries` is called with each of the values and then the `handles`, and returns that value's
    entries. Each of the `steps` is called with the bundles of its range.
    """
    rounds = max(1, math.ceil(math.log(cuts.ranges, cluster.fan_out) - 1e-9))
    first_split = functools.partial(split_part, entries, cuts, _bounds(cuts.ranges, rounds))
    splits = cluster.map(first_split, values, *handles)
    # Each run of neighbouring ranges, and the number of splits that hold some of it.
    runs = [(0, cuts.ranges, len(values))]
    for later in reversed(range(rounds)):
        routes, targets, next_runs = list[range](), list[Step](), []
        for first, end, count in runs:
            bounds = [first + bound for bound in _bounds(end - first, later + 1)]
            # With this many tasks for each bundle, a task gets about as much as a split held.
            tasks = math.ceil(count / (len(bounds) - 1)) if later else 1
            start, stop = len(targets), len(targets) + tasks * (len(bounds) - 1)
            routes += [range(start + own * tasks // count, stop, tasks) for own in range(count)]
            for low, high in itertools.pairwise(bounds):
                step = steps[low]
                if later:
                    step = functools.partial(
                        ranges.split, cuts.within(low, high), _bounds(high - low, later)
                    )
                targets += [step] * tasks
                next_runs.append((low, high, tasks))
        splits, runs = cluster.exchange(splits, routes, targets), next_runs
    return splits


def split_part(entries: Step, cuts: Cuts, bounds: list[int], *values: Any) -> Split:
    return ranges.split(cuts, bounds, Bundle(entries(*values)))


def _bounds(count: int, rounds: int) -> list[int]:
    """Where to divide `count` ranges into as few bundles as `rounds` exchanges allow."""
    bundles = min(count, math.ceil(count ** (1 / rounds) - 1e-9))
    return [count * bundle // bundles for bundle in range(bundles + 1)]
