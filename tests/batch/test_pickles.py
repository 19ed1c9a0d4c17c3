"""A pickled evaluator is stored data."""

import ast
import enum
import io
import json
import pickle
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from quickscore import Evaluator
from quickscore._engines.stored import FORMAT

from . import cases
from .pickles import write

FIXTURES = sorted(Path(__file__).with_name("pickles").glob("*.pickle"))


class OnlyPlainData(pickle.Unpickler):
    def find_class(self, module, name):
        assert module.startswith("numpy") or (module, name) == ("quickscore", "Evaluator")
        return super().find_class(module, name)


def assert_holds(found, recorded):
    """All that was recorded is there. A report may have gained metrics and columns since, and
    better intervals."""
    if isinstance(recorded, list):
        for pair in zip(found, recorded, strict=True):
            assert_holds(*pair)
    elif isinstance(recorded, dict):
        for key in recorded.keys() - {"intervals"}:
            assert_holds(found[key], recorded[key])
        for name, interval in recorded.get("intervals", {}).items():
            if interval["low"] is not None:
                own = found["intervals"][name]
                assert own["low"] <= found["metrics"][name] <= own["high"], name
    else:
        cases.assert_alike(found, recorded)


def assert_as_recorded(evaluator, recorded):
    keys = {"task", "rows", "metrics", "groups", "intervals", "gains", "calibration"}
    assert_holds(evaluator.result().to_dict(), {key: recorded[key] for key in keys & {*recorded}})


def test_the_current_format_has_fixtures():
    assert any(path.stem.endswith(f"-{FORMAT}") for path in FIXTURES)


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_old_pickles_open_and_take_more_rows(path):
    record = json.loads(path.with_suffix(".json").read_text())
    evaluator = OnlyPlainData(io.BytesIO(path.read_bytes())).load()
    if record["before"]:
        assert_as_recorded(evaluator, record["before"])
    evaluator.update(record["batch"], **record["roles"])
    assert_as_recorded(OnlyPlainData(io.BytesIO(pickle.dumps(evaluator))).load(), record["after"])


@pytest.mark.parametrize(
    "path", [path for path in FIXTURES if not path.stem.endswith("-1")], ids=lambda path: path.stem
)
def test_old_state_dicts_load_and_take_more_rows(path):
    record = json.loads(path.with_suffix(".json").read_text())
    evaluator = Evaluator(**record["options"])
    evaluator.load_state_dict(
        ast.literal_eval(re.sub(r"\binf\b(?=[,\]])", "1e999", record["state_dict"]))
    )
    evaluator.update(record["batch"], **record["roles"])
    assert_as_recorded(evaluator, record["after"])


@pytest.mark.parametrize(
    "path",
    [path for path in FIXTURES if path.stem[:-2] in write.FIXTURES.keys() - {"empty"}],
    ids=lambda path: path.stem,
)
def test_an_old_pickle_gives_the_report_that_its_rows_give_today(path):
    make, roles, options = write.FIXTURES[path.stem[:-2]]
    fresh, old = Evaluator(**options), pickle.loads(path.read_bytes())
    fresh.update(make(40, groups=2), **roles)
    for evaluator in fresh, old:
        evaluator.update(make(30, 1, groups=3), **roles)
    found, expected = (evaluator.result() for evaluator in (old, fresh))
    for own, theirs in (found.overall, expected.overall), (found.groups, expected.groups):
        for name, column in theirs.columns().items() if theirs else ():
            assert own.columns()[name] == pytest.approx(column, rel=1e-9, nan_ok=True), name


def test_options_and_labels_are_stored_as_plain_data(tmp_path):
    (tmp_path / "rows.csv").write_text("y,p\nYes,0.9\nNo,0.1\n")
    positive = enum.StrEnum("Answer", ["yes"]).yes
    evaluator = Evaluator(pos_label=positive, threshold=Fraction(1, 4), bins=np.int8(5))
    evaluator.update(tmp_path / "rows.csv", y_true="y", y_score="p")
    assert OnlyPlainData(io.BytesIO(pickle.dumps(evaluator))).load().result()["f1"] == 1


def test_a_pickle_holds_the_spilled_scores_and_no_later_rows():
    evaluator = Evaluator(memory_limit=1)
    evaluator.update(cases.binary(40_000), y_true="y", y_score="p")
    stored, expected = evaluator.__getstate__(), evaluator.result().metrics
    evaluator.update(cases.binary(10), y_true="y", y_score="p")
    evaluator.__setstate__(pickle.loads(pickle.dumps(stored)))
    assert evaluator.result().metrics == cases.close(expected)


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match="needs a newer quickscore"):
        Evaluator().__setstate__({"format": FORMAT + 1})


def test_a_truncated_pickle_is_an_error():
    data = FIXTURES[0].read_bytes()
    for end in range(0, len(data), 37):
        with pytest.raises((pickle.UnpicklingError, EOFError)):
            pickle.loads(data[:end])
