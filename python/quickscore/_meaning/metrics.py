"""The names of metrics. The table that defines them is the engine's, in src/metrics."""

import functools
from typing import NamedTuple

from .. import _core
from .._errors import InputError, near_matches, show

CELLS = "tp", "fp", "fn", "tn"
AVERAGES = "macro", "micro", "weighted"

# The default metrics of each task. Each is reported if the inputs allow it.
DEFAULTS = {
    "binary": "tp fp fn tn accuracy balanced_accuracy precision recall f1 fpr mcc roc_auc "
    "average_precision log_loss brier positive_rate mean_score",
    "multiclass": "accuracy balanced_accuracy precision_macro recall_macro f1_macro f1_weighted "
    "mcc roc_auc_macro log_loss brier",
    "multilabel": "accuracy hamming_loss precision_macro recall_macro f1_macro f1_micro "
    "roc_auc_macro average_precision_macro",
    "regression": "rmse mse mae mape r2 max_error",
    "ranking": "ndcg ndcg@10 map mrr precision@10 recall@10 hit_rate@10 gauc",
}


class Metric(NamedTuple):
    """A row of the engine's table of metrics."""

    # The first of its names, without any average or parameter.
    name: str
    average: str | None
    has_averages: bool
    # Whether it is an average whose statistics also give each class's own value.
    has_class_values: bool
    # "amounts", "truth", "predictions", "scores", "ranks", "probabilities", "relevance" or
    # "queries".
    input: str
    # "any", "two", "several" or "multilabel".
    classes: str
    # The kind of quantity, as `Interval` in src/metrics names it, or "none".
    interval: str
    # The closed-form method of its interval, if any: first for several classes, then for two.
    closed_forms: tuple[str | None, str | None]
    is_count: bool
    undefined_when: str
    meaning: str

    @property
    def needs_scores(self) -> bool:
        return self.input in ("scores", "ranks", "probabilities", "relevance", "queries")


@functools.lru_cache(1024)
def metric(name: str, task: str | None = None) -> Metric:
    """Looks up a metric by name, or raises an error that offers other names.

    The task matters only for multilabel rows and for queries, where some names have a meaning of
    their own and some have none.
    """
    try:
        found = _core.Metric(name, task)
    except KeyError:
        if task == "ranking":
            offer = "ndcg, map, mrr, precision, recall, hit_rate (each also with @k) or gauc"
            problem = f"has {name}, which pools all rows: leave out query=, or ask for {offer}"
            raise InputError("metrics", problem) from None
        if task == "multilabel":
            problem = f"has {name}, which is not for multilabel rows{offer_averages(name)}"
            raise InputError("metrics", problem) from None
        offer = near_matches(name.partition("@")[0], known_names())
        raise InputError("metrics", f"has the unknown name {show(name)}. {offer}") from None
    return Metric(*(getattr(found, field) for field in Metric._fields))


def is_auc(name: str) -> bool:
    """Whether it is the area under one whole ROC curve, on any scale."""
    return metric(name).name in ("roc_auc", "gini") and metric(name).average is None


def offer_averages(name: str) -> str:
    """The end of a message that refuses a metric for two classes."""
    stem, tail = metric(name).name, "".join(name.partition("@")[1:])
    offer = f": use {stem}_macro{tail}, {stem}_micro{tail} or {stem}_weighted{tail}"
    return offer if metric(name).has_averages else ""


def without_average(name: str) -> str:
    stem, mark, parameter = name.partition("@")
    return stem.removesuffix(f"_{metric(name).average}") + mark + parameter


def known_names() -> list[str]:
    """Every name, without the parameter that some take."""
    table = _core.Metric.table()
    averaged = [names for names, has_averages, _ in table if has_averages]
    return [
        *(name for names, *_ in table for name in names),
        *(f"{name}_{average}" for names in averaged for name in names for average in AVERAGES),
    ]
