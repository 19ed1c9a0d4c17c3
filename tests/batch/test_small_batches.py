"""A batch of the form of the last goes straight to the engine, with the same results and errors."""

import pickle

import numpy as np
import polars as pl
import pytest
import quickscore as qs
from quickscore._engines import precedents

ROWS = 40_000
rng = np.random.default_rng(0)
BINARY, CLASSES, AMOUNTS = rng.integers(2, size=ROWS), rng.integers(3, size=ROWS), rng.random(ROWS)
CASES = {
    "scores": {"y_true": BINARY, "y_score": AMOUNTS.astype(np.float32)},
    "two columns": {"y_true": BINARY, "y_score": np.c_[1 - AMOUNTS, AMOUNTS]},
    "class scores": {"y_true": CLASSES, "y_score": rng.dirichlet([1, 1, 1], ROWS)},
    "labels": {"y_true": CLASSES * 1.0, "y_pred": rng.integers(4, size=ROWS)},
    "amounts": {"y_true": AMOUNTS, "y_pred": rng.random(ROWS)},
}
EXTRAS = {"sample_weight": rng.random(ROWS), "by": rng.integers(5, size=ROWS)}


def rows(arrays, start, end):
    return {name: array[start:end].copy() for name, array in arrays.items()}


def task_of(arrays):
    return "classification" if arrays["y_true"].max() >= 1 else "regression"


def assert_same(report, arrays):
    expected = qs.evaluate(**arrays, task=task_of(arrays))
    assert report.rows == expected.rows
    assert report.metrics == pytest.approx(expected.metrics, rel=1e-12)
    for name in expected if "by" in arrays else ():
        assert report.groups.metrics[name] == pytest.approx(
            expected.groups.metrics[name], rel=1e-12
        )


@pytest.mark.parametrize("extras", [{}, EXTRAS], ids=["plain", "weights and groups"])
@pytest.mark.parametrize("case", CASES)
def test_batches_are_copied_and_reach_every_reader(case, extras):
    arrays, evaluator = CASES[case] | extras, qs.Evaluator(task=task_of(CASES[case]))
    for start in range(0, ROWS, 50):
        batch = rows(arrays, start, start + 50)
        evaluator.update(**batch)
        for array in batch.values():
            array[:] = 0
        if start == 500:
            assert_same(pickle.loads(pickle.dumps(evaluator)).result(), rows(arrays, 0, 550))
        if start == 1000:
            assert_same(qs.Evaluator().merge(evaluator).result(), rows(arrays, 0, 1050))
    assert_same(evaluator.result(), arrays)


@pytest.mark.parametrize("case", CASES)
def test_a_bad_batch_fails_at_once_and_leaves_the_others(case):
    arrays, evaluator = CASES[case] | EXTRAS, qs.Evaluator(task=task_of(CASES[case]))
    for start in 0, 50, 100:
        evaluator.update(**rows(arrays, start, start + 50))
    spoilers = [(name, np.nan) for name, array in arrays.items() if array.dtype.kind == "f"]
    spoilers += [("sample_weight", -1), ("sample_weight", np.inf)]
    if case != "amounts":
        spoilers.append(("y_true", 0.5 if case == "labels" else 7))
    for name, value in spoilers:
        batch = rows(arrays, 150, 200)
        batch[name][3] = value
        with pytest.raises(ValueError, match=f"{name} has .* at row 3"):
            evaluator.update(**batch)
    with pytest.raises(ValueError, match="rows"):
        evaluator.update(**rows(arrays, 150, 200) | {"by": EXTRAS["by"][:49]})
    with pytest.raises(ValueError, match="every batch"):
        evaluator.update(**rows(CASES[case], 150, 200), by=EXTRAS["by"][:50])
    assert_same(evaluator.result(), rows(arrays, 0, 150))


def test_a_batch_that_was_dropped_whole_admits_no_others():
    evaluator = qs.Evaluator(missing="drop")
    evaluator.update(y_true=[0, 1], y_score=[0.2, 0.7])
    evaluator.update(y_true=[1], y_score=[np.nan], sample_weight=[1.0])
    with pytest.raises(ValueError, match="every batch"):
        evaluator.update(y_true=[1], y_score=[0.5], sample_weight=[1.0])
    assert evaluator.result().rows == 2


@pytest.mark.parametrize(
    ("metric", "name", "value"),
    [
        ("msle", "y_pred", -1.0),
        ("mean_gamma_deviance", "y_true", 0.0),
        ("mean_poisson_deviance", "y_pred", -0.0),
    ],
)
def test_a_value_outside_a_metrics_domain_never_waits(metric, name, value):
    arrays, evaluator = CASES["amounts"], qs.Evaluator([metric])
    for start in range(0, 500, 50):
        evaluator.update(**rows(arrays, start, start + 50))
    batch = rows(arrays, 0, 50)
    batch[name][7] = value
    with pytest.raises(ValueError, match=f"{name} has .* at row 7"):
        evaluator.update(**batch)
    assert evaluator.result().rows == 500


def test_errors_that_overflow_never_wait():
    evaluator, huge = qs.Evaluator(["median_absolute_error"]), np.array([-1.5e308, 1.5e308])
    for _ in range(3):
        evaluator.update(y_true=huge, y_pred=huge)
    with pytest.raises(ValueError, match="at row 0"):
        evaluator.update(y_true=huge, y_pred=-huge)
    assert evaluator.result().rows == 6


def outcome(arrays, options):
    try:
        return qs.evaluate(**arrays, **options).to_json()
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(12))
def test_an_earlier_call_never_changes_a_report(seed):
    """So few rows often lack a label, or have a new one."""
    rng = np.random.default_rng(seed)
    options = [{}, {"metrics": ["accuracy"]}, {"confidence": 0.9, "resamples": 5}][seed % 3]
    makers = [
        lambda: rng.integers(2, size=6),
        lambda: rng.integers(rng.integers(2), 4, size=6),
        lambda: rng.integers(rng.integers(2, 5), size=6) / rng.choice([1, 1, 1, 2]),
    ]
    truth, calls = makers[seed // 4], []
    for _ in range(150):
        scores = [rng.random(6) * rng.choice([1, 5]), rng.dirichlet([1] * rng.integers(2, 5), 6)]
        arrays = {"y_score": scores[rng.integers(2)]} if seed % 2 else {"y_pred": truth()}
        if rng.random() < 0.5:
            arrays |= {"sample_weight": rng.random(6) * (rng.random(6) < 0.8), "by": truth()}
        calls.append(arrays | {"y_true": truth()})
    # Lists have no precedents.
    listed = [{name: array.tolist() for name, array in arrays.items()} for arrays in calls]
    assert [outcome(own, options) for own in calls] == [outcome(own, options) for own in listed]


def random_table(rng):
    """Columns whose types, gaps and labels vary from one call to the next."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    codes, scores = rng.integers(pick(2, 2, 2, 3), size=8).tolist(), rng.random(8).tolist()
    words = [["no", "yes", "maybe"][code] for code in codes]
    keys = rng.integers(3, size=8).tolist()
    texts = [f"k{key}" for key in keys]
    return pl.DataFrame(
        {
            "y": pick(codes, codes, codes, [own > 0 for own in codes], words, [None, *codes[1:]]),
            "s": pick(scores, scores, [5 * own for own in scores], keys, [None, *scores[1:]]),
            pick("g", "g", "G"): pick(
                keys,
                texts,
                [None, *keys[1:]],
                [key > 0 for key in keys],
                [key / 2 for key in keys],
                pl.Series(texts, dtype=pl.Enum(pick(["k2", "k0", "k1"], ["k1", "k2", "k0"]))),
            ),
        }
    )


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
@pytest.mark.parametrize("by_name", [True, False])
def test_an_earlier_table_never_changes_a_report(convert, by_name, monkeypatch):
    rng, calls = np.random.default_rng(0), []
    for _ in range(300):
        table, names = random_table(rng), {"y_true": "y", "y_score": "s"}
        names |= {"by": "g" if by_name else table.columns[2]} if rng.random() < 0.7 else {}
        table = convert(table)
        columns = {role: table[name] for role, name in names.items() if not by_name}
        calls.append(columns or names | {"data": table})
    follow, found = precedents.follow, []
    monkeypatch.setattr(
        precedents, "follow", lambda *args: found.append(follow(*args)) or found[-1]
    )
    followed = [outcome(own, {}) for own in calls]
    assert sum(map(bool, found)) > 10
    monkeypatch.setattr(precedents, "follow", lambda *args: None)
    assert followed == [outcome(own, {}) for own in calls]


def test_tables_that_can_have_no_precedent_are_scored_each_time():
    days = np.array(["2026-01-01", "2026-01-05", "2026-02-01", "2026-02-03", "2026-02-04"], "M8[D]")
    table = pl.DataFrame({"y": [0, 1, 0, 1, -100], "s": [0.1, 0.9, 0.4, 0.6, None], "day": days})
    for _ in range(2):
        assert qs.evaluate(table, y_true="y", y_score="s", ignore=-100)["roc_auc"] == 1
        report = qs.evaluate(table[:4], y_true="y", y_score="s", by="day:month")
        assert report.groups.rows.tolist() == [2, 2]


@pytest.mark.parametrize("role", ["by", "sample_weight"])
def test_rows_that_are_read_in_slices_follow_no_precedent(role):
    truth, predicted = np.random.default_rng(0).random((2, 20_000, 10))
    arrays = {"y_true": truth, "y_pred": predicted, role: CLASSES[:20_000]}
    options = {"task": "regression", "memory_limit": "8MiB"}
    first = outcome(arrays, options)
    outcome(rows(arrays, 0, 30), options)
    assert outcome(arrays, options) == first


def test_a_precedent_keeps_to_its_own_column_names():
    table = {"a": np.arange(2), "b": np.arange(2), "s": AMOUNTS[:2]}
    for truth, by in ["ab", "ba"] * 2:
        report = qs.evaluate(table, y_true=truth, y_score="s", by=by)
        assert list(report.groups.by) == [by]
        assert report.origin.names["y_true"] == f"column {truth!r}"


def test_rows_that_were_accepted_never_need_a_spill_that_fails(tmp_path):
    evaluator, added = qs.Evaluator(["roc_auc"], memory_limit=1, spill_dir=tmp_path / "absent"), 0

    def feed():
        nonlocal added
        for added in range(0, ROWS, 10):  # noqa: B007
            evaluator.update(y_true=BINARY[:10], y_score=AMOUNTS[:10])

    with pytest.raises(OSError, match="cannot spill"):
        feed()
    assert pickle.loads(pickle.dumps(evaluator)).result().rows == added


def test_keys_that_were_all_missing_do_not_settle_their_type():
    arrays, evaluator = {"y_true": np.arange(2), "y_score": AMOUNTS[:2]}, qs.Evaluator()
    for keys in [np.nan, np.nan], [1.0, 2.0]:
        report = qs.evaluate(**arrays, by=np.array(keys))
        evaluator.update(**arrays, by=np.array(keys))
    assert list(map(type, report.groups.by["group"])) == [float, float]
    with pytest.raises(ValueError, match="mixes floats and text"):
        evaluator.update(**arrays, by=["1", "a"])
