"""A tensor gives what its elements give as rows, in any layout and container."""

import pickle

import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import quickscore as qs
from batch import cases
from quickscore import BadValueError, Evaluator, InputError, evaluate
from quickscore._command.main import main

MASKS = {"task": "classification", "ignore": 255}
COUNTED = ["iou_macro", "accuracy"]
EVERY_KIND = [*COUNTED, "accuracy@2", "log_loss", "ece", "roc_auc_macro", "roc_auc_micro"]


def images(shape=(6, 9, 7), classes=4, seed=0):
    """The truth, and logits with the classes last. Ignored pixels have no finite logits."""
    random = np.random.default_rng(seed)
    truth = random.integers(classes, size=shape)
    logits = (random.normal(size=(*shape, classes)) + 2 * np.eye(classes)[truth]).round(1)
    truth[random.random(shape) < 0.2] = 255
    truth[1] = 255
    logits[truth == 255] = np.nan
    return truth, logits.astype(np.float32)


def of_rows(truth, metrics, **per_pixel):
    kept = truth != 255
    logit = {"score_type": "logit"} if "y_score" in per_pixel else {}
    rows = {role: own[kept] for role, own in per_pixel.items()}
    return evaluate(y_true=truth[kept], **rows, metrics=metrics, **logit)


def assert_same(found, expected):
    cases.assert_alike(*({"rows": own.rows} | own.metrics for own in (found, expected)))
    assert found.confusion_matrix == pytest.approx(expected.confusion_matrix, rel=1e-12)
    cases.assert_alike(found.to_dict()["groups"], expected.to_dict()["groups"])


LAYOUTS = {
    "contiguous": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "as moved": lambda array: array,
    "cropped": lambda array: np.pad(array, 1)[(slice(1, -1),) * array.ndim],
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "swapped bytes": lambda array: array.astype(array.dtype.newbyteorder()),
    "lists": lambda array: array.tolist(),
}


@pytest.mark.parametrize("metrics", [COUNTED, EVERY_KIND], ids=["counted", "every kind"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [1, 2, 3])
def test_classes_on_any_axis_in_any_layout(axis, layout, metrics):
    (truth, logits), laid = images(), LAYOUTS[layout]
    expected = of_rows(truth, metrics, y_score=logits.astype(float))
    scores = laid(np.moveaxis(logits, -1, axis))
    for named in {}, {"class_axis": axis}, {"class_axis": axis - 4}:
        given = MASKS | named | {"metrics": metrics, "score_type": "logit"}
        found = evaluate(y_true=laid(truth), y_score=scores, **given)
        assert_same(found, expected)
        assert found.ignored == np.count_nonzero(truth == 255)
        assert f"{found.ignored} rows were ignored" in found.notes[0]


@pytest.mark.parametrize("shape", [(3, 150, 170), (3000, 3), (2, 5, 6, 7)])
@pytest.mark.parametrize("limit", [1, "1GiB"])
def test_batches_groups_and_weights(shape, limit):
    truth, logits = images(shape)
    random = np.random.default_rng(1)
    weights, sites = random.random(shape), np.array(["a", "b"])[np.arange(shape[0]) % 2]
    each_site = np.broadcast_to(sites.reshape(-1, *[1] * (len(shape) - 1)), shape)
    expected = of_rows(truth, EVERY_KIND, y_score=logits, sample_weight=weights, by=each_site)
    options = MASKS | {"score_type": "logit", "memory_limit": limit}
    given = {"y_true": truth, "y_score": np.moveaxis(logits, -1, 1).copy(), "by": sites}
    given["sample_weight"] = weights
    assert_same(evaluate(**given, metrics=EVERY_KIND, **options), expected)
    evaluator, other = (Evaluator(EVERY_KIND, **options) for _ in range(2))
    for rows, own in (slice(1, 2), evaluator), (slice(1), other), (slice(2, None), other):
        own.update(**{role: array[rows] for role, array in given.items()})
    assert_same(pickle.loads(pickle.dumps(evaluator)).merge(other).result(), expected)
    spread = {role: da.from_array(own, {0: 1 + len(own) // 4}) for role, own in given.items()}
    with dask.config.set(scheduler="sync"):
        assert_same(evaluate(**spread, metrics=EVERY_KIND, **options), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32"])
@pytest.mark.parametrize("run", [1, 16, 3000])
def test_predicted_masks(dtype, run):
    random = np.random.default_rng(run)
    truth = random.choice([0, 1, 2, 7, 255], 300_000 // run).repeat(run).reshape(4, 300, -1)
    predicted = np.where(
        random.random(truth.shape) < 0.8, truth, random.integers(3, size=truth.shape)
    )
    predicted[truth == 255] = 99
    evaluator = Evaluator(COUNTED, **MASKS)
    for pair in zip(truth.astype(dtype), predicted.astype(dtype), strict=True):
        evaluator.update(y_true=pair[0][None], y_pred=pair[1][None])
    assert_same(evaluator.result(), of_rows(truth, COUNTED, y_pred=predicted))
    assert evaluator.result().ignored == np.count_nonzero(truth == 255)


def test_one_score_for_each_pixel_and_an_only_channel():
    truth, logits = images(classes=2)
    expected = of_rows(truth, None, y_score=logits[..., 1])
    for true, scores in (truth, logits[:, None, ..., 1]), (truth[:, None], logits[..., 1]):
        assert_same(evaluate(y_true=true, y_score=scores, score_type="logit", **MASKS), expected)
    both = evaluate(
        y_true=truth[:, None], y_score=np.moveaxis(logits, -1, 1), score_type="logit", **MASKS
    )
    assert_same(both, of_rows(truth, None, y_score=logits))


def test_classes_on_the_first_axis():
    truth, logits = images()
    options, expected = MASKS | {"score_type": "logit"}, of_rows(truth, None, y_score=logits)
    assert_same(evaluate(y_true=truth, y_score=np.moveaxis(logits, -1, 0), **options), expected)
    square, evaluator = np.array([[9, 8, 7], [0, 0, 0], [0, 0, 8.0]]), Evaluator(class_axis=0)
    for _ in range(3):
        evaluator.update(y_true=np.array([0, 0, 2]), y_score=square)
        assert evaluate(y_true=np.arange(3), y_score=square, class_axis=0)["accuracy"] == 2 / 3
    assert evaluator.result()["accuracy"] == 1


def test_a_batch_as_large_as_the_number_of_classes_is_not_in_doubt():
    truth, logits = images((4, 5, 6))
    found = evaluate(y_true=truth, y_score=np.moveaxis(logits, -1, 1), score_type="logit", **MASKS)
    assert_same(found, of_rows(truth, None, y_score=logits))


@pytest.mark.parametrize(
    ("truth", "given", "option"),
    [
        ((2, 3), {"y_pred": (2, 3)}, "task="),
        ((2, 3), {"y_score": (2, 3)}, "task="),
        ((2, 3), {"y_pred": (2, 3), "metrics": ["f1_macro"]}, "task="),
        ((2, 3, 4), {"y_pred": (2, 3, 4)}, "task="),
        ((2, 3), {"y_score": (2, 3, 4)}, "task="),
        (
            (2, 3, 3),
            {"y_score": (2, 3, 3, 3), "task": "classification"},
            "1 or 2 or 3.*class_axis=",
        ),
        ((2, 3), {"y_score": (2, 4, 5), "task": "classification"}, "one more axis"),
        ((2, 3), {"y_score": (2, 4, 3), "task": "classification", "class_axis": 2}, "class_axis="),
        ((2, 3), {"y_score": (2, 3), "task": "classification", "class_axis": 1}, "class_axis="),
        ((2, 3), {"y_pred": (2, 4, 3), "task": "classification"}, "y_score="),
        ((2, 3), {"y_pred": (2, 3), "task": "classification", "class_axis": 1}, "class_axis"),
        ((2, 3), {"y_pred": (2, 3), "task": "classification", "by": (2, 4)}, "by.* shape"),
        ((2, 3, 4), {"y_score": (2, 3, 4), "task": "multilabel"}, "class_axis="),
        ((2,), {"y_score": (2,), "task": "multilabel"}, "a column for each label"),
        ((2, 3), {"y_score": (2, 4), "task": "multilabel"}, "4 columns, but y_true has 3"),
    ],
)
def test_shapes_in_doubt_name_the_option(truth, given, option):
    given = {key: np.zeros(own, int) if type(own) is tuple else own for key, own in given.items()}
    with pytest.raises(InputError, match=option):
        evaluate(y_true=np.zeros(truth, int), **given)


def test_a_bad_element_is_named_by_its_place_and_adds_nothing():
    truth, logits = images()
    truth[4, 2, 3], logits[4, 2, 3] = 0, [0, np.inf, 0, 0]
    evaluator, planes = Evaluator(COUNTED, **MASKS), np.moveaxis(logits, -1, 1).copy()
    evaluator.update(y_true=truth[:4], y_score=planes[:4])
    before = evaluator.result().to_dict()
    with pytest.raises(BadValueError, match=r"inf at row 4 \(position 2, 3\)") as caught:
        evaluator.update(y_true=truth, y_score=planes)
    assert (caught.value.row, evaluator.result().to_dict()) == (4, before)


def test_only_the_incomplete_elements_are_dropped():
    report = evaluate(
        y_true=[[0, 1], [1, 1]], y_score=[[0.1, np.nan], [0.2, 0.9]], **MASKS, missing="drop"
    )
    assert (report.rows, report.dropped, report["tp"]) == (3, 1, 1)


TAGS = [["O", "B", "X"], [], ["B"], ["O", "O"]]
GUESSES = [["O", "O", "?"], [], ["B"], ["B", "O"]]
SENTENCES = {"y": TAGS, "guess": GUESSES, "source": list("aabb")}


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_sentences_of_different_lengths(table):
    given = {"y_true": "y", "y_pred": "guess", "task": "classification", "ignore": "X"}
    report = evaluate(table(SENTENCES), **given, by="source")
    assert (report.labels, report.confusion_matrix.tolist()) == (["B", "O"], [[1, 1], [1, 2]])
    assert (report.groups.rows.tolist(), report.ignored) == ([2, 3], 1)
    with pytest.raises(BadValueError, match=r"guess.* length 1 at row 3"):
        evaluate(table(SENTENCES | {"guess": [*GUESSES[:3], ["B"]]}), **given)
    lacking = table(SENTENCES | {"guess": [*GUESSES[:2], None, ["B", None]]})
    with pytest.raises(BadValueError, match=r"missing value at row 2"):
        evaluate(lacking, **given)
    report = evaluate(lacking, **given, missing="drop")
    assert (report.rows, report.dropped) == (3, 2)


def test_tensors_in_files(tmp_path, capsys):
    truth, logits = images((5, 3), classes=6)
    expected = of_rows(truth, None, y_score=logits)
    tensors = map(pa.FixedShapeTensorArray.from_numpy_ndarray, (truth, logits))
    ragged = [[row[: 1 + at % 3].tolist() for at, row in enumerate(own)] for own in (truth, logits)]
    for columns in (truth.tolist(), logits.tolist()), tensors:
        pyarrow.parquet.write_table(pa.table(list(columns), ["y", "p"]), tmp_path / "a.parquet")
        found = evaluate(tmp_path, y_true="y", y_score="p", score_type="logit", **MASKS)
        assert_same(found, expected)
    kept = np.arange(3) <= np.arange(5)[:, None] % 3
    found = evaluate(
        pa.table(ragged, ["y", "p"]), y_true="y", y_score="p", score_type="logit", **MASKS
    )
    assert found["accuracy"] == of_rows(truth[kept], None, y_score=logits[kept])["accuracy"]

    np.save(tmp_path / "y.npy", truth)
    np.save(tmp_path / "p.npy", logits.transpose(0, 2, 1))
    flags = "--task=classification --ignore=255 --class-axis=1 --score-type=logit --format=csv"
    assert main([f"--true={tmp_path}/y.npy", f"--score={tmp_path}/p.npy", *flags.split()]) == 0
    assert str(expected["accuracy"]) in capsys.readouterr().out


def test_ignored_rows_may_hold_anything(tmp_path):
    evaluator = Evaluator(["roc_auc"], ignore=-100)
    for _ in range(3):
        evaluator.update(
            y_true=np.array([0, -100, 1]),
            y_score=np.array([0.2, np.nan, 0.7]),
            sample_weight=np.array([1, -5.0, 1]),
        )
    with pytest.raises(BadValueError, match="-2 at row 1"):
        evaluator.update(
            y_true=np.array([-100, 1]), y_score=np.ones(2), sample_weight=np.array([1, -2.0])
        )
    report = evaluator.result()
    assert (report.rows, report.to_dict()["ignored"], report["roc_auc"]) == (6, 3, 1)
    (tmp_path / "a.csv").write_text("y,p\nyes,0.9\n?,0.5\nno,0.1\n")
    assert evaluate(tmp_path, y_true="y", y_score="p", ignore="?").ignored == 1
    assert evaluate(y_true=["255", "1", "0"], y_pred=["7", "1", "0"], ignore=255).task == "binary"
    with pytest.raises(InputError, match="no rows: 2 have the ignored label"):
        evaluate(y_true=[9, 9], y_pred=[0, 1], ignore=9)


def test_the_ignored_label_is_wrong_to_predict_and_is_in_no_average():
    truth, predicted = np.array([0, 1, 1, 2, 2]), np.array([1, 0, 1, 2, 2])
    for output in {"y_pred": predicted}, {"y_score": np.eye(3)[predicted]}:
        report = evaluate(y_true=truth, **output, ignore=0, metrics=COUNTED, by=[0] * 5)
        assert report.metrics == {"iou_macro": 0.75, "accuracy": 0.75}
        assert report.groups.metrics["iou_macro"].tolist() == [0.75]


def test_intervals_and_comparisons_of_masks():
    truth, logits = images((12, 5, 7), classes=2)
    models = {"old": logits[..., 0], "new": logits[..., 1]}
    given = {"metrics": ["roc_auc", "f1"], "score_type": "logit", "resamples": 50}
    found = qs.compare(y_true=truth, y_score=models, cluster=np.arange(12), **MASKS, **given)
    kept = truth != 255
    rows = {name: own[kept] for name, own in models.items()}
    expected = qs.compare(y_true=truth[kept], y_score=rows, cluster=kept.nonzero()[0], **given)
    cases.assert_alike(found.to_dict()["differences"], expected.to_dict()["differences"])


def test_a_tensor_of_amounts_has_a_row_for_each_element_or_outputs_on_an_axis():
    truth, predicted = np.random.default_rng(0).random((2, 5, 3, 4))
    report = evaluate(y_true=truth, y_pred=predicted, metrics=["rmse"])
    assert (report.rows, report["rmse"]) == (
        60,
        pytest.approx(np.sqrt(((truth - predicted) ** 2).mean())),
    )
    each = evaluate(y_true=truth, y_pred=predicted, metrics=["mae"], class_axis=1).table("classes")
    assert each["mae"] == pytest.approx(np.abs(truth - predicted).mean((0, 2)))
