"""The examples in the documentation run, and print what they show."""

import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import quickscore

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(?P<language>\w*)\n(?P<code>.*?)^ *```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@each_page
@pytest.mark.usefixtures("beside_examples")
def test_examples_print_what_they_show(page):
    """The blocks of a page share their variables, as they would for a reader who types along."""
    text = page.read_text(encoding="utf-8")
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    variables, failures = {"__name__": "__main__"}, []
    for block in FENCED.finditer(text):
        line = text.count("\n", 0, block.start("code"))
        place = f"{page.name}, line {line}"
        assert block["language"] not in ("python", "py"), f"{place}: only pycon blocks are run"
        if block["language"] == "pycon":
            test = doctest.DocTestParser().get_doctest(
                block["code"], variables, page.name, str(page), line
            )
            assert test.examples, f"{place}: the block has no >>> prompt"
            runner.run(test, out=failures.append, clear_globs=False)
            variables = test.globs
    assert not failures, "".join(failures)


@pytest.mark.usefixtures("beside_examples")
def test_demo_scores_every_model():
    command = [sys.executable, "-W", "error", "examples/demo.py"]
    output = subprocess.check_output(command, text=True)
    assert re.search(r"logistic +forest +bayes\nROC AUC( +0\.9\d{3}){3}\n", output)


def test_reference_lists_every_function():
    functions = {
        name
        for name in quickscore.__all__
        if getattr(getattr(quickscore, name), "__module__", "").startswith("quickscore._metrics")
    }
    text = (ROOT / "docs" / "functions.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE)
    assert sorted(listed) == sorted(functions)
