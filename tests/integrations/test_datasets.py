"""A Hugging Face dataset is a table."""

import datasets
import numpy as np
import pytest
import quickscore as qs

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "label": RANDOM.integers(3, size=60).tolist(),
    "logits": RANDOM.normal(size=(60, 3)).tolist(),
    "language": ["en", "fr"] * 30,
}
SCORED = {"y_true": "label", "y_score": "logits", "by": "language", "score_type": "logit"}
DATASET = datasets.Dataset.from_dict(COLUMNS | {"unread": [{"text": "a"}] * 60})


@pytest.mark.parametrize(
    "dataset",
    [
        DATASET,
        DATASET.with_format("torch"),
        DATASET.cast_column("label", datasets.ClassLabel(names=["a", "b", "c"])),
        DATASET.to_iterable_dataset(),
    ],
)
def test_every_form(dataset):
    expected = qs.evaluate(COLUMNS, **SCORED)
    found = qs.evaluate(dataset, **SCORED, memory_limit=1)
    assert found.metrics == pytest.approx(expected.metrics, rel=1e-12)
    assert found.groups.by == {"language": ["en", "fr"]}


def test_a_selection_beside_an_array():
    rows = [7, 3, 3, 50, 2, 9]
    truth, logits = (np.array(COLUMNS[name])[rows] for name in ("label", "logits"))
    expected, chosen = qs.evaluate(y_true=truth, y_pred=logits.argmax(1)), DATASET.select(rows)
    assert qs.evaluate(chosen, y_true="label", y_pred=logits.argmax(1)).metrics == expected.metrics
    assert qs.accuracy_score(chosen["label"], logits.argmax(1)) == expected["accuracy"]


def test_tokens_and_masks():
    tokens = datasets.Dataset.from_dict({"y": [[1, -100], [0, 2, 2]], "p": [[1, 0], [0, 2, 1]]})
    given = {"y_true": "y", "y_pred": "p", "task": "classification", "ignore": -100}
    assert qs.evaluate(tokens, **given)["accuracy"] == 0.75
    features = datasets.Features(dict.fromkeys("yp", datasets.Array2D((1, 2), "int8")))
    masks = datasets.Dataset.from_dict({"y": [[[1, 2]]], "p": [[[1, 0]]]}, features)
    assert qs.evaluate(masks, **given)["accuracy"] == 0.5


def test_mistakes_are_named():
    with pytest.raises(qs.InputError, match="splits 'test': pass one"):
        qs.evaluate(datasets.DatasetDict({"test": DATASET}), **SCORED)
    with pytest.raises(qs.InputError, match="Did you mean 'label'"):
        qs.evaluate(DATASET, **SCORED | {"y_true": "labels"})
