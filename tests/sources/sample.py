"""One small table with known results, and ways to score text."""

from pathlib import Path

import numpy as np
import pytest
from quickscore import InputError, evaluate

FILES = Path(__file__).parent / "files"
CLEAN = (FILES / "clean.csv").read_text(encoding="utf-8")
COLUMNS = {"y_true": "label", "y_score": "p", "by": "region"}
_ROWS = [line.split(",") for line in CLEAN.splitlines()[1:]]
TABLE = {
    "label": [int(row[0]) for row in _ROWS],
    "p": [float(row[1]) for row in _ROWS],
    "region": [row[2] for row in _ROWS],
}
RECORDS = np.rec.fromarrays(list(TABLE.values()), names=list(TABLE))


def group_sizes(result):
    return {tuple(group["by"].values()): group["rows"] for group in result["groups"]}


def assert_usual(result):
    """For a report or its dict."""
    result = result if isinstance(result, dict) else result.to_dict()
    assert result["rows"] == 10
    assert [result["metrics"][name] for name in ("tp", "fp", "fn", "tn")] == [3, 1, 2, 4]
    assert result["metrics"]["roc_auc"] == pytest.approx(0.86, abs=1e-15)
    assert group_sizes(result) == {("007",): 3, ("7",): 2, ("Köln",): 2, ("NA",): 3}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def scored(data, **options):
    return evaluate(data, **{"y_true": "label", "y_score": "p"} | options).to_dict()


def predicted(data, **options):
    return evaluate(data, **{"y_true": "label", "y_pred": "pred"} | options).to_dict()


def refusal(data, score=scored, **options):
    with pytest.raises(InputError) as raised:
        score(data, **options)
    return str(raised.value)
