"""ROC AUC and average precision on Dask, for which the engine ranks the scores on the cluster."""

from typing import Any

import numpy as np

from ... import _core
from ..._engines.cluster.job import on_cluster
from ..._engines.cluster.parts import Intake
from ..._engines.dask.cluster import DaskCluster
from ..._engines.dask.partitions import InMemory, Partition
from ..._engines.local import plan_reading
from ..._engines.reporting import Outcome
from ..._engines.state import State
from ..._errors import InputError
from ..._input.classes import named_classes
from ..._input.labels import read_labels
from ..._input.numbers import read_scores, read_weights
from ..._meaning.options import Options
from ..._report.progress import Progress
from ..._sources.batch import Slot
from .. import areas
from .arguments import Arguments, Function, NeedsAllRows, Settings, require_no_negative


class RecodedPartition(InMemory):
    """A partition for `evaluate`, with each label replaced by the number of its column."""

    def __init__(self, number: int, slots: list[Slot], recode: Function) -> None:
        super().__init__(number, {}, slots)
        self.recode = recode

    def columns(self, *blocks: Any) -> dict[Slot, Any]:
        columns = super().columns(*blocks)
        truth, columns["y_score", None] = columns["y_true", None], columns.pop(("y_pred", None))
        return columns | {("y_true", None): self.recode(read_labels(truth)) if len(truth) else []}


def from_ranks(name: str, rows: Arguments, settings: Settings) -> Any:
    is_roc, width, average = name == "roc_auc_score", rows.width, settings.get("average", "macro")
    area = areas.ROC_AUC if is_roc else areas.AVERAGE_PRECISION
    pos_label = settings.get("pos_label", 1)
    assert width is not None
    is_ovr = settings.get("multi_class") == "ovr" if is_roc else pos_label == 1
    if settings.get("max_fpr") not in (None, 1) or (
        width > 1 and (width == 2 or not is_ovr or average == "samples")
    ):
        raise NeedsAllRows

    def check(y_true: Any, y_score: Any, sample_weight: Any) -> None:
        scores, weights = read_scores(y_score), read_weights(sample_weight)
        if len(y_score) != len(y_true):
            raise InputError("y_pred", f"has {len(y_score)} rows, but {{y_true}} has {len(y_true)}")
        # The kernel checks the scores and weights, with the messages of the drop-in functions.
        _core.sum_term("absolute_error", 0.0, 0.0, scores, weights)
        require_no_negative(weights)
        if is_roc and width > 1:
            areas.require_probabilities(np.broadcast_to(0, len(y_true)), np.arange(width), scores)

    labels = rows.checked_labels(check)
    if width == 1:
        rows.require_two(labels)
        positive = labels[-1] if is_roc else pos_label
        named_classes(read_labels(labels), positive)

        def recode(truth: Any) -> Any:
            code = truth.code_of(positive)
            flags = (
                np.zeros(truth.codes.shape, bool) if code is None else np.equal(truth.codes, code)
            )
            return flags.reshape(-1)
    else:
        listed = settings.get("labels")
        areas.ordered_classes(read_labels(labels), listed, width)
        listed = labels if listed is None else listed

        def recode(truth: Any) -> Any:
            codes, classes = areas.ordered_classes(truth, listed, width)
            return np.searchsorted(classes, codes).reshape(-1)

    is_pooled = width == 1 or average == "micro"
    metric = area.name + ("" if width == 1 else "_micro" if is_pooled else "_macro")
    options = Options((metric,), score_type="raw", labels=None if width == 1 else (*range(width),))
    partitions = [
        Partition(RecodedPartition(number, list(rows.columns), recode), blocks)
        for number, blocks in enumerate(rows.partitions)
    ]
    reading = plan_reading(options, {("y_score", None): None})
    roc_auc, precision, negatives, positives = on_cluster(
        DaskCluster(partitions, Progress(False)),
        Intake([State(options)], reading),
        lambda states: Outcome(states[0]).finished.areas().T,
    )
    values = roc_auc if is_roc else precision
    if is_pooled:
        return float(area.finish((values.item(), negatives.item(), positives.item(), False), None))
    return area.average_of((values, negatives, positives, False), None, average)
