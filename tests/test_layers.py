"""The packages import one way."""

import ast
from pathlib import Path

import quickscore

ROOT = Path(quickscore.__file__).parent
# Each may import those after it.
LAYERS = ["_command", "_api", "_metrics", "_engines", "_inference", "_report", "_sources"]
LAYERS += ["_meaning", "_input", "_formulas", "_errors", "_types", "_core"]


def imported_layers(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = [*package[: len(package) + 1 - node.level], *(node.module or "").split(".")]
            yield from [base[0]] if base[0] else (alias.name for alias in node.names)


def test_no_package_imports_one_above_it():
    paths = [path for path in ROOT.rglob("*.py") if not path.match("quickscore/__*__.py")]
    assert len(paths) > 50
    for path in paths:
        own = LAYERS.index(path.relative_to(ROOT).parts[0].removesuffix(".py"))
        above = set(imported_layers(path)) - {*LAYERS[own:], "__version__"}
        assert not above, path
