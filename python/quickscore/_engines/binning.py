"""The rows by bins of their scores: for calibration, and for the stability index."""

import numpy as np

from .._meaning.options import USUAL_CONFIDENCE
from .._report.tables import SHARE, Table, bases_of_bins, calibration_table, ends_of_bins
from .._types import Array
from .findings import Findings


def calibration(findings: Findings, by_group: bool) -> Table:
    options, scale, cuts = findings.plan.options, findings.plan.scale, None
    if options.binning == "quantile":
        last_scores = _last_scores(findings, by_group)
        cuts = last_scores[:, :-1].ravel()
        sums = _tally(findings, by_group, cuts, options.quantiles)
        bounds = {"highest_score" if scale.is_low else "lowest_score": scale.rising(last_scores)}
    else:
        sums = findings.finished.bins(by_group)
        edges = np.array(options.edges or np.arange(options.quantiles + 1) / options.quantiles)
        bounds = {"above": edges[:-1], "up_to": edges[1:]}
    bases = _bases(findings, by_group, sums, cuts)
    ends = None if bases is None else ends_of_bins(bases, options.confidence or USUAL_CONFIDENCE)
    return calibration_table(sums, bounds, ends)


def weights_in_bins_of(findings: Findings, group: int) -> Array:
    """The weight of every group in each grade, or else in each of one group's bins, of which the
    outer ones are open."""
    plan = findings.plan
    groups, last_scores, *_ = findings.finished.gains(True)[0]
    if plan.grades:
        ranks = plan.scale.rising(np.arange(1, len(plan.grades) + 1, dtype=last_scores.dtype))
        return _tally(findings, True, -np.sort(-ranks)[:-1], len(ranks))[..., 0]
    # A score so common that it fills a bin would hide the rarer ones that share the bin with it.
    last_scores = last_scores[groups == group]
    cuts = np.column_stack([_just_above(last_scores), last_scores]).ravel()[:-1]
    weights = _tally(findings, True, cuts, len(cuts) + 1)[..., 0]
    above, tied = weights[:, ::2], weights[:, 1::2]
    fills_a_bin = tied[group] * plan.options.quantiles >= weights[group].sum()
    is_parted = fills_a_bin & (above[group] > 0)
    return np.hstack([above[:, is_parted], tied + above * ~is_parted])


def _just_above(scores: Array) -> Array:
    if scores.dtype.kind == "f":
        return np.nextafter(scores, np.inf)
    most = True if scores.dtype == bool else np.iinfo(scores.dtype).max
    return np.asarray(scores + (scores < most))


def _last_scores(findings: Findings, by_group: bool) -> Array:
    """By group and bin. Where ties leave a group fewer bins, its last score is repeated."""
    (groups, scores, *_), weights = findings.finished.gains(by_group)
    starts = np.searchsorted(groups, np.arange(len(weights) // 2 + 1))
    places = starts[:-1, None] + np.arange(findings.plan.options.quantiles)
    return scores[np.minimum(places, starts[1:, None] - 1)]


def _tally(findings: Findings, by_group: bool, cuts: Array, bins: int) -> Array:
    rows = findings.state.elsewhere or findings.accumulator
    return rows.revisit(by_group, cuts, bins).reshape(-1, bins, 3)


def _bases(findings: Findings, by_group: bool, sums: Array, cuts: Array | None) -> Array | None:
    """Of each bin's share of positives. With weights or clusters, they take the bootstrap."""
    bases = bases_of_bins(sums[..., 0], sums[..., 1])
    if findings.plan.is_plain:
        return bases
    bootstrap = findings.bootstrap([], by_group)
    if bootstrap.resampler is None or not findings.plan.options.confidence:
        return None
    if cuts is not None:
        bootstrap.resampler.rebin(cuts, sums.shape[1])
    for some in bootstrap.run():
        # A share rests on the weight of its bin alone.
        some.draws[..., 2] = some.draws[..., 1]
        for index in range(sums.shape[1]):
            own = np.ascontiguousarray(bases[some.groups, index])
            bases[some.groups, index] = SHARE.resampled(own, some.figure(index))
    return bases
