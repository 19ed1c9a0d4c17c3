"""The examples in the documentation run, and print what they show."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import quickscore
from pages import run_examples

ROOT = Path(__file__).parents[1]
# The page on training needs torch, and is run with the integrations.
PAGES = [ROOT / "README.md", *sorted({*(ROOT / "docs").glob("*.md")} - {ROOT / "docs/training.md"})]

COMMAND = re.compile(r"^quickscore \S+\.csv .*", re.MULTILINE)

SHELL_EXAMPLES = [
    command
    for page in PAGES
    for command in COMMAND.findall(page.read_text(encoding="utf-8").replace("\\\n", ""))
]
# The files that the examples suppose the reader to have.
OWN_FILES = {
    "prices.csv": "price,forecast\n10,11\n12,12.5\n9,8\n",
    "tags.csv": "cat,dog,p_cat,p_dog\n1,0,.7,.2\n1,1,.6,.4\n0,1,.2,.8\n",
    "pets.csv": "pet,p_cat,p_dog,p_fish\ncat,.7,.2,.1\ndog,.3,.6,.1\nfish,.2,.5,.3\n",
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, text in OWN_FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)


@each_page
@pytest.mark.usefixtures("beside_examples")
def test_examples_print_what_they_show(page):
    # The script for Spark is run with the integrations.
    assert all("pyspark" in script for script in run_examples(page)), "only pycon blocks are run"


@pytest.mark.usefixtures("beside_examples")
def test_the_demo_scores_the_example():
    recipe = re.search(r"^demo:.*\n\t\S+/quickscore (.*)$", (ROOT / "Makefile").read_text(), re.M)
    command = [sys.executable, "-W", "error", "-m", "quickscore", *recipe[1].split()]
    assert re.search(r"roc_auc +0\.9953\n", subprocess.check_output(command, text=True))


@pytest.mark.parametrize("command", SHELL_EXAMPLES)
@pytest.mark.usefixtures("beside_examples")
def test_commands_succeed(command):
    printed = subprocess.check_output([sys.executable, "-m", *shlex.split(command)])
    assert printed or Path(command.split()[-1]).read_text()


def test_reference_lists_every_function():
    functions = {
        name
        for name in quickscore.__all__
        if getattr(getattr(quickscore, name), "__module__", "").startswith("quickscore._metrics")
    }
    text = (ROOT / "docs" / "functions.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE)
    assert sorted(listed) == sorted(functions)
