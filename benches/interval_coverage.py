"""How often 95% intervals hold the true value: `python benches/interval_coverage.py [WORD]`.

Each case is simulated many times, as the groups of one call. The true value is that of two million
rows of the same population. The width is the median interval over the range that holds 95% of the
estimates, so 1 is as narrow as an honest interval gets. A set whose metric is undefined is left
out, and any other that lacks an interval is a miss.
"""

import argparse
import itertools
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from quickscore import compare, evaluate

POPULATION = 2_000_000
RATES = "accuracy precision recall specificity iou"
TABLES = "f1 fbeta@2 balanced_accuracy mcc kappa lr_positive lr_negative"
CURVES = "roc_auc average_precision ks"
LOSSES = "log_loss brier mean_score calibration_slope calibration_intercept"
AVERAGES = "f1_macro f1_weighted precision_macro recall_macro iou_macro balanced_accuracy"
MEANS = "rmse mae mape bias"
RESAMPLED = "r2 wape median_absolute_error"


class Case(NamedTuple):
    kind: str
    name: str
    metrics: str
    rows: int
    # Gives the columns of so many rows. Two models make a case of differences.
    draw: object
    sets: int = 1000


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def scores(
    positives, negatives, auc, spread=1, grades=0, weights="", cluster=1, alike=0.0, rival=0
):
    """Normal scores, for so many of each class on average. The rows of a cluster share their class,
    and `alike` of their variance."""
    rows = positives + negatives

    def draw(random, count):
        y = (random.random(count // cluster) < positives / rows).repeat(cluster)
        noise = alike**0.5 * random.normal(size=count // cluster).repeat(cluster)
        noise += (1 - alike) ** 0.5 * random.normal(size=count)

        def model(auc, noise):
            shift = np.hypot(1, spread) * NormalDist().inv_cdf(auc)
            p = sigmoid(np.where(y, shift + spread * noise, noise) - shift / 2)
            return (np.floor(p * grades) + 0.5) / grades if grades else p

        columns = {"y_true": y, "y_score": model(auc, noise)}
        if rival:
            other = 0.8 * noise + 0.6 * random.normal(size=count)
            columns["y_score"] = [columns["y_score"], model(rival, other)]
        if weights == "uneven":
            columns["sample_weight"] = random.lognormal(0, 1, count)
        elif weights:
            columns["sample_weight"] = np.where(y, 1, 20.0)
        return columns | ({"cluster": np.arange(count) // cluster} if cluster > 1 else {})

    return rows, draw


def risks(rows, log_odds, spread, weights=False, cluster=1, rival=0):
    """Calibrated probabilities, unless the rows of a cluster share a risk that the model lacks."""

    def draw(random, count):
        x = log_odds + spread * random.normal(size=count)
        hidden = (cluster > 1) * random.normal(size=count // cluster).repeat(cluster)
        columns = {"y_true": random.random(count) < sigmoid(x + hidden), "y_score": sigmoid(x)}
        if rival:
            noises = zip((0.5, rival), random.normal(size=(2, count)), strict=True)
            columns["y_score"] = [sigmoid(x + size * noise) for size, noise in noises]
        columns |= {"sample_weight": random.lognormal(0, 1, count)} if weights else {}
        return columns | ({"cluster": np.arange(count) // cluster} if cluster > 1 else {})

    return rows, draw


def classes(sizes, right, weights=False, scored=False, rival=0):
    shares = np.array(sizes) / sum(sizes)

    def draw(random, count):
        y, other = random.choice(len(sizes), (2, count), p=shares)
        luck = random.random(count)
        columns = {"y_true": y, "y_pred": np.where(luck < right, y, other)}
        if rival:
            luck = np.where(random.random(count) < 0.3, random.random(count), luck)
            columns["y_pred"] = [columns["y_pred"], np.where(luck < rival, y, other)]
        if scored:
            logits = random.normal(size=(count, len(sizes))) + right * np.eye(len(sizes))[y]
            columns = {"y_true": y, "y_score": logits, "score_type": "logit"}
        return columns | ({"sample_weight": random.lognormal(0, 1, count)} if weights else {})

    return sum(sizes), draw


def sales(rows, skew, weights=False, cluster=1, rival=0):
    def draw(random, count):
        level = random.lognormal(4, skew or 0.2, count // cluster).repeat(cluster)
        y = level + 0.2 * (level if skew else 50) * random.normal(size=count).clip(-4, 4)
        columns = {"y_true": y, "y_pred": level}
        if rival:
            noises = zip((0.1, rival), random.normal(size=(2, count)), strict=True)
            columns["y_pred"] = [level * (1 + size * noise) for size, noise in noises]
        columns |= {"sample_weight": random.lognormal(0, 1, count)} if weights else {}
        return columns | ({"cluster": np.arange(count) // cluster} if cluster > 1 else {})

    return rows, draw


def searches(queries, gap):
    def draw(random, count):
        y = random.random(count) < 0.15
        scores = gap * y + random.normal(size=count)
        return {"y_true": y, "y_score": scores, "query": np.arange(count) // 10}

    return 10 * queries, draw


def cases():
    binary = f"{RATES} {TABLES} {CURVES}"
    sizes = (10, 190), (20, 20), (30, 1000)
    for size, auc, spread in itertools.product(sizes, (0.5, 0.75, 0.9, 0.98), (0.5, 1, 2)):
        name = "{}/{} rows, AUC {}, spread {}".format(*size, auc, spread)
        yield Case("small", name, binary, *scores(*size, auc, spread))
    for size, auc in itertools.product(sizes, (0.75, 0.95)):
        name = "{}/{} rows, AUC {}".format(*size, auc)
        yield Case("ties", f"{name}, 4 grades", CURVES, *scores(*size, auc, grades=4))
        yield Case("small", name, "partial_auc@0.2", *scores(*size, auc))
        for weights in "uneven", "class":
            own = scores(*size, auc, weights=weights)
            yield Case("weights", f"{name}, {weights} weights", binary, *own)
    for size, auc, alike in itertools.product(((50, 250), (100, 100)), (0.75, 0.95), (0.1, 0.9)):
        name = "{}/{} rows in fives, AUC {}, alike {}".format(*size, auc, alike)
        yield Case("clusters", name, binary, *scores(*size, auc, cluster=5, alike=alike))
    for size, auc in ((2000, 2000), 0.8), ((500, 20_000), 0.75), ((1000, 10_000), 0.95):
        name = "{}/{} rows, AUC {}".format(*size, auc)
        yield Case("large", name, binary, *scores(*size, auc), 500)
    for shape in (50, 0, 1), (50, 0, 5), (200, -3.5, 1.5), (1000, -5, 1.5):
        name = "{} risks, log odds {} ± {}".format(*shape)
        yield Case("small", name, f"{LOSSES} d2_brier_score positive_rate", *risks(*shape))
    yield Case("large", "5000 risks", LOSSES, *risks(5000, -2, 1.5), 500)
    yield Case("weights", "300 risks", LOSSES, *risks(300, -2, 1.5, weights=True), 500)
    for clusters, size in (15, 20), (30, 200):
        own = risks(clusters * size, -1, 1.5, cluster=size)
        name = f"{clusters} clusters of {size} risks"
        yield Case("clusters", name, "accuracy f1 roc_auc log_loss brier", *own, 400)

    tail = [round(300 / rank) for rank in range(1, 101)]
    for name, sizes, right in (
        ("3 classes of 10", [10] * 3, 0.6),
        ("3 classes of 10, mostly right", [10] * 3, 0.9),
        ("classes of 10, 300 and 300", [10, 300, 300], 0.8),
        ("10 classes of 20", [20] * 10, 0.9),
        ("100 classes of 10", [10] * 100, 0.7),
        ("100 classes of 3 to 300", tail, 0.7),
        ("1000 classes of 10", [10] * 1000, 0.7),
        ("400 classes of 5", [5] * 400, 0.7),
    ):
        sets = 300 if sum(sizes) > 1000 else 1000
        yield Case("classes", name, f"{AVERAGES} mcc kappa", *classes(sizes, right), sets)
        if sum(sizes) <= 1000:
            yield Case("weights", name, AVERAGES, *classes(sizes, right, weights=True), 400)
    yield Case("large", "5 classes of 1000", f"{AVERAGES} mcc", *classes([1000] * 5, 0.7), 400)
    of_scores = "roc_auc_macro roc_auc_ovo average_precision_macro log_loss accuracy@2"
    for sizes, gap in ([10] * 4, 1), ([10] * 4, 3), ([10, 100, 100], 2):
        name = f"scores for classes of {sizes}, gap {gap}"
        yield Case("classes", name, of_scores, *classes(sizes, gap, scored=True), 500)

    for rows, skew in (20, 0), (40, 0), (50, 0.8), (200, 0.8):
        name = f"{rows} {'skewed' if skew else 'normal'} errors"
        yield Case("amounts", name, f"{MEANS} {RESAMPLED}", *sales(rows, skew))
    yield Case("large", "5000 errors", f"{MEANS} {RESAMPLED}", *sales(5000, 0), 400)
    yield Case("weights", "100 errors", f"{MEANS} {RESAMPLED}", *sales(100, 0, weights=True))
    yield Case("clusters", "30 sets of 5 skewed errors", MEANS, *sales(150, 0.5, cluster=5))
    for queries, gap in (20, 1), (20, 4), (500, 2):
        name = f"{queries} queries, gap {gap}"
        yield Case("queries", name, "ndcg@3 map mrr hit_rate@3 gauc", *searches(queries, gap))

    paired = "roc_auc average_precision ks accuracy recall precision f1 balanced_accuracy mcc"
    aucs = (0.75, 0.75), (0.95, 0.95), (0.75, 0.85), (0.9, 0.98), (0.95, 0.98)
    for size, (auc, rival) in itertools.product(((10, 190), (20, 20), (30, 300)), aucs):
        name = "{}/{} rows, AUC {} and {}".format(*size, auc, rival)
        yield Case("differences", name, paired, *scores(*size, auc, rival=rival), 600)
    for name, own in (
        ("2000/2000 rows", scores(2000, 2000, 0.8, rival=0.82)),
        ("30/300 rows, uneven weights", scores(30, 300, 0.9, rival=0.95, weights="uneven")),
        ("50/250 rows in fives", scores(50, 250, 0.9, cluster=5, alike=0.8, rival=0.95)),
    ):
        yield Case("differences", name, paired, *own, 400)
    for rival in 0.5, 1:
        own = risks(200, -3, 1.5, rival=rival)
        yield Case("differences", f"200 risks, noise {rival}", "log_loss brier ece", *own, 600)
    for rows, skew, rival in itertools.product((20, 100), (0, 0.8), (0.1, 0.2)):
        name = f"{rows} errors, skew {skew}, noise {rival}"
        yield Case("differences", name, "rmse mae r2", *sales(rows, skew, rival=rival), 600)
    for sizes in [10] * 3, [10] * 100:
        name, own = f"{len(sizes)} classes of 10", classes(sizes, 0.7, rival=0.85)
        yield Case("differences", name, "f1_macro balanced_accuracy", *own, 400)


def simulated(case, random, resamples=299):
    """For each metric: the true value, and the estimate and the two ends of every set."""
    names = case.metrics.split()
    population = case.draw(random, POPULATION // case.rows * case.rows)
    population.pop("cluster", None)
    columns = case.draw(random, case.sets * case.rows)
    columns |= {"by": np.arange(case.sets).repeat(case.rows), "metrics": names}
    columns |= {"confidence": 0.95, "resamples": resamples, "memory_limit": "4GiB"}
    role = "y_score" if "y_score" in columns else "y_pred"
    if not isinstance(columns[role], list):
        truth, groups = evaluate(**population, metrics=names), evaluate(**columns).groups
        return {
            name: (truth[name], groups.metrics[name], *groups.intervals[name][:2]) for name in names
        }
    old, new = (evaluate(**population | {role: own}, metrics=names) for own in population[role])
    rows = compare(**columns).group_differences
    return {
        name: (
            new[name] - old[name],
            *np.array([row[3:7] for row in rows if row.metric == name]).T,
        )
        for name in names
    }


def figures(true, value, low, high, p_value=None):
    """The coverage, the width and, between models that are equal, the share of false alarms."""
    is_null = p_value is not None and abs(true) < 0.05 * np.nanstd(value)
    alarms = np.mean(p_value <= 0.05) if is_null else 0
    value, low, high = (own[np.isfinite(value)] for own in (value, low, high))
    honest = np.ptp(np.quantile(value, [0.025, 0.975]))
    # Rounding must not make a miss of an interval that ends at the true value.
    covered = (low - 1e-9 <= true) & (true <= high + 1e-9)
    return covered.mean(), np.nanmedian(high - low) / honest if honest else np.nan, alarms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the cases of this kind")
    parser.add_argument("--seed", type=int, default=0)
    given, found = parser.parse_args(), {}
    for number, case in enumerate(cases()):
        if given.word in case.kind:
            for name, own in simulated(case, np.random.default_rng([given.seed, number])).items():
                found.setdefault((case.kind, name), []).append((*figures(*own), case.name))
    print(f"{'kind':12}{'metric':25}cases median  least  width   most alarms  worst case")
    for (kind, name), rows in sorted(found.items()):
        shares, widths, alarms, _ = zip(*rows, strict=True)
        print(
            f"{kind:12}{name:25}{len(rows):5}{np.median(shares):7.1%}{min(shares):7.1%}"
            f"{np.nanmedian(widths):7.2f}{np.nanmax(widths):7.2f}{max(alarms):7.1%}"
            f"  {min(rows)[-1]}"
        )


if __name__ == "__main__":
    main()
