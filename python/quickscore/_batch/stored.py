"""The stored form of an `Evaluator`: only builtin types and NumPy arrays, under a format number.

Whatever a release has written must open in every later one. To change the layout, raise `FORMAT`,
convert older layouts at the top of `load`, and add fixtures to tests/batch/pickles. The layout
takes in the names of the options, the names and axes of the totals, and the columns of the pieces.
A new default metric changes it too, if that needs a sum which older pickles lack.
"""

import dataclasses
from typing import Any

import numpy as np

from .._meaning.classes import positive_of_columns, side_of
from .._meaning.keys import KeyType, observe_keys
from .._meaning.task import Evidence, Seen, observe_labels
from .index import Index
from .kept import Kept
from .options import Options
from .plan import Plan
from .state import State, Tally
from .summary import Summary
from .totals import Totals

FORMAT = 2


def dump(state: State) -> dict[str, Any]:
    """Shares nothing that a later update would change, since pickling may overlap with one."""
    return {
        "format": FORMAT,
        "options": dataclasses.asdict(state.options),
        "dropped": state.dropped,
        "task": state.task,
        "evidence": (state.evidence.seen.value, sorted(state.evidence.words)),
        "tallies": {reading: _dump_tally(*tally) for reading, tally in state.tallies.items()},
        "scores": list(state.scores.pieces()),
    }


def _dump_tally(summary: Summary, kept: Kept | None) -> dict[str, Any]:
    plan = summary.plan
    return {
        "roles": sorted(plan.roles),
        "by": plan.by,
        "columns": plan.columns,
        "assumed_columns": plan.assumed_columns,
        "pos_label": plan.pos_label,
        "classes": list(summary.classes.keys),
        "met": list(summary.met),
        "groups": list(summary.groups.keys),
        "key_types": [(sorted(kinds), order) for kinds, order in summary.key_types],
        "overall": _dump_totals(summary.overall),
        "grouped": summary.grouped and _dump_totals(summary.grouped),
        "are_probabilities": summary.are_probabilities,
        "add_up_to_one": summary.add_up_to_one,
        "maxima": summary.maxima,
        "scatter": summary.scatter,
        "kept": kept
        and {
            "bytes": kept.bytes,
            "pieces": None if kept.pieces is None else list(kept.pieces),
            "clusters": list(kept.clusters.keys),
        },
    }


def load(stored: dict[str, Any]) -> State:
    if stored["format"] > FORMAT:
        raise ValueError(
            f"this Evaluator was stored in format {stored['format']}, which needs a newer "
            "quickscore"
        )
    if stored["format"] == 1:
        stored = _from_format_1(stored)
    state = State(Options(**stored["options"]))
    state.dropped, state.task = stored["dropped"], stored["task"]
    state.evidence = Evidence(Seen(stored["evidence"][0]), frozenset(stored["evidence"][1]))
    for reading, found in stored["tallies"].items():
        plan = Plan(
            state.options,
            reading,
            frozenset(found["roles"]),
            found["by"],
            found["columns"],
            found["assumed_columns"],
            found["pos_label"],
        )
        summary = Summary(
            plan,
            Index(list(found["classes"])),
            frozenset(found["met"]),
            Index(list(found["groups"])),
            tuple(KeyType(frozenset(kinds), order) for kinds, order in found["key_types"]),
            _load_totals(found["overall"]),
            found["grouped"] and _load_totals(found["grouped"]),
            found["are_probabilities"],
            found["add_up_to_one"],
            found["maxima"],
            found["scatter"],
        )
        kept = None
        if rows := found["kept"]:
            kept = Kept(state.options.memory_limit)
            kept.bytes, kept.clusters = rows["bytes"], Index(list(rows["clusters"]))
            kept.pieces = None if rows["pieces"] is None else list(rows["pieces"])
        state.tallies[reading] = Tally(summary, kept)
    state.scores.restore(stored["scores"])
    return state


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    def label(found: Any) -> Any:
        return found[1] if isinstance(found, tuple) else found

    if not (old := stored.get("summary")):
        return stored | {"task": None, "evidence": (0, []), "tallies": {}}
    classes, pos_label = list(map(label, old["classes"])), stored["options"]["pos_label"]
    columns = old["columns"] and tuple(map(label, old["columns"]))
    if columns and len(columns) == 2:
        usual = (name for name in columns if side_of(name, None) == 1)
        pos_label = positive_of_columns(
            columns, next(usual, columns[1]) if pos_label is None else pos_label
        )
    keys = (
        zip(*old["groups"], strict=True) if len(old["by"]) > 1 else [old["groups"]] * len(old["by"])
    )
    weights = [piece["weights"].max() for piece in stored["scores"] if "weights" in piece]

    def renamed(totals: dict[str, Any] | None) -> dict[str, Any] | None:
        names = {"relative_error": "percentage_error"}
        return totals and totals | {
            "sums": {names.get(name, name): sums for name, sums in totals["sums"].items()}
        }

    tally = old | {
        "columns": columns,
        "pos_label": pos_label,
        "classes": classes,
        "met": list(map(label, old["sides"].values())),
        "key_types": [observe_keys(column, "by", None) for column in keys],
        "overall": renamed(old["overall"]),
        "grouped": renamed(old["grouped"]),
        "maxima": np.array([max(weights, default=1), *[-np.inf] * 4]),
        "kept": stored.get("kept"),
    }
    evidence = observe_labels(() if "y_score" in old["roles"] else classes, old["from_text"])
    return stored | {
        "task": "regression" if old["regression"] else "classification",
        "evidence": (evidence.seen.value, evidence.words),
        "tallies": {"amounts" if old["regression"] else "labels": tally},
    }


def _dump_totals(totals: Totals) -> dict[str, Any]:
    totals = totals.copy()
    return {"sums": totals.sums, "largest": totals.largest, "moments": totals.moments}


def _load_totals(stored: dict[str, Any]) -> Totals:
    """Copied, since totals change in place and a loaded array may be shared or read-only."""
    return Totals(stored["sums"], stored["largest"], stored["moments"]).copy()
