"""With PyTorch itself."""

import io
import subprocess
import sys

import numpy as np
import pytest
import quickscore as qs
import torch
from quickscore import Evaluator, evaluate

GENERATOR = torch.manual_seed(0)
TRUTH = torch.randint(5, (8, 6, 7), generator=GENERATOR)
LOGITS = torch.randn(8, 5, 6, 7, generator=GENERATOR)
MASKS = {"task": "classification", "score_type": "logit"}


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float8_e4m3fn]
)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_loop_agrees_with_torch(dtype, layout):
    truth = TRUTH.masked_fill(TRUTH.roll(1) == 0, -100)
    logits = LOGITS.to(dtype, memory_format=layout).requires_grad_()
    evaluator = Evaluator(["accuracy", "log_loss"], ignore=-100, **MASKS)
    for batch in zip(truth.split(3), logits.split(3), strict=True):
        evaluator.update(y_true=batch[0], y_score=batch[1])
    exact = logits.detach().double()
    expected = {
        "accuracy": (exact.argmax(1) == truth)[truth >= 0].double().mean().item(),
        "log_loss": torch.nn.functional.cross_entropy(exact, truth).item(),
    }
    assert evaluator.result().metrics == pytest.approx(expected, rel=1e-12)
    whole = evaluate(y_true=truth, y_score=logits, metrics=expected, ignore=-100, **MASKS)
    assert whole.metrics == pytest.approx(expected, rel=1e-12)


def test_the_multilabel_loss_is_that_of_torch():
    truth, logits = (LOGITS.roll(1) > 0).float(), 30 * LOGITS
    report = evaluate(
        y_true=truth, y_score=logits, metrics=["log_loss"], class_axis=1,
        **MASKS | {"task": "multilabel"},
    )  # fmt: skip
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits.double(), truth.double())
    assert report["log_loss"] == pytest.approx(loss.item(), rel=1e-12)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.7, 1e-7, 1e5, 3.4e38])
def test_a_threshold_cuts_as_in_torch(dtype, threshold):
    every = torch.arange(-(2**15), 2**15).short().view(dtype)
    scores = every[every.isfinite()]
    evaluator = Evaluator(["fp"], threshold=threshold)
    for batch in scores.split(500):
        evaluator.update(y_true=torch.zeros(len(batch)), y_score=batch)
    assert evaluator.result()["fp"] == (scores > torch.tensor(threshold).to(dtype)).sum()


def test_singles_after_bfloat16_are_cut_as_singles():
    scores, evaluator = torch.tensor([0.3]).bfloat16(), Evaluator(["fp"], threshold=0.3)
    for batch in scores, scores, scores.float(), scores.float(), scores:
        evaluator.update(y_true=torch.zeros(1), y_score=batch)
    assert evaluator.result()["fp"] == 2


@pytest.mark.parametrize("first", range(0x3E80, 0x3E84))
def test_the_best_threshold_separates_neighbouring_bfloat16(first):
    scores, truth = torch.tensor([first, first + 1]).short().view(torch.bfloat16), [0, 1]
    threshold = qs.best_threshold(truth, scores).threshold
    assert (scores > threshold).tolist() == truth
    assert evaluate(y_true=truth, y_score=scores, threshold=threshold)["accuracy"] == 1


def test_a_bfloat16_softmax_adds_up_to_one():
    truth, scores = TRUTH.flatten(), LOGITS.movedim(1, -1).flatten(0, 2).bfloat16().softmax(1)
    area = qs.roc_auc_score(truth, scores, multi_class="ovr")
    report = evaluate(y_true=truth, y_score=scores)
    assert (report["roc_auc_macro"], report.notes) == (pytest.approx(area), [])
    assert report["log_loss"] == pytest.approx(qs.log_loss(truth, scores))
    with pytest.raises(ValueError, match="adds up to"):
        qs.roc_auc_score(truth, scores.float(), multi_class="ovr")


def test_tensors_without_dense_values_are_refused():
    with pytest.raises(qs.InputTypeError, match="y_score is on the device meta"):
        Evaluator().update(y_true=torch.zeros(2), y_score=torch.zeros(2, device="meta"))
    with pytest.raises(qs.InputTypeError, match="y_true must be a dense tensor"):
        evaluate(y_true=torch.ones(2).to_sparse(), y_score=torch.zeros(2))


def test_lists_of_tensors():
    truth, logits = [TRUTH[0, 0, :3], TRUTH[0, 1]], [LOGITS[0, :, 0, :3].T, LOGITS[0, :, 1].T]
    joined = evaluate(y_true=torch.cat(truth), y_score=torch.cat(logits), **MASKS)
    assert evaluate(y_true=truth, y_score=logits, **MASKS).to_json() == joined.to_json()


def test_a_checkpoint_loads_with_the_safe_default():
    options = MASKS | {"confidence": 0.9, "resamples": 20}
    evaluator, restored, file = Evaluator(**options), Evaluator(**options), io.BytesIO()
    evaluator.update(y_true=TRUTH, y_score=LOGITS, by=np.arange(8).astype("M8[D]"))
    torch.save({"metrics": evaluator.state_dict()}, file)
    restored.load_state_dict(torch.load(io.BytesIO(file.getvalue()))["metrics"])
    assert restored.result().to_json() == evaluator.result().to_json()


def test_quickscore_does_not_import_torch():
    code = "import sys, quickscore; quickscore.Evaluator(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
