"""Writes the fixtures of the current format: `python -m tests.batch.pickles.write`.

Those that exist are never replaced. Beside each pickle are a batch to add to it, its reports
before and after, and its state dict.
"""

import json
import pickle
from pathlib import Path

from quickscore import Evaluator
from quickscore._engines.stored import FORMAT

from .. import cases

SCORED = {"y_true": "y", "y_score": "p"}
FIXTURES = {
    "binary": (cases.binary, SCORED | {"by": "g", "sample_weight": "w"}, {"tables": ["gains"]}),
    "multiclass": (cases.multiclass, SCORED, {"labels": cases.CLASSES}),
    "labels": (cases.multiclass, {"y_true": "y", "y_pred": "guess", "by": ["g", "y"]}, {}),
    "regression": (cases.regression, {"y_true": "y", "y_pred": "guess", "by": "g"}, {}),
    "confidence": (cases.binary, SCORED | {"cluster": "g"}, {"confidence": 0.9, "resamples": 20}),
    "multilabel": (
        cases.multilabel,
        SCORED | {"by": "g"},
        {"task": "multilabel", "ignore": -1, "confidence": 0.9, "resamples": 20}
        | {"metrics": list(cases.OF_MULTILABEL)},
    ),
    "outputs": (cases.outputs, {"y_true": "y", "y_pred": "guess", "by": "g"}, {}),
    "top": (cases.multiclass, SCORED, {"metrics": ["accuracy@2", "ece"], "ignore": 2}),
    "queries": (cases.ranked, SCORED | {"query": "q", "by": "g"}, {"tables": ["queries"]}),
    "means": (cases.binary, SCORED | {"by": "g"}, {"confidence": 0.9}),
    "low": (cases.binary, SCORED | {"by": "g"}, {"score_type": "logit", "positive_when": "low"}),
    "errors": (
        cases.regression,
        {"y_true": "y", "y_pred": "guess", "by": "g"},
        {"confidence": 0.9},
    ),
    "counts": (
        cases.counted,
        SCORED | {"by": "day:month", "count": "n", "sample_weight": "w"},
        {"reference": "2026-01", "tables": ["calibration"], "bins": [0, 0.3, 1], "resamples": 20},
    ),
    "empty": (cases.binary, SCORED, {"metrics": ["f1", "roc_auc"], "threshold": 0.4}),
}


def write(name, make, roles, options):
    path = Path(__file__).with_name(f"{name}-{FORMAT}.pickle")
    if path.exists():
        return
    evaluator, before = Evaluator(**options), None
    if name != "empty":
        evaluator.update(make(40, groups=2), **roles)
        before = json.loads(evaluator.result().to_json())
    path.write_bytes(pickle.dumps(evaluator, 4))
    state = repr(evaluator.state_dict())
    batch = {key: column.tolist() for key, column in make(12, 1, groups=3).items()}
    evaluator.update(batch, **roles)
    after = json.loads(evaluator.result().to_json())
    record = {"before": before, "batch": batch, "roles": roles, "after": after}
    record |= {"options": options, "state_dict": state}
    path.with_suffix(".json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    for name, fixture in FIXTURES.items():
        write(name, *fixture)
