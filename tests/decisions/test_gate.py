"""`--require`, and the flags that the command only passes on."""

import json

import numpy as np
import pytest
import quickscore as qs
from quickscore._command import main as command_module
from quickscore._command.main import main
from quickscore._command.requirements import requirement, unmet

ROWS = "y,p,q,none,day,n\n" + "".join(
    f"{y},{p},{q},0,{day},1\n"
    for y, p, q, day in zip(
        [0, 1, 0, 1],
        [0.1, 0.3, 0.6, 0.9],
        [0.1, 0.8, 0.2, 0.9],
        ["1/31/2026", "1/2/2026", "10/1/2026", "10/15/2026"],
        strict=True,
    )
)


@pytest.fixture
def command(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text(ROWS)

    def run(flags, *more, truth="y", file=path):
        try:
            status = main([str(file), "--true", truth, "--score", "p", *flags.split(), *more])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("roc_auc>=0.75", 0),
        ("roc_auc>0.75", 3),
        ("roc_auc<=.75", 0),
        ("roc_auc<75e-2", 3),
        (" AUC >= 0.7 ", 0),
        ("mcc>-1", 0),
        ("fn<1", 3),
        ("roc_auc.low>=0.7", 3),
        ("roc_auc.high>0.8", 0),
    ],
)
def test_the_status_follows_the_requirement(command, text, status):
    found, printed, errors = command("--require", text)
    assert (found, "roc_auc" in printed, len(errors.splitlines())) == (status, True, status // 3)


def test_failures_are_told_after_the_files_are_written(command, tmp_path):
    flags = "--require roc_auc>=0.8 --require f1>0.1 --require brier<0.2174999999 --by n -o"
    status, _, errors = command(flags, str(tmp_path / "out.json"))
    assert json.loads((tmp_path / "out.json").read_text())["metrics"]["roc_auc"] == 0.75
    assert status == 3
    assert errors.splitlines() == [
        "quickscore: roc_auc>=0.8 is not met: roc_auc is 0.75",
        "quickscore: brier<0.2174999999 is not met: brier is 0.2175",
    ]
    assert requirement("f1>=0.8").shown(0.79999999912) == "0.799999999"


def test_what_is_undefined_or_absent_is_unmet(command):
    for sign in "<>":
        status, _, errors = command(f"--require roc_auc{sign}0.5", truth="none")
        assert (status, "roc_auc is undefined" in errors) == (3, True)
    errors = command("--metrics f1 --require fbeta@0.5.low>0")[2]
    assert "fbeta@0.5.low is 0" in errors
    errors = command("--require roc_auc.low>0", truth="none")[2]
    assert "roc_auc.low is undefined" in errors
    status, _, errors = command("--require f1_macro>0")
    assert (status, "f1_macro is not among the results" in errors) == (3, True)


def test_a_requirement_brings_its_metric_and_interval(command):
    status, printed, _ = command(
        "--format json --metrics auc --require fbeta@0.5>=0.5 --require roc_auc.high>0.9 --seed 1"
    )
    report = json.loads(printed)
    assert (status, list(report["metrics"])) == (0, ["auc", "fbeta@0.5"])
    assert "95%" in command("--require f1.low>0")[1]
    assert "80%" in command("--confidence 0.8 --require f1.low>0")[1]
    assert command("--query n --require precision@10>=0.2")[0] == 0


def test_models_are_tested_by_their_differences(command):
    status, _, errors = command("--score q --require roc_auc>=0.25")
    assert (status, errors) == (0, "Note: roc_auc>=0.25: tested on each model less 'p'.\n")
    assert command("--score q --require positive_rate<1")[0] == 1
    status, _, errors = command("--score q --score none --require roc_auc>0")
    assert (status, errors.partition("quickscore: ")[2]) == (
        3,
        "roc_auc>0 is not met: roc_auc of 'none' less 'p' is -0.25\n",
    )
    assert command("--score q --require roc_auc.low>0")[0] == 3
    assert command("--score q --require roc_auc.high>0.25")[0] == 0


def test_a_cutoff_is_tested_by_its_own_metrics(command):
    assert command("--best-threshold f1 --require sensitivity>=1")[0] == 0
    assert "precision is 0.666667" in command("--best-threshold f1 --require precision>0.7")[2]


def test_psi_must_hold_in_every_group():
    report = qs.evaluate(y_true=[0, 1, 0], y_score=[0.1, 0.2, 0.3], by=list("abc"))
    report.groups.metrics["psi"] = np.array([0, 0.3, np.nan])
    assert list(unmet([requirement("psi<0.25")], report)) == [
        "psi<0.25 is not met: psi is 0.3 for b; psi is undefined for c"
    ]
    report.groups.metrics["psi"][1:] = 0.2
    assert not list(unmet([requirement("psi<0.25")], report))


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--require roc_auc", 2, "Put it in quotes"),
        ("--require roc_auc=0.8", 2, "one of >=, >, <= and <"),
        ("--require roc_auc=>0.8", 2, "one of >=, >, <= and <"),
        ("--require 0.7<roc_auc<0.8", 2, "one of >=, >, <= and <"),
        ("--require roc_auc>0,8", 2, "must end with a number"),
        ("--require roc_auc>nan", 2, "must end with a number"),
        ("--require roc_acu>0.8", 2, "Did you mean 'roc_auc'"),
        ("--require roc_auc.lo>0.8", 2, ".low and .high"),
        ("--require fbeta@x>0.8", 2, "fbeta"),
        ("--require tp.low>1", 2, "tp has none"),
        ("--require psi.high<1", 2, "psi has none"),
        ("--require psi<1", 1, "psi needs --by and --reference"),
        ("--require ks>0.3", 1, "list it in --metrics"),
        ("--require tp>1 --score q", 1, "not compared by counts"),
        ("--require roc_auc>0.3 --best-threshold f1", 1, "a cutoff has only"),
        ("--require f1.low>0.3 --best-threshold f1", 1, "no intervals"),
        ("--title Scores", 1, "--title is that of the page, so it needs --html"),
        ("--auc-interval score", 1, "needs --confidence"),
        ("--bins 0,x", 2, "edges such as"),
        ("--threshold q=high", 2, "MODEL=NUMBER"),
        ("--threshold 0.1 --threshold 0.2", 1, "takes one value"),
        ("--threshold p=0.1", 1, "in a comparison"),
        ("--date-format %Y%m%d", 1, "--date-format applies only"),
    ],
)
def test_refusals_come_before_any_data_is_read(command, tmp_path, flags, status, words):
    (broken := tmp_path / "broken.csv").write_text("other,columns\n")
    found, printed, errors = command(flags, file=broken)
    assert (found, printed, words in errors) == (status, "", True), errors


def test_flags_reach_evaluate(command, monkeypatch, tmp_path):
    report, calls = qs.evaluate(y_true=[0, 1], y_score=[0, 1]), []
    monkeypatch.setattr(
        command_module, "evaluate", lambda _, **given: calls.append(given) or report
    )
    monkeypatch.setattr(qs.Report, "save_html", lambda _, path, **given: calls.append(given))
    flags = "--count n --by day --by n --reference 01 --reference a --seed 3 --bins 0,0.05,1"
    flags += " --binning uniform --auc-interval delong --threshold 2 --title Scores --html"
    assert command(flags, str(tmp_path / "a.html"))[0] == 0
    expected = {"count": "n", "reference": ["01", "a"], "seed": 3, "bins": [0, 0.05, 1]}
    expected |= {"binning": "uniform", "auc_interval": "delong", "threshold": 2}
    assert ({name: calls[0][name] for name in expected}, calls[1]) == (
        expected,
        {"title": "Scores"},
    )


def test_a_threshold_for_each_model(command):
    printed = command("--score q --threshold p=0.2 --threshold q=0.85 --format json")[1]
    models = json.loads(printed)["models"]
    assert [models[name]["metrics"]["tp"] for name in "pq"] == [2, 1]


def test_dates_and_their_advice(command):
    assert "as in --date-format '%m/%d/%Y'" in command("--by day:month")[2]
    printed = command("--by day:month --date-format %m/%d/%Y --format csv --metrics roc_auc")[1]
    assert printed.splitlines()[2:] == ["group,2026-01,2,1.0", "group,2026-10,2,1.0"]
