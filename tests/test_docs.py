"""The examples in the documentation run and print what they show, and its links resolve."""

import doctest
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import quickscore
from pages import FENCED, LOOSELY, run_examples

ROOT = Path(__file__).parents[1]
# The page on training needs torch, and is run with the integrations.
PAGES = [ROOT / "README.md", *sorted({*(ROOT / "docs").glob("*.md")} - {ROOT / "docs/training.md"})]
EVERY_PAGE = [
    page for folder in (".", "benches", "docs", "examples") for page in (ROOT / folder).glob("*.md")
]

COMMAND = re.compile(r"^quickscore (?:\S+\.csv|--sql) .*", re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)(?P<path>[^)#]*)(?:#(?P<anchor>[^)]*))?\)")

SHELL_EXAMPLES = [
    command
    for page in PAGES
    for command in COMMAND.findall(page.read_text(encoding="utf-8").replace("\\\n", ""))
]
# Each is one command after a prompt, and then its output.
TRANSCRIPTS = [
    block["code"].replace("\\\n", "").split("\n", 1)
    for page in PAGES
    for block in FENCED.finditer(page.read_text(encoding="utf-8"))
    if block["language"] == "console"
]
# The files that the examples suppose the reader to have.
OWN_FILES = {
    "prices.csv": "price,forecast\n10,11\n12,12.5\n9,8\n",
    "tags.csv": "cat,dog,p_cat,p_dog\n1,0,.7,.2\n1,1,.6,.4\n0,1,.2,.8\n",
    "pets.csv": "pet,p_cat,p_dog,p_fish\ncat,.7,.2,.1\ndog,.3,.6,.1\nfish,.2,.5,.3\n",
    "truth.csv": "id,y\n1,0\n2,1\n",
}
MAKE_OWN_TABLES = """
    create table scores as from values (1, 0, 0.2, 'FR'), (2, 1, 0.7, 'FR') t(id, y, p, country);
    copy (select id, p from scores) to 'scores.parquet';
    copy scores to 'scores' (format parquet, per_thread_output);
"""

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, text in OWN_FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    with duckdb.connect(tmp_path / "runs.duckdb") as database:
        database.execute(MAKE_OWN_TABLES)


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


@pytest.mark.parametrize(("command", "shown"), TRANSCRIPTS, ids=[own for own, _ in TRANSCRIPTS])
@pytest.mark.usefixtures("beside_examples")
def test_commands_print_what_they_show(command, shown):
    words = shlex.split(command.removeprefix("$ "))
    printed = subprocess.check_output([sys.executable, "-m", *words], text=True)
    assert doctest.OutputChecker().check_output(shown, printed, LOOSELY), printed


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(EVERY_PAGE), ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    def resolves(link):
        target = page.parent / (link["path"] or page.name)
        return target.exists() and (link["anchor"] is None or link["anchor"] in anchors(target))

    assert [link[0] for link in LINK.finditer(prose(page)) if not resolves(link)] == []


def test_the_readme_lists_every_page():
    linked = {ROOT / link["path"] for link in LINK.finditer(prose(ROOT / "README.md"))}
    assert {*(ROOT / "docs").glob("*.md")} <= linked


def test_the_list_of_metrics_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "list_metrics.py"))
    text = script["PAGE"].read_text(encoding="utf-8")
    assert text == script["rewritten"](text), "run .venv/bin/python docs/list_metrics.py"


def test_reference_lists_every_function():
    functions = {
        name
        for name in quickscore.__all__
        if getattr(getattr(quickscore, name), "__module__", "").startswith("quickscore._metrics")
    }
    text = (ROOT / "docs" / "functions.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE)
    assert sorted(listed) == sorted(functions)
