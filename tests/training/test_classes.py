"""What a report says about each class."""

import pickle

import numpy as np
import pytest
import quickscore as qs
from batch import cases
from quickscore import Evaluator, InputError, evaluate

TABLE = cases.multiclass(400)
Y, P, GUESS = TABLE["y"], TABLE["p"], TABLE["guess"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("classes", "rows"), [(2, 50), (70, 300), (70, 200_000), (2000, 30_000)])
def test_the_confusion_matrix(classes, rows, weighted):
    random = np.random.default_rng(classes)
    truth, noise = random.integers(classes, size=(2, rows)) * 3
    predicted = np.where(random.random(rows) < 0.5, truth, noise)
    weights = random.integers(4, size=rows) / 4 if weighted else None
    expected = qs.confusion_matrix(truth, predicted, sample_weight=weights)
    table = {"y": truth, "guess": predicted} | ({"w": weights} if weighted else {})
    roles = {"y_true": "y", "y_pred": "guess"} | ({"sample_weight": "w"} if weighted else {})
    first, second = Evaluator(["accuracy"]), Evaluator(["accuracy"])
    for number, batch in enumerate(cases.parts(table, 1 + rows // 40)):
        (first if number % 3 else second).update(batch, **roles)
    merged = pickle.loads(pickle.dumps(first)).merge(second).result()
    for report in evaluate(table, **roles), merged, pickle.loads(pickle.dumps(merged)):
        assert np.array_equal(report.confusion_matrix, expected)
        assert report.confusion_matrix.dtype == expected.dtype


def test_the_mistakes_take_no_more_memory_as_rows_come():
    evaluator, random, sizes = Evaluator(["accuracy"]), np.random.default_rng(0), []
    for _ in range(400):
        evaluator.update(y_true=random.integers(70, size=900), y_pred=random.integers(70, size=900))
        sizes.append(evaluator._settled().__sizeof__())
    assert max(sizes) < 3 * 16 * 70**2


@pytest.mark.parametrize(
    "given",
    [
        {"y_true": np.arange(2001), "y_pred": np.arange(2001)},
        {"y_true": [0, 1], "y_score": [3, 7]},
        {"y_true": [0.5], "y_pred": [0.5]},
    ],
)
def test_a_report_without_a_confusion_matrix_says_why(given):
    with pytest.raises(InputError, match="no confusion matrix"):
        _ = evaluate(**given).confusion_matrix


def test_the_table_has_each_average_for_each_class():
    names = ["accuracy", "dice_macro", "fbeta_weighted@2", "recall_micro", "roc_auc_macro"]
    report = evaluate(y_true=Y, y_score=P, metrics=names, by=TABLE["g"], tables=["classes"])

    def expected(rows):
        y, guess = Y[rows], GUESS[rows]
        return {
            "label": [0, 1, 2],
            "rows": np.bincount(y).tolist(),
            "dice": qs.f1_score(y, guess, average=None).tolist(),
            "fbeta@2": qs.fbeta_score(y, guess, beta=2, average=None).tolist(),
            "recall": qs.recall_score(y, guess, average=None).tolist(),
            "roc_auc": qs.roc_auc_score(y, P[rows], multi_class="ovr", average=None).tolist(),
        }

    cases.assert_alike(report.table("classes"), expected(slice(None)))
    by_group = report.table("classes", by_group=True)
    assert by_group.pop("group") == np.arange(5).repeat(3).tolist()
    last = {key: column[-3:] for key, column in by_group.items()}
    cases.assert_alike(last, expected(TABLE["g"] == 4))
    assert "fbeta@2" in str(report).split("Metrics")[0]
    with pytest.raises(InputError, match=r"tables=\['classes'\]"):
        evaluate(y_true=Y, y_score=P, by=TABLE["g"]).table("classes", by_group=True)


def test_a_class_without_rows_is_left_out_of_the_curves():
    rows, names = Y != 1, ["roc_auc_macro", "average_precision_macro", "average_precision_score"]
    y, p = Y[rows], P[rows]
    report = evaluate(y_true=y, y_score=p, labels=[0, 1, 2], metrics=names)
    for name, function in zip(names, [qs.roc_auc_score, qs.average_precision_score], strict=False):
        assert report[name] == cases.close(np.mean([function(y == at, p[:, at]) for at in (0, 2)]))
    assert np.isnan([report[names[2]], report.table("classes")["roc_auc"][1]]).all()
    assert f"Left out of {names[0]}, {names[1]} are classes that have no rows: 1." in report.notes
    grouped = evaluate(y_true=Y, y_score=P, metrics=names[:1], by=rows & (TABLE["g"] == 0))
    assert grouped.notes == [
        "In 1 of the groups, classes that have no rows are left out of roc_auc_macro."
    ]


def test_logits_of_a_large_vocabulary_need_not_have_its_first_word():
    report = evaluate(y_true=[2, 4], y_score=np.eye(6)[[2, 3]], score_type="logit")
    assert report["accuracy"] == 0.5


def test_the_top_class_is_the_predicted_one_even_in_a_tie():
    scores = np.random.default_rng(0).integers(3, size=(500, 40)).astype(np.float16)
    truth, names = np.arange(500) % 40, ["accuracy", "accuracy@1", "accuracy@40", "accuracy@99"]
    report = evaluate(y_true=truth, y_score=scores, metrics=names, confidence=0.9)
    assert list(report.values()) == [*[(scores.argmax(1) == truth).mean()] * 2, 1, 1]
    assert report.intervals["accuracy@1"] == report.intervals["accuracy"]


@pytest.mark.parametrize("name", ["accuracy@0", "accuracy@1.5", "top_k_accuracy"])
def test_k_is_a_count(name):
    with pytest.raises(InputError, match="whole number from 1"):
        evaluate(y_true=Y, y_score=P, metrics=[name])


def test_the_calibration_of_the_top_class():
    logits = evaluate(y_true=Y, y_score=np.log(P), score_type="logit", metrics=["ece"], bins=7)
    top = evaluate(
        y_true=Y == GUESS, y_score=P.max(1), metrics=["ece"], tables=["calibration"], bins=7
    )
    assert logits["ece"] == cases.close(top["ece"])
    report = evaluate(y_true=Y, y_score=P, tables=["calibration"], bins=7)
    cases.assert_alike(report.table("calibration"), top.table("calibration"))
