"""Sets models side by side, and tests each against the first."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._report.comparison import Comparison, Difference
from .._report.exports import records
from .._report.report import Report
from . import paired
from .intervals import TOO_FEW
from .methods import holm, min_resamples
from .paired import Sample

TESTS = {"delong": paired.delong, "mcnemar": paired.mcnemar}


class Model(NamedTuple):
    report: Report
    # The method of each metric's paired test.
    methods: dict[str, str | None]
    # It takes the metrics to resample, and whether to do so by group.
    sample: Callable[[list[str], bool], Sample]


def compared(models: dict[str, Model], confidence: float) -> Comparison:
    baseline, notes = next(iter(models.values())), list[str]()
    shared = {
        name: method
        for name, method in baseline.methods.items()
        if all(name in model.methods for model in models.values())
    }
    if unshared := {name for model in models.values() for name in model.methods} - set(shared):
        names = ", ".join(sorted(unshared))
        notes.append(f"Not compared, since not every model has them: {names}.")
    overall = _differences(models, shared, confidence, False, notes)
    by_group = baseline.report.groups and _differences(models, shared, confidence, True, notes)
    reports = {name: model.report for name, model in models.items()}
    return Comparison(reports, overall, confidence, list(dict.fromkeys(notes)), by_group or [])


def _differences(
    models: dict[str, Model],
    methods: dict[str, str | None],
    confidence: float,
    by_group: bool,
    notes: list[str],
) -> list[Difference]:
    """Tests each model against the first, and adds to `notes`.

    The differences are listed by group, then by model and then by metric. Holm's adjustment covers
    them all.
    """
    first, *others = models
    resampled = [name for name, method in methods.items() if method == "bootstrap"]
    samples = [model.sample(resampled, by_group) for model in models.values()]
    reports = [model.report for model in models.values()]
    results = [(by_group and report.groups) or report.overall for report in reports]
    rows: list[Any] = [sample.rows for sample in samples]
    pairs = [own.paired_with(rows[0]) for own in rows[1:]] if all(rows) else []
    can_resample = all(sample.bootstrap.resampler for sample in samples)
    # An end may be infinite, and then leave no difference.
    with np.errstate(invalid="ignore", over="ignore"):
        has_draws = can_resample and resampled
        tests = paired.bootstrap(samples, confidence) if has_draws else [{} for _ in others]
        for own, pair, sample in zip(tests, pairs, samples[1:], strict=False):
            own |= {
                name: TESTS[method](pair, sample, samples[0], name, confidence)
                for name, method in methods.items()
                if method in TESTS
            }

    # For each group, model and metric: the difference, and then the fields of `Tests`.
    figures = np.full((len(results[0].rows), len(others), len(methods), 5), np.nan)
    for (model, own), (place, name) in itertools.product(enumerate(tests), enumerate(methods)):
        with np.errstate(invalid="ignore"):
            difference = results[model + 1].metrics[name] - results[0].metrics[name]
        cells, is_finite = figures[:, model, place], np.isfinite(difference)
        cells[:, 0] = difference
        if name in own:
            cells[is_finite, 1:] = np.transpose(own[name])[is_finite]
    for model, pair in enumerate(pairs):
        is_alike = reports[model + 1].labels == reports[0].labels
        is_zero = figures[:, model, :, 0] == 0
        if is_zero.any() and is_alike and pair.is_alike:
            figures[:, model][is_zero, 1:] = 0, 0, 1, False

    keys: Any = records(results[0].by, len(figures)) if by_group else [None]
    flat = figures.reshape(-1, 5)
    labels = itertools.product(keys, others, methods.items())
    lines = zip(labels, flat.tolist(), holm(flat[:, 3]).tolist(), strict=True)
    found = [
        Difference(model, first, name, difference, low, high, p, method, adjusted, bound == 1, by)
        for (by, model, (name, method)), (difference, low, high, p, bound), adjusted in lines
    ]
    where, bootstrap = " in some groups" * by_group, samples[0].bootstrap
    if can_resample:
        notes += _doubts(found, where)
        if resampled and bootstrap.options.resamples < (needed := min_resamples(confidence)):
            notes.append(
                f"The bootstrap needs at least {needed:,} resamples to test at this level."
            )
    elif pairs:
        if resampled:
            reason = bootstrap.why_no_rows(len(models))
            notes.append(f"There is no bootstrap test for {', '.join(resampled)}: {reason}.")
        notes += _doubts([row for row in found if row.method != "bootstrap"], where)
    else:
        notes.append(f"There is no paired test: {bootstrap.why_no_rows(len(models))}.")
    return found


def _doubts(differences: list[Difference], where: str) -> list[str]:
    """Notes on tests that could not be made, or that found no variation to judge by."""

    def names(rows: Iterable[Difference]) -> str:
        return ", ".join(dict.fromkeys(row.metric for row in rows))

    untested = [row for row in differences if math.isnan(row.low) and math.isfinite(row.difference)]
    notes = [
        f"Too few rows to test the difference in {lacking}{where}: {reason}."
        for method, reason in TOO_FEW.items()
        if (lacking := names(row for row in untested if row.method == method))
    ]
    if largest := names(row for row in untested if row.method is None):
        notes.append(f"{largest} is not tested, since new rows may have any larger error.")
    if flat := names(row for row in differences if row.low == row.high != 0):
        notes.append(
            f"The difference in {flat} shows no variation{where or ' in these rows'}, so its "
            "interval has no width and its p-value overstates the evidence."
        )
    return notes
