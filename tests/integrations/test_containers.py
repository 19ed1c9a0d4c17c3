"""Lists of tensors, and the columns and transforms of a Hugging Face dataset."""

import pytest
import quickscore as qs
import torch
from datasets import Dataset


@pytest.mark.parametrize("scores", [torch.eye(2).bfloat16(), torch.eye(2, requires_grad=True)])
def test_a_list_of_tensors(scores):
    assert qs.evaluate(y_true=[0, 1], y_score=list(scores))["accuracy"] == 1
    assert qs.roc_auc_score([0, 1], list(scores[1])) == 1


def test_sentences_of_different_lengths():
    rows = [[0, 1], [2]]
    nested = torch.nested.nested_tensor(list(map(torch.tensor, rows)), layout=torch.jagged)
    for truth in nested, Dataset.from_dict({"y": rows})["y"]:
        assert (
            qs.evaluate(y_true=truth, y_pred=[[0, 1], [1]], task="classification")["accuracy"]
            == 2 / 3
        )


def test_a_transform_is_not_skipped():
    dataset = Dataset.from_dict({"y": [0, 1], "p": [1, 0]}).with_transform(lambda rows: rows)
    with pytest.raises(ValueError, match="has a transform"):
        qs.evaluate(dataset, y_true="y", y_pred="p")
