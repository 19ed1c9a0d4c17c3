"""Metrics of resampled rows. The kernel sums each resample, and the usual formulas read the
sums."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core
from .._batch.figures import arranged
from .._batch.kept import KeptRows
from .._batch.metrics import METRICS, Figures
from .._batch.ranges import sliced
from .._batch.ranks import Ranks, Wanted
from .._batch.rows import probabilities, rising, row_terms, scored_class
from .._batch.summary import Summary, bin_probabilities
from .._formulas import divide
from .._meaning.classes import Classes
from .._types import Array

# Figures held at a time, over all resamples of some groups.
MOST_FIGURES = 2**22

# The key of a figure that comes along with "ece".
ECE_NOISE = "ece noise"

Sum = tuple[Array | None, int, Array | None]


def resample(
    rows: KeptRows, summary: Summary, classes: Classes, names: list[str], by_group: bool
) -> Iterator[tuple[dict[str, Array], Array]]:
    """For a few groups at a time: each metric by group and resample, and the units in each
    group."""
    options = summary.plan.options
    ends = np.array([len(rows["truth"])])
    if by_group:
        rows = sliced(rows, np.argsort(rows["groups"], kind="stable"))
        ends = np.bincount(rows["groups"]).cumsum()
    needs = {METRICS[name].needs for name in names}
    width = (
        8
        + 3 * len(summary.classes)
        + 3 * options.bins * ("bins" in needs)
        + len(Ranks._fields) * (summary.plan.curves + 1)
    )
    step = max(1, MOST_FIGURES // (options.resamples * width))
    for first in range(0, len(ends), step):
        start = int(ends[first - 1]) if first else 0
        own_ends = ends[first : first + step] - start
        own_rows = sliced(rows, slice(start, start + own_ends[-1]))
        with np.errstate(over="ignore", invalid="ignore"):
            figures, units = _resample_groups(own_rows, own_ends, summary, classes, names)
            values = {name: METRICS[name].formula(figures) for name in names}
            if "ece" in names:
                values[ECE_NOISE] = _calibration_noise(figures, len(own_ends))
        yield {name: found.reshape(len(own_ends), -1) for name, found in values.items()}, units


def _calibration_noise(figures: Figures, groups: int) -> Array:
    """How far each resample's bins stray from their usual gaps, in all. By the triangle
    inequality, chance cannot move the ece further than that."""
    weight, _, error = figures.bins
    gaps = divide(error, weight.sum(0), 0.0).reshape(len(error), groups, -1)
    noise: Array = np.abs(gaps - gaps.mean(2, keepdims=True)).sum(0)
    return noise


def _resample_groups(
    rows: KeptRows, ends: Array, summary: Summary, classes: Classes, names: list[str]
) -> tuple[Figures, Array]:
    plan, sizes = summary.plan, np.diff(ends, prepend=0)
    needs = {METRICS[name].needs for name in names}
    clusters, units = (
        _number_clusters(rows["clusters"], sizes) if "clusters" in rows else (None, sizes)
    )
    weights = rows["weights"].astype(np.float64) if "weights" in rows else None
    sums = _sums(rows, sizes, summary, needs)
    pooled = any(name.endswith("_micro") and METRICS[name].needs == "ranks" for name in names)
    curves = []
    if "ranks" in needs:
        curves = _curves(rows | {"scores": rising(plan, rows["scores"])}, plan.curves, pooled)
    wanted = Wanted.for_metrics(names, counted=False)
    design = ends.tolist(), clusters, weights, plan.options.resamples, plan.options.seed
    found = (
        _core.bootstrap(design, list(sums.values()), curves, wanted)
        .reshape(len(ends) * plan.options.resamples, -1)
        .T
    )

    *parts, fields = np.split(found, np.cumsum([count for _, count, _ in sums.values()]))
    totals = dict(zip(sums, parts, strict=True))
    figures = Figures({name: values[0] for name, values in totals.items()})
    if "errors" in needs:
        squares, offset = figures.sums["centred_squares"], figures.sums["centred"]
        spread = squares - offset * divide(offset, figures.sums["weight"])
        figures.sums["spread"] = np.where(spread > 1e-12 * squares, spread, 0.0)
    if "counts" in needs:
        tp, fn, fp = totals["truth"][0::2], totals["truth"][1::2], totals["predicted"]
        figures.counts = arranged(classes, np.stack([tp, fp, fn, tp + fp + fn]))
        figures.averaged = classes.averaged
    if "bins" in needs:
        figures.bins = totals["bin_weight"], None, totals["bin_error"]
    if curves:
        fields = fields.reshape(len(curves), len(Ranks._fields), -1).transpose(1, 0, 2)
        figures.ranks, figures.pooled_ranks = (
            Ranks(*fields[:, : plan.curves]),
            Ranks(*fields[:, plan.curves :]),
        )
    return figures, units


def _number_clusters(clusters: Array, sizes: Array) -> tuple[Array, Array]:
    """Numbers each group's clusters from zero in the order of their first rows, and counts them."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    _, first_rows, codes = np.unique(
        groups << 32 | clusters, return_index=True, return_inverse=True
    )
    units = np.bincount(groups[first_rows])
    numbers = np.argsort(np.argsort(first_rows))[codes] - (units.cumsum() - units)[groups]
    return numbers.astype(np.uint32), units


def _sums(rows: KeptRows, sizes: Array, summary: Summary, needs: set[Any]) -> dict[str, Sum]:
    plan, truth, predicted = summary.plan, rows["truth"], rows["predicted"]
    sums: dict[str, Sum] = {"weight": (None, 1, None)}
    if needs & {"errors", "probabilities"}:
        for name, term in row_terms(plan, truth, predicted, rows.get("scores")).items():
            values = _core.term_values(*term)
            sums[name] = None, 1, np.where(rows.get("weights", 1) == 0, 0, values)
    if "errors" in needs:
        by = np.repeat(np.arange(len(sizes)), sizes), len(sizes)
        centre, offset, _ = _core.moments(truth, rows.get("weights"), by)
        centred = truth - centre[by[0]] - offset[by[0]]
        sums |= {"centred": (None, 1, centred), "centred_squares": (None, 1, centred**2)}
    if "counts" in needs:
        count, wrong = len(summary.classes), truth != predicted
        sums["truth"] = 2 * truth.astype(np.uint32) + wrong, 2 * count, None
        sums["predicted"] = predicted.astype(np.uint32), count, wrong.astype(np.float64)
    if "bins" in needs:
        shares, truth = probabilities(plan, rows["scores"]), scored_class(plan, truth)
        bins = (
            bin_probabilities(shares, plan.options.bins).astype(np.uint32),
            plan.options.bins,
        )
        sums |= {
            "bin_weight": (*bins, None),
            "bin_error": (*bins, _core.term_values("error", 0.0, truth, shares)),
        }
    return sums


def _curves(rows: KeptRows, count: int, pooled: bool) -> list[tuple[Array, Array, int]]:
    truth, scores = rows["truth"], rows["scores"]
    if count == 1:
        return [(truth.astype(np.uint8), scores, 1)]
    curves = [((truth == column).view(np.uint8), scores[:, column], 1) for column in range(count)]
    if pooled:
        curves.append(
            ((truth[:, None] == np.arange(count)).view(np.uint8).ravel(), scores.ravel(), count)
        )
    return curves
