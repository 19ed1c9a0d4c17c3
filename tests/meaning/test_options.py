"""Beside every form of input, each option changes the result or is refused."""

import inspect
import json
import pickle

import dask.array as da
import numpy as np
import pytest
import quickscore as qs
from batch import cases
from quickscore._command.arguments import parser
from quickscore._command.main import main

BINARY, SEVERAL, AMOUNTS = cases.binary(60), cases.multiclass(60), cases.regression(60)
INPUTS = {
    "one column": {"y_true": BINARY["y"], "y_score": BINARY["p"]},
    "two columns": {"y_true": BINARY["y"], "y_score": np.c_[1 - BINARY["p"], BINARY["p"]]},
    "matrix": {"y_true": SEVERAL["y"], "y_score": SEVERAL["p"]},
    "dict": {"y_true": SEVERAL["y"], "y_score": dict(enumerate(SEVERAL["p"].T))},
    "scores and labels": {
        "y_true": BINARY["y"],
        "y_score": BINARY["p"],
        "y_pred": BINARY["p"] > 0.4,
    },
    "two labels": {"y_true": BINARY["y"], "y_pred": BINARY["p"] > 0.4},
    "labels": {"y_true": SEVERAL["y"], "y_pred": SEVERAL["guess"]},
    "amounts": {"y_true": AMOUNTS["y"], "y_pred": AMOUNTS["guess"]},
    "queries": {"y_true": BINARY["y"], "y_score": BINARY["p"], "query": np.arange(60) // 5},
    "Dask": {"y_true": da.from_array(BINARY["y"], 25), "y_score": BINARY["p"]},
}
CHANGES = {
    "sample_weight": BINARY["w"],
    "by": BINARY["g"],
    "cluster": BINARY["g"],
    "query": BINARY["g"],
    "metrics": ["kappa"],
    "threshold": 0.3,
    "score_type": "logit",
    "positive_when": "low",
    "pos_label": 0,
    "labels": [1, 0, 5],
    "ignore": 0,
    "class_axis": 0,
    "confidence": 0.8,
    "resamples": 50,
    "seed": 1,
    "tables": ["gains"],
    "bins": 3,
    "count": BINARY["g"],
    "auc_interval": "delong",
    "binning": "quantile",
    "reference": 0,
    "date_format": "%Y",
    "encoding": "latin-1",
    "separator": ";",
    "decimal": ",",
    "header": False,
    "sheet": "March",
}
# These have no say in the result for sound rows, and tests of their own.
WITHOUT_SAY = {"task", "missing", "memory_limit", "spill_dir", "progress"}


def outcome(**given):
    report = qs.evaluate(**given)
    bins = report.drawable.bins
    return report.to_json(), None if bins is None else bins.shape


def test_every_option_is_tried():
    options = set(inspect.signature(qs.evaluate).parameters) - {
        "data",
        "y_true",
        "y_score",
        "y_pred",
    }
    assert options == set(CHANGES) | WITHOUT_SAY


@pytest.mark.parametrize("option", CHANGES)
@pytest.mark.parametrize("form", INPUTS)
def test_an_option_takes_effect_or_is_refused(form, option):
    try:
        changed = outcome(**INPUTS[form] | {option: CHANGES[option]})
    except qs.InputError as error:
        changed = None
        assert option in str(error) or "task=" in str(error)  # noqa: PT017
    assert changed != outcome(**INPUTS[form])


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("one column", {"score_type": "raw", "metrics": ["log_loss"]}),
        ("one column", {"score_type": "raw", "tables": ["calibration"]}),
        ("one column", {"threshold": 2, "score_type": "logit"}),
        ("one column", {"bins": 3, "metrics": ["roc_auc"]}),
        ("one column", {"bins": [0, 0.1, 1], "metrics": ["roc_auc"], "tables": ["gains"]}),
        ("one column", {"auc_interval": "delong", "confidence": 0.9, "metrics": ["f1"]}),
        ("one column", {"auc_interval": "delong", "confidence": 0.9, "cluster": BINARY["g"]}),
        ("one column", {"binning": "quantile", "bins": [0, 1], "tables": ["calibration"]}),
        ("matrix", {"binning": "quantile", "tables": ["calibration"]}),
        ("one column", {"labels": [1, 2]}),
        ("labels", {"labels": [0, 1], "metrics": ["accuracy"]}),
        ("labels", {"labels": [7, 8]}),
        ("labels", {"labels": [0, 0]}),
        ("amounts", {"labels": [0, 1], "task": "regression"}),
        ("amounts", {"pos_label": 1, "metrics": ["rmse"]}),
        ("Dask", {"spill_dir": "."}),
        ("Dask", {"seed": 1, "confidence": 0.9}),
    ],
)
def test_options_that_cannot_take_effect(form, options):
    with pytest.raises(qs.InputError, match=next(iter(options))):
        qs.evaluate(**INPUTS[form], **options)


def test_options_for_text_need_a_text_file(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(2))
    with pytest.raises(qs.InputError, match="separator applies only to text"):
        qs.evaluate(tmp_path, y_true=0, y_score=1, separator=";")


def test_the_errors_are_exported_and_survive_a_pickle():
    with pytest.raises(qs.BadValueError) as caught:
        qs.evaluate(y_true=[0, 1], y_score=[0.1, np.nan])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.argument, error.row, str(error)) == ("y_score", 1, str(caught.value))
    with pytest.raises(qs.InputTypeError):
        qs.evaluate(3, y_true="y", y_score="p")
    assert issubclass(qs.BadValueError, qs.InputError)
    assert issubclass(qs.InputError, ValueError)


REPEATABLE = {"y_true", "y_score", "y_pred", "by", "metrics", "tables"}
REPEATABLE |= {"score_type", "positive_when", "threshold", "reference", "require"}
SINGLE = [
    action
    for action in parser()._actions
    if action.option_strings and action.nargs != 0 and action.dest not in REPEATABLE
]


@pytest.mark.parametrize("action", SINGLE, ids=lambda action: action.dest)
def test_a_flag_that_takes_one_value_is_refused_twice(action, capsys):
    once = [action.option_strings[0], next(iter(action.choices or "1"))]
    with pytest.raises(SystemExit, match="2"):
        main(["a.csv", *once, *once, "--true", "y", "--score", "p"])
    assert "given twice" in capsys.readouterr().err


@pytest.fixture
def command(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text(
        "y,k,lr=1,depth=2,p,q\n0,0,.2,9,.8,.2\n1,1,.9,1,.1,.9\n0,2,.6,7,.4,.6\n1,0,.4,3,.6,.4\n"
    )

    def run(*flags):
        status = main([str(path), *flags])
        printed, errors = capsys.readouterr()
        return errors if status else printed

    return run


def test_columns_whose_names_have_an_equals_sign(command):
    flags = "--true", "y", "--format", "json", "--metrics", "roc_auc"
    models = "--score", "lr=1", "--score", "depth=2", "--positive-when", "depth=2=low"
    assert json.loads(command(*flags, *models))["differences"][0]["difference"] == 0.25
    assert (
        json.loads(command(*flags, "--score", "1=q", "--score", "0=p"))["metrics"]["roc_auc"]
        == 0.75
    )


def test_messages_and_notes_name_flags(command):
    assert "--score cat=p_cat" in command("--true", "k", "--score", "p", "--score", "q")
    assert "--score-type logit" in command("--true", "y", "--score", "depth=2")
    twice = "--positive-when", "low", "--positive-when", "high"
    assert "takes one value" in command("--true", "y", "--score", "p", *twice)
    assert "needs --confidence" in command("--true", "y", "--score", "p", "--seed", "0")
