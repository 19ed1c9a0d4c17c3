"""Gives each label that the engine has not met its class, or refuses it."""

import functools
from collections.abc import Sequence
from typing import Any

from .. import _core
from .._errors import BadValueError, show_some
from .._meaning import classes
from .._meaning.classes import MAX_CLASSES, Classes
from .._meaning.spelling import yes_or_no
from .plan import Plan

# The argument and the row in which each label was found.
Found = dict[Any, tuple[str, int]]
SIGHTINGS = 8


def find_new(
    known: _core.Accumulator, sides: dict[str, Any], sample: int | None, rows: int
) -> Found:
    """The labels that the accumulator does not know yet, and where each was found.

    Given a `sample` size, only a sample is searched. It grows until it has many rows for each
    label.
    """
    found: Found = {}
    for role, column in sides.items():
        for label, row in known.unknown_labels(
            role, column, sides["y_true"], sample, MAX_CLASSES + 1
        ):
            if label is None:
                raise BadValueError(role, row, None, "missing")
            if label not in found:
                found[label] = role, row
        classes.require_few(known.label_count + len(found), role)
    if sample and sample < min(enough := SIGHTINGS * len(found), rows):
        return find_new(known, sides, 2 * enough if 8 * enough < rows else None, rows)
    return found


def assign(new: Found, known: _core.Accumulator, plan: Plan) -> Sequence[int]:
    """The class of each new label, in a batch that has scores."""
    listed, places = plan.columns or plan.options.labels, []
    if listed and -1 in (places := classes.positions(new, listed)):
        rule = f"there are scores only for {show_some(list(listed))}. Name the classes with labels="
        raise _stray(list(new)[places.index(-1)], new, rule)
    if not plan.binary_scores:
        return places
    met = known.labels()
    for label in new:
        if len(met) > 1 and classes.count_classes([*met, label]) > 2:
            raise _stray(label, new, classes.third_label_rule(met))
        met.append(label)
    return two_classes(plan, *met)[0][-len(new) :]


@functools.lru_cache(64)
def two_classes(plan: Plan, *met: Any) -> tuple[list[int], Classes]:
    """The side of each label, and the classes as a report lists them."""
    listed = () if plan.assumed_columns else plan.columns or plan.options.labels or ()
    sides = [classes.side_of(label, plan.pos_label) for label in met]
    absent = [label for label in listed if classes.side_of(label, plan.pos_label) not in sides]
    named = classes.name_sides([*met, *absent], plan.pos_label)
    # The ignored label is a class if the scores are for it, which a mere marker such as -1 is not.
    ignored = classes.place_of(plan.options.ignore, named)
    if ignored < 0 and yes_or_no(plan.options.ignore) is not None and not listed:
        side = classes.side_of(plan.options.ignore, plan.pos_label)
        ignored = side if side is not None and side not in sides else -1
    return [side or 0 for side in sides], Classes("binary", named, [0, 1], None, ignored)


def _stray(label: Any, found: Found, rule: str) -> BadValueError:
    error = BadValueError(*found[label], label, "stray label")
    error.rule = rule
    return error
