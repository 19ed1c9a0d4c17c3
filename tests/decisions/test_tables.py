"""ks, gini, ece and the gains and calibration tables, against plain code."""

import numpy as np
import pytest
from quickscore import evaluate, roc_auc_score

from .cases import command, parquet, scored

ALL = {"metrics": ["ks", "gini", "ece"], "tables": ["gains", "calibration"]}


def ks(y, p, weights):
    _, step = np.unique(p, return_inverse=True)
    tp, fp = (np.bincount(step, weights * (y == side)).cumsum() for side in (1, 0))
    return np.abs(tp / tp[-1] - fp / fp[-1]).max()


def gains(y, p, weights, bins):
    """A bin ends at the first score by which another share of the (whole) weights is complete."""
    scores, step = np.unique(-p, return_inverse=True)
    passed = np.bincount(step, weights).cumsum()
    lowest = -scores[np.unique(np.searchsorted(passed * bins, np.arange(1, bins + 1) * passed[-1]))]
    base_rate = np.average(y, weights=weights)
    for index, (high, low) in enumerate(zip([np.inf, *lowest], lowest, strict=False)):
        own, so_far = weights * ((p < high) & (p >= low)), weights * (p >= low)
        yield {
            "bin": index + 1,
            "lowest_score": low,
            "weight": own.sum(),
            "positives": own @ y,
            "positive_rate": own @ y / own.sum(),
            "lift": own @ y / own.sum() / base_rate,
            "cumulative_share": so_far.sum() / weights.sum(),
            "gain": so_far @ y / (weights @ y),
            "cumulative_lift": so_far @ y / so_far.sum() / base_rate,
        }


def calibration(y, p, weights, bins):
    for index in range(bins):
        own = weights * (((p > index / bins) | (index == 0)) & (p <= (index + 1) / bins))
        if own.any():
            yield {
                "bin": index + 1,
                "above": index / bins,
                "up_to": (index + 1) / bins,
                "weight": own.sum(),
                "mean_probability": np.average(p, weights=own),
                "positive_rate": np.average(y, weights=own),
            }


@pytest.mark.parametrize(("rows", "limit"), [(200, "1GiB"), (50_000, "1GiB"), (50_000, 1)])
@pytest.mark.parametrize(("decimals", "bins"), [(None, 10), (1, 10), (2, 7), (2, 1)])
@pytest.mark.parametrize("unit", [None, 0.1])
def test_overall_and_by_group(rows, limit, decimals, bins, unit):
    y, p = scored(rows, decimals=decimals)
    random = np.random.default_rng(1)
    by = random.choice([2, 0, 1], rows, p=[0.6, 0.2, 0.2])
    counts = random.integers(4, size=rows) if unit else np.ones(rows)
    options = {"sample_weight": unit and unit * counts, "bins": bins, "memory_limit": limit}
    found = evaluate(y_true=y, y_score=p, by=by, **options, **ALL).to_dict()
    subsets = [by >= 0, by == 0, by == 1, by == 2]
    for part, chosen in zip([found, *found["groups"]], subsets, strict=True):
        own = y[chosen], p[chosen], counts[chosen]
        tables = {"gains": list(gains(*own, bins)), "calibration": list(calibration(*own, bins))}
        gaps = (
            row["weight"] * abs(row["mean_probability"] - row["positive_rate"])
            for row in tables["calibration"]
        )
        gini = 2 * roc_auc_score(*own[:2], sample_weight=own[2]) - 1
        assert part["metrics"] == pytest.approx(
            {"ks": ks(*own), "gini": gini, "ece": sum(gaps) / own[2].sum()}
        )
        for name, table in tables.items():
            for row in table:
                row |= {key: row[key] * (unit or 1) for key in {"weight", "positives"} & set(row)}
            own_rows = [{key: row[key] for key in table[0]} for row in part[name]]
            assert own_rows == [pytest.approx(row, abs=1e-9) for row in table]


def test_ties_share_a_bin():
    scores = [0.9] + [0.5] * 8 + [0.1]
    table = evaluate(y_true=[1, 0] * 5, y_score=scores, bins=5, **ALL).table("gains")
    assert (table["lowest_score"], table["weight"]) == ([0.5, 0.1], [9, 1])
    assert evaluate(y_true=[1, 0], y_score=[0.0, -0.0], **ALL).table("gains")["weight"] == [2]


@pytest.mark.parametrize("rows", [500, 40_000])
def test_row_order_changes_no_table(rows):
    y, p = scored(rows, decimals=2)
    orders = np.arange(rows), np.argsort(y), np.argsort(-p)
    first, *others = (evaluate(y_true=y[at], y_score=p[at], by=at % 3, **ALL) for at in orders)
    for report in others:
        for by_group in False, True:
            assert report.table("gains", by_group) == first.table("gains", by_group)
            for name, column in report.table("calibration", by_group).items():
                assert column == pytest.approx(
                    first.table("calibration", by_group)[name], rel=1e-12
                )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bin_of_probabilities_includes_its_upper_edge(dtype):
    p = (np.arange(11) / 10).astype(dtype)
    table = evaluate(y_true=np.arange(11) % 2, y_score=p, **ALL).table("calibration")
    assert table["weight"] == [2] + [1] * 9


def test_ks_is_two_sided():
    assert evaluate(y_true=[1, 1, 0, 0], y_score=[1, 2, 3, 4], **ALL).metrics == {
        "ks": 1,
        "gini": -1,
    }


def test_groups_without_positives_or_weight():
    columns = {"y_true": [0, 0, 0, 1, 0, 1], "y_score": np.linspace(0, 1, 6)}
    report = evaluate(**columns, by=list("aabbcc"), sample_weight=[1, 1, 0, 0, 1, 1], **ALL)
    assert np.isnan(report.table("gains", True)["lift"]).tolist() == [True, True, False, False]
    groups = report.to_dict()["groups"]
    assert [np.isnan(group["metrics"]["ks"]) for group in groups] == [True, True, False]


def test_flags(tmp_path, capsys):
    y, p = scored(200)
    flags = "--true y --score p --metrics ks,gini,ece --tables gains,calibration --bins 4"
    expected = evaluate(y_true=y, y_score=p, bins=4, **ALL).to_dict()
    assert command(capsys, parquet(tmp_path, y=y, p=p), flags) == expected
