"""The names of metrics. The table that defines them is the engine's, in src/metrics."""

import functools
from typing import NamedTuple

from .. import _core
from .._errors import InputError, near_matches, show

CELLS = "tp", "fp", "fn", "tn"
AVERAGES = "macro", "micro", "weighted"

# Each is reported if the inputs allow it.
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
    # The method of its interval that needs no bootstrap, if any: for several classes, and for two.
    closed_forms: tuple[str | None, str | None]
    is_count: bool
    undefined_when: str
    meaning: str

    @property
    def needs_scores(self) -> bool:
        return self.input in ("scores", "ranks", "probabilities", "relevance", "queries")


@functools.lru_cache(1024)
def metric(name: str, task: str | None = None) -> Metric:
    """For multilabel rows or queries, some names have a meaning of their own and some none."""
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
