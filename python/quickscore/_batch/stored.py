"""The stored form of an `Evaluator`: only builtin types and NumPy arrays, under a format number.

Whatever a release has written must open in every later one. To change the layout, raise `FORMAT`,
convert older layouts at the top of `load`, and add fixtures to tests/batch/pickles. The layout
takes in the names of the options, the names and axes of the totals, and the columns of the pieces.
A new default metric changes it too, if that needs a sum which older pickles lack.
"""

import dataclasses
from typing import Any

from .classes import Word
from .index import Index
from .options import Options
from .plan import Plan
from .state import State
from .summary import Summary
from .totals import Totals

FORMAT = 1


def dump(state: State) -> dict[str, Any]:
    """Shares nothing that a later update would change, since pickling may overlap with one."""
    stored = {
        "format": FORMAT,
        "options": dataclasses.asdict(state.options),
        "dropped": state.dropped,
    }
    if (summary := state.summary) is not None:
        plan = summary.plan
        stored["summary"] = {
            "regression": plan.regression,
            "roles": sorted(plan.roles),
            "by": plan.by,
            "columns": plan.columns and tuple(map(_dump_label, plan.columns)),
            "assumed_columns": plan.assumed_columns,
            "classes": list(map(_dump_label, summary.classes.keys)),
            "sides": {side: _dump_label(label) for side, label in summary.sides.items()},
            "groups": list(summary.groups.keys),
            "overall": _dump_totals(summary.overall),
            "grouped": summary.grouped and _dump_totals(summary.grouped),
            "are_probabilities": summary.are_probabilities,
            "add_up_to_one": summary.add_up_to_one,
            "from_text": summary.from_text,
            "scatter": summary.scatter,
        }
    stored["scores"] = list(state.scores.pieces())
    if (kept := state.kept) is not None:
        stored["kept"] = {
            "bytes": kept.bytes,
            "pieces": None if kept.pieces is None else list(kept.pieces),
            "clusters": list(kept.clusters.keys),
        }
    return stored


def load(stored: dict[str, Any]) -> State:
    if stored["format"] > FORMAT:
        raise ValueError(
            f"this Evaluator was stored in format {stored['format']}, which needs a newer "
            "quickscore"
        )
    state = State(Options(**stored["options"]))
    state.dropped = stored["dropped"]
    if found := stored.get("summary"):
        state.summary = Summary(
            Plan(
                state.options,
                found["regression"],
                frozenset(found["roles"]),
                found["by"],
                found["columns"] and tuple(map(_load_label, found["columns"])),
                found["assumed_columns"],
            ),
            Index(list(map(_load_label, found["classes"]))),
            {side: _load_label(label) for side, label in found["sides"].items()},
            Index(list(found["groups"])),
            _load_totals(found["overall"]),
            found["grouped"] and _load_totals(found["grouped"]),
            found["are_probabilities"],
            found["add_up_to_one"],
            found["from_text"],
            found["scatter"],
        )
    state.scores.restore(stored["scores"])
    if state.kept is not None:
        kept = stored["kept"]
        state.kept.bytes, state.kept.pieces, state.kept.clusters = (
            kept["bytes"],
            None if kept["pieces"] is None else list(kept["pieces"]),
            Index(list(kept["clusters"])),
        )
    return state


def _dump_label(label: Any) -> Any:
    return (int(label), label.text) if isinstance(label, Word) else label


def _load_label(label: Any) -> Any:
    if not isinstance(label, tuple):
        return label
    word = Word(label[0])
    word.text = label[1]
    return word


def _dump_totals(totals: Totals) -> dict[str, Any]:
    totals = totals.copy()
    return {"sums": totals.sums, "largest": totals.largest, "moments": totals.moments}


def _load_totals(stored: dict[str, Any]) -> Totals:
    """Copied, since totals change in place and a loaded array may be shared or read-only."""
    return Totals(stored["sums"], stored["largest"], stored["moments"]).copy()
