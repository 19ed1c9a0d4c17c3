"""The result of a search for a cutoff."""

import os
from dataclasses import dataclass
from typing import Any

from .._meaning.scores import Scale
from . import exports
from .digits import number
from .grid import Column, Grid
from .grid import name as shown
from .saving import saved
from .text import page_text


@dataclass(frozen=True, repr=False)
class Cutoff:
    """A score above `threshold` predicts positive, or with `positive_when="low"` one below it.
    Each metric there is an item and an attribute."""

    scale: Scale
    goal: str
    metrics: dict[str, float]
    pos_label: Any

    @property
    def threshold(self) -> float:
        return self.scale.cutoff

    def __getitem__(self, name: str) -> float:
        return self.metrics[name]

    def __getattr__(self, name: str) -> float:
        if name not in vars(self).get("metrics", ()):
            raise AttributeError(f"a Cutoff has no {name!r}")
        return self.metrics[name]

    def __repr__(self) -> str:
        return self.to_text()

    def to_text(self) -> str:
        title = (
            f"{'Lowest' if self.goal == 'cost' else 'Best'} {self.goal}: {self.scale.rule()}; "
            f"binary classification, positive class: {shown(self.pos_label)}"
        )
        keys = [Column("metric", list(self.metrics))]
        values = [Column("value", list(map(number, self.metrics.values())))]
        return page_text(title, [Grid("At that cutoff", keys, values)], [])

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": exports.FORMAT,
            "goal": self.goal,
            "threshold": self.threshold,
            **exports.stated(self.scale),
            "metrics": dict(self.metrics),
        }

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """A threshold beyond every score is infinite, which JSON writes as null."""
        return saved(exports.as_json(self.to_dict()), path)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        row = {"goal": self.goal, "threshold": self.threshold}
        row |= exports.stated(self.scale) | self.metrics
        return saved(exports.as_csv({name: [value] for name, value in row.items()}), path)
