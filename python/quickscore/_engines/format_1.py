"""Opens an `Evaluator` that was stored in format 1.

That holds sums whose first axis is a rounded sum and its error, and whose last is the groups;
scores whose "series" is `group * curves + curve`; and, for intervals, perhaps the rows themselves.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from .._meaning.classes import Columns, positions, side_of
from .._meaning.keys import observe_keys
from .._meaning.metrics import metric
from .._meaning.options import Options
from .._meaning.task import Reading, observe_labels
from .._types import Array
from .format_2 import Stored, completed, is_new
from .plan import REPORT, Aim, Plan
from .state import State


def load(stored: Stored) -> State:
    state = State(Options(**stored["options"]))
    state.dropped = stored["dropped"]
    if not (old := stored.get("summary")):
        return state
    reading: Reading = "amounts" if old["regression"] else "labels"
    old = old | {
        "classes": list(map(_label, old["classes"])),
        "sides": {side: _label(label) for side, label in old["sides"].items()},
        "columns": tuple(map(_label, old["columns"] or ())),
        "keys": _keys(old),
    }
    state.plan = plan = _plan(old, _options(old, state.options))
    state.task = "regression" if old["regression"] else "classification"
    state.key_types = tuple(observe_keys(keys, "by", None) for keys in old["keys"])
    if "y_score" not in plan.roles:
        state.evidence = observe_labels(old["classes"], old["from_text"])
    empty = _core.Accumulator(plan.compiled(reading)).to_parts()
    parts = _parts(empty, old, stored["scores"], plan)
    if pieces := stored.get("kept", {}).get("pieces"):
        # Rows that fitted the limit then must still give their intervals.
        size = plan.compiled(reading).limit_to_retain(parts["rows"])
        options = replace(plan.options, memory_limit=max(plan.options.memory_limit, size))
        state.plan = plan = replace(plan, options=options)
        parts["retained"] = _retained(pieces, old["classes"], plan, reading)
        parts["clusters"] = list(stored["kept"]["clusters"])
    state.options, parts = plan.options, completed(parts, plan, reading)
    state.accumulators[reading] = _core.Accumulator.from_parts(plan.compiled(reading), parts)
    return state


def _label(stored: Any) -> Any:
    """A stored label as a plain value. A word such as "yes" was stored with its number."""
    label = stored[1] if isinstance(stored, tuple) else stored
    return label.item() if isinstance(label, np.generic) else label


def _keys(old: Stored) -> list[list[Any]]:
    """The group keys of each column. A file's empty cell named the group "", which is now None."""
    columns = zip(*old["groups"], strict=True) if len(old["by"]) > 1 else [old["groups"]]
    return [
        [None if key == "" else key for key in keys]
        if old["from_text"] and None not in keys
        else list(keys)
        for keys in list(columns)[: len(old["by"])]
    ]


def _options(old: Stored, options: Options) -> Options:
    """The options that say today what the stored ones said then."""
    classes = tuple(old["classes"])
    if len(classes) > 2:
        options = replace(options, pos_label=None)
    if old["columns"]:
        labels = None if old["assumed_columns"] else old["columns"]
        is_raw = len(classes) > 2 and not old["are_probabilities"]
        return replace(options, labels=labels, score_type="raw" if is_raw else None)
    if old["regression"] or "y_score" in old["roles"]:
        return options
    # Listed labels chose no classes, and two sides without a common label were scored.
    tp, fp, fn, _ = old["overall"]["sums"]["counts"][0, :, : len(classes), 0]
    if not ((tp + fp) * (tp + fn)).any():
        return replace(options, labels=classes)
    return options if set(options.labels or ()) == set(classes) else replace(options, labels=None)


def _plan(old: Stored, options: Options) -> Plan:
    roles = frozenset({"y_true", *old["roles"], *["by"][: len(old["by"])]})
    columns = old["columns"]
    if len(columns) > 2:
        columns = Columns(columns).classes()
    elif columns:
        # Without a usual positive label, the second column was the positive's.
        columns = columns[:: -1 if side_of(columns[0], options.pos_label) else 1]
    return Plan(options, REPORT, roles, old["by"], columns or None, old["assumed_columns"])


def _retained(
    pieces: list[dict[str, Array]], classes: list[Any], plan: Plan, reading: Reading
) -> Stored:
    """The rows as the bootstrap reads them, from an accumulator that takes their codes."""
    columns = None if plan.binary_scores else plan.columns
    roles = plan.roles - {"by", "cluster"} | {"y_pred"}
    compiled = Plan(plan.options, Aim(is_paired=True), roles, (), columns, False).compiled(reading)
    places = positions(classes, columns) if columns else range(len(classes))
    replay = _core.Accumulator(compiled, list(enumerate(places)))
    order = positions(columns, classes) if columns else None
    for rows in pieces:
        sides: Any = [(rows["truth"], rows["predicted"], [])]
        shared: Any = rows.get("scores"), order, rows.get("weights"), [], None, False
        _core.stage_rows([replay], sides, *shared)
    replay.settle(True)
    retained: Stored = replay.to_parts()["retained"]

    def joined(name: str, dtype: type) -> Array:
        return np.concatenate([rows[name] for rows in pieces]).astype(dtype)

    retained |= {
        name: joined(name, np.uint32) for name in pieces[0].keys() & {"groups", "clusters"}
    }
    if (errors := retained["values"].get("percentage_error")) is not None:
        # A true zero counted as the float epsilon, and the stored sum has it so.
        shares = np.abs(joined("predicted", float)) / np.finfo(float).eps
        retained["values"]["percentage_error"] = np.where(np.isnan(errors), shares, errors)
    return retained


def _parts(empty: Stored, old: Stored, scores: list[dict[str, Array]], plan: Plan) -> Stored:
    """The parts of today's accumulator. `empty` has those of one without rows, as a template."""
    classes, groups, overall = old["classes"], len(old["groups"]), old["overall"]["sums"]
    has_curves = bool(plan.columns) and not plan.binary_scores
    # Where each class stood. Columns of scores were not yet sorted.
    order = positions(plan.columns, classes) if has_curves else list(range(len(classes)))  # type: ignore[arg-type]
    labels = {side: label for side, label in old["sides"].items() if plan.binary_scores}
    labels = labels if "y_score" in plan.roles else dict(enumerate(classes))
    rows = int(overall["rows"].sum())
    lanes, actual, squares = _lanes(scores, order, groups, plan)
    points = np.zeros((0, 2)) if old["scatter"] is None else old["scatter"][1:].T
    flags = not old["are_probabilities"], not old["add_up_to_one"], any(map(_is_huge, scores)), True
    return empty | {
        "rows": rows,
        "labels": (list(labels.values()), np.array(list(labels), np.uint32)),
        "groups": [(keys, np.arange(groups, dtype=np.uint32)) for keys in old["keys"]],
        "overall": {
            name: _table(name, old["overall"], 1, order, plan)
            for name in empty["overall"]
            if not is_new(name)
        },
        "grouped": {
            name: actual if name == "actual" else _table(name, old["grouped"], groups, order, plan)
            for name in empty["grouped"]
            if not is_new(name)
        },
        "mistakes": np.zeros(0) if plan.binary_scores else _mistakes(overall, order),
        "facts": (flags, np.sqrt(squares[:2]).tolist(), *empty["facts"][2:]),
        "scatter": (rows, (rows // max(len(points), 1)).bit_length() - 1, points),
        "lanes": lanes,
        "retained": None,
    }


def _mistakes(sums: Stored, order: list[int]) -> Array | None:
    """The true class, the predicted class and the weight of each. Many classes had no matrix."""
    if "matrix" not in sums:
        return None
    matrix = sums["matrix"][..., 0].sum(0)[np.ix_(order, order)] * (1 - np.eye(len(order)))
    return np.column_stack([np.argwhere(matrix), matrix[matrix != 0]])


def _table(name: str, totals: Stored, cells: int, order: list[int], plan: Plan) -> Array:
    """One of today's totals, with a row for each cell, and for each slot a sum and its error."""
    sums = totals["sums"]
    if name == "counts":
        return sums[name][:, :, order, :cells].transpose(3, 2, 1, 0)  # type: ignore[no-any-return]
    if name.startswith("moments"):
        return totals["moments"][:, :cells].T  # type: ignore[no-any-return]
    if name in ("largest_error", "any_error"):
        return np.stack([totals["largest"][:cells], np.zeros(cells)], 1)
    # The bins and the losses are absent if the scores were no probabilities.
    if name == "bins":
        found = sums.get(name, np.zeros((2, 3, plan.options.quantiles, cells)))
        weight, positives, error = found[..., :cells].transpose(1, 3, 2, 0)
        return np.stack([weight, positives, positives - error], 2)
    found = sums.get("relative_error" if name == "percentage_error" else name)
    return np.zeros((cells, 2)) if found is None else found[..., :cells].T


def _is_huge(piece: dict[str, Array]) -> bool:
    scores = piece["scores"]
    return scores.dtype.kind in "iu" and max(int(scores.max()), -int(scores.min())) > 2**53


def _lanes(
    pieces: list[dict[str, Array]], order: list[int], groups: int, plan: Plan
) -> tuple[list[list[Stored]], Array, Array]:
    """The lanes, each class's weight in each group, and each class's sum of squared weights."""
    curves = 1 if plan.binary_scores else len(order)
    ranked = [own for own in map(metric, plan.gathered("labels")) if own.input == "ranks"]
    pooled = [own.average == "micro" for own in ranked]
    chosen: list[int | None] = [*order] if curves > 1 and not all(pooled) else []
    chosen += [None] * (curves == 1 or any(pooled))
    lanes: list[list[Stored]] = [[] for _ in chosen]
    actual, squares = np.zeros((max(groups, 1), len(order), 2)), np.zeros(max(len(order), 2))
    for piece in pieces:
        flags = piece["flags"].reshape(-1)
        group, curve = np.divmod(piece.get("series", np.zeros(len(flags), np.int32)), curves)
        entries = {"labels": flags, "scores": piece["scores"]}
        entries |= {"weights": piece["weights"]} if plan.weighted else {}
        entries |= {"groups": group.astype(np.uint32)} if groups else {}
        for lane, own in zip(lanes, chosen, strict=True):
            rows = slice(None) if own is None else curve == own
            lane.append({name: column[rows] for name, column in entries.items()})
        classes = flags if curves == 1 else np.argsort(order)[curve]
        weights = piece.get("weights", 1.0) * (flags if curves > 1 else np.ones(len(flags)))
        np.add.at(actual[..., 0], (group, classes), weights)
        np.add.at(squares, classes, weights**2)
    return lanes if pieces else [], actual, squares
