"""The stored form of a state: only builtin types and NumPy arrays, under a format number.

Whatever a release has written must open in every later one. To change the layout, raise `FORMAT`,
convert older layouts in `load`, and add fixtures to tests/batch/pickles. The layout takes in the
names of the options, and the parts of an accumulator as parts.rs and stored_names.rs in
src/python/engine name them. A new default metric changes it too, if that needs a statistic which
older pickles lack.
"""

import copyreg
import dataclasses
from typing import Any

from .. import _core
from .._meaning.keys import KeyType
from .._meaning.options import Options
from .._meaning.task import Evidence, Seen
from .._sources.batch import FileTally
from . import format_1, format_2
from .plan import REPORT, Aim, Plan
from .state import State

FORMAT = 3


def dump(state: State) -> dict[str, Any]:
    """Shares nothing that a later update would change, since pickling may overlap with one."""
    plan = state.plan
    return {
        "format": FORMAT,
        "options": dataclasses.asdict(state.options),
        "dropped": state.dropped,
        "files": tuple(state.files),
        "names": dict(state.names),
        "task": state.task,
        "evidence": (state.evidence.seen.value, sorted(state.evidence.words)),
        "form": plan
        and (sorted(plan.roles), plan.by, plan.columns, plan.assumed_columns, plan.outputs),
        "grades": plan and plan.grades,
        "key_types": [(sorted(kinds), order) for kinds, order in state.key_types],
        "readings": {reading: own.to_parts() for reading, own in state.accumulators.items()},
    }


def load(stored: dict[str, Any], aim: Aim = REPORT) -> State:
    if stored["format"] > FORMAT:
        problem = f"was stored in format {stored['format']}, which needs a newer quickscore"
        raise ValueError(f"this Evaluator {problem}")
    if stored["format"] == 1:
        return format_1.load(stored)
    state = State(Options(**stored["options"]), aim)
    state.dropped, state.task = stored["dropped"], stored["task"]
    state.files, state.names = FileTally(*stored["files"]), stored.get("names", {})
    state.evidence = Evidence(Seen(stored["evidence"][0]), frozenset(stored["evidence"][1]))
    state.key_types = tuple(KeyType(frozenset(kinds), at) for kinds, at in stored["key_types"])
    if stored["form"]:
        roles, *form = stored["form"]
        form.append(stored.get("grades"))
        state.plan = plan = Plan(state.options, aim, frozenset(roles), *form)
        for reading, parts in stored["readings"].items():
            if stored["format"] == 2:
                parts = format_2.completed(parts, plan, reading)
            state.accumulators[reading] = _core.Accumulator.from_parts(
                plan.compiled(reading), parts
            )
    return state


# A cluster moves states between its workers.
copyreg.pickle(State, lambda state: (load, (dump(state), state.aim)))
