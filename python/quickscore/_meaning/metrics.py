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
    "average_precision log_loss brier",
    "multiclass": "accuracy balanced_accuracy precision_macro recall_macro f1_macro f1_weighted "
    "mcc roc_auc_macro log_loss brier",
    "regression": "rmse mse mae mape r2 max_error",
}


class Metric(NamedTuple):
    # The first of its names, without any average or parameter.
    name: str
    average: str | None
    has_averages: bool
    # "amounts", "truth", "predictions", "scores", "ranks" or "probabilities".
    input: str
    # "any", "two" or "several".
    classes: str
    # "none", "wilson", "delong" or "bootstrap".
    interval: str
    is_count: bool
    undefined_when: str
    meaning: str

    @property
    def needs_scores(self) -> bool:
        return self.input in ("scores", "ranks", "probabilities")


@functools.lru_cache(1024)
def metric(name: str) -> Metric:
    try:
        found = _core.Metric(name)
    except KeyError:
        offer = near_matches(name.partition("@")[0], known_names())
        raise InputError("metrics", f"has the unknown name {show(name)}. {offer}") from None
    return Metric(*(getattr(found, field) for field in Metric._fields))


def known_names() -> list[str]:
    """Every name, without the parameter that some take."""
    table = _core.Metric.table()
    averaged = [names for names, has_averages, _ in table if has_averages]
    return [
        *(name for names, *_ in table for name in names),
        *(f"{name}_{average}" for names in averaged for name in names for average in AVERAGES),
    ]
