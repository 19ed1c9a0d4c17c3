"""Rewrites the tables of metrics.md from the table of metrics in src/metrics.

It reads the built extension, so run `make build` first.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from quickscore import InputError, _core
from quickscore._meaning.metrics import DEFAULTS, Metric, metric

PAGE = Path(__file__).with_name("metrics.md")
MARKED = re.compile(r"(<!-- list_metrics.py: (?P<part>\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

TASKS = {
    "binary": "Two classes",
    "multiclass": "More classes",
    "multilabel": "Multilabel",
    "regression": "Regression",
    "ranking": "Queries",
}
PARTS = {
    "truth": "labels",
    "predictions": "labels",
    "ranks": "ranking",
    "scores": "scores",
    "probabilities": "scores",
    "amounts": "amounts",
    "queries": "queries",
}
CLASSES = {"any": "Any", "two": "Two", "several": "Three or more"}


def described() -> Iterator[tuple[str, dict[str, str]]]:
    """Each metric's part of the page, and its cells by heading."""
    seen: list[Metric] = []
    for names, has_averages, rule in _core.Metric.table():
        parameter, _, example = (rule or "").partition(", as in ")
        task, found = looked_up(names[0], example, seen)
        seen.append(found)
        part = "multilabel" if found.classes == "multilabel" else PARTS[found.input]
        cells = {"Names": ", ".join(f"`{name}{example}`" for name in names)}
        if part in ("labels", "ranking", "scores"):
            cells["Classes"] = "Two, or averaged" if has_averages else CLASSES[found.classes]
        cells["Meaning"] = sentence(found.meaning)
        if parameter:
            need = "Optional" if has_default(names[0], task) else "Required"
            cells["Meaning"] += f" {need} parameter: {parameter}."
        yield part, cells


def looked_up(name: str, example: str, seen: list[Metric]) -> tuple[str | None, Metric]:
    """Some names, such as accuracy, have a row for each of several tasks."""
    for task in (None, "multilabel", "ranking"):
        found = metric(name + example, task)
        if found.name == name and found not in seen:
            return task, found
    raise LookupError(f"no task reaches this row of {name}")


def has_default(name: str, task: str | None) -> bool:
    try:
        metric(name, task)
    except InputError:
        return False
    return True


def sentence(meaning: str) -> str:
    """With the names of other metrics set as code."""
    text = re.sub(r"\b(\w+[_@]\w+|mape|r2|fpr)\b", r"`\1`", meaning)
    return f"{text[0].upper()}{text[1:]}."


def table(rows: list[dict[str, str]]) -> str:
    lines = [f"| {' | '.join(cells)} |\n" for cells in (rows[0], *map(dict.values, rows))]
    return "".join([lines[0], "|---" * len(rows[0]) + "|\n", *lines[1:]])


def rewritten(text: str) -> str:
    parts = defaultdict(list)
    for task, names in DEFAULTS.items():
        listed = ", ".join(f"`{name}`" for name in names.split())
        parts["defaults"].append({"Task": TASKS[task], "Metrics": listed})
    for part, cells in described():
        parts[part].append(cells)
    if unmarked := parts.keys() - {mark["part"] for mark in MARKED.finditer(text)}:
        raise LookupError(f"{PAGE.name} has no marks for {', '.join(sorted(unmarked))}")
    return MARKED.sub(lambda mark: f"{mark[1]}\n{table(parts[mark['part']])}\n{mark[3]}", text)


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
