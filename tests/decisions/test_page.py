"""The HTML page: self-contained, small, and safe for any text."""

import base64
import datetime
import re
from html import unescape
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
import quickscore
from quickscore import compare, evaluate
from quickscore._meaning.metrics import metric
from quickscore._report.html_tables import PAPER

from .cases import METRICS_OF, command, parquet, scored, two_models

MARKUP = '</td><script>alert("x")</script><img src=x>&amp;'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.pictures, self.text = set(), {}, ""
        self.html = html
        pairs = re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", html.partition("</header>")[0])
        self.facts = {unescape(noun): unescape(fact) for noun, fact in pairs}
        self.feed(html)
        assert len(html.encode()) < 1_000_000
        assert not self.tags & {"script", "iframe", "object", "a"}
        assert not any(fetch in html for fetch in ("url(", "@import", "://"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        attrs = dict(attrs)
        assert all(attrs[name].startswith("data:") for name in {"src", "href"} & set(attrs))
        if tag == "img":
            self.pictures[attrs["alt"]] = base64.b64decode(attrs["src"].partition(",")[2])

    def handle_data(self, data):
        self.text += data

    def tables(self, title):
        """The rows of each block of a table, from its header on."""

        def cells(row):
            found = re.findall("<t[hd].*?>(.*?)</t[hd]>", row)
            return [" ".join(unescape(re.sub("<.*?>", "", cell)).split()) for cell in found]

        blocks = re.findall(f"<h2>{title}(?:, continued)?</h2>(.*?)</table>", self.html)
        return [list(map(cells, re.findall("<tr>(.*?)</tr>", block))) for block in blocks]


@pytest.fixture
def saved(tmp_path):
    def save(result, **options):
        result.save_html(tmp_path / "page.html", **options)
        return Page((tmp_path / "page.html").read_text(encoding="utf-8"))

    return save


@pytest.mark.parametrize(
    ("task", "pictures"), [("binary", 7), ("multiclass", 2), ("regression", 2)]
)
def test_each_metric_is_explained_and_each_picture_drawn(task, pictures, saved):
    y, role, predicted, _ = two_models(task, 3000)
    page = saved(evaluate(y_true=y, metrics=METRICS_OF[task], **{role: predicted}))
    assert len(page.pictures) == pictures
    assert all(metric(name).meaning in page.text for name in METRICS_OF[task])


def test_users_text_stays_text(saved):
    y, p = scored(60)
    models = {MARKUP: p, "模型 $1$": p / 2, "<b>&\ud800": 10 * p}
    labels = np.array(["no", MARKUP])[y]
    found = compare(y_true=labels, pos_label=MARKUP, y_score=models, by=labels, resamples=40)
    page = saved(found, title=MARKUP)
    assert unescape(re.search("<h1>(.*)</h1>", page.html)[1]) == MARKUP
    assert f"minus {MARKUP}" in page.text
    assert MARKUP in Page(found._repr_html_()).text
    picture = ElementTree.fromstring(page.pictures["ROC curve"])
    assert "模型 $1$ (AUC" in "".join(picture.itertext())
    assert not picture.findall(".//{*}script")


def test_many_groups_with_long_names_fit(saved):
    y, p = scored(20_000)
    by = np.array([f"{index}" + '"' * 200 for index in range(2000)])[np.arange(20_000) % 2000]
    report = evaluate(y_true=y, y_score=p, by=by, tables=["gains", "calibration"], bins=200)
    page = saved(report)
    assert {"ROC curve", "Calibration", "roc_auc by group"} < set(page.pictures)
    assert "Calibration by group" in page.text
    assert "export" in page.text


def test_many_models_with_long_names_fit(saved):
    y, p = scored(3000)
    noise = np.random.default_rng(0).random((150, 3000))
    models = {
        f"{index}" + '"' * 200: (p + own) * (1 + index % 2) / 2 for index, own in enumerate(noise)
    }
    options = {"by": np.arange(3000) % 3, "tables": ["gains", "calibration"], "resamples": 2}
    page = saved(compare(y_true=y, y_score=models, **options))
    assert "first 10 models" in page.text
    assert "did not fit" in page.text
    assert metric("roc_auc").meaning in page.text


def test_the_page_names_the_period_of_a_column(saved):
    table = {"y": [0, 1], "p": [0.2, 0.6], "day": ["2026-01-05", "2026-02-05"]}
    page = saved(evaluate(table, y_true="y", y_score="p", by="day:month"))
    assert page.facts["Groups"] == "column 'day:month'"


def test_the_page_says_where_its_figures_came_from(saved, tmp_path):
    y, p = scored(200)
    path = parquet(tmp_path, bad=y, pd=p, loan=1 + p, a=y % 2, b=p > 0.5, who=np.arange(200) // 2)
    columns = {"y_score": "pd", "sample_weight": "loan", "by": ["a", "b"], "cluster": "who"}
    before = datetime.date.today()
    page = saved(evaluate(path, y_true="bad", **columns, confidence=0.9, resamples=30, seed=7))
    days = before, datetime.date.today()
    written = page.facts.pop("Written")
    assert written in [f"{day} by quickscore {quickscore.__version__}" for day in days]
    assert page.facts == {
        "File": "rows.parquet",
        "Truth": "column 'bad'",
        "Scores": "column 'pd'",
        "Weights": "column 'loan'",
        "Groups": "columns 'a', 'b'",
        "Clusters": "column 'who'",
        "Intervals": "90%; any bootstrap has 30 resamples with seed 7",
    }
    assert "<title>Model evaluation: rows.parquet</title>" in page.html


def test_the_page_names_the_sheet_of_a_workbook(saved, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("<script>&amp;")
    for row in ["y", "old", "new"], [0, 0, 1], [1, 1, 1]:
        sheet.append(row)
    for name in "a.xlsx", "b.xlsx":
        book.save(tmp_path / name)
    for result in (
        evaluate(tmp_path / "a.xlsx", y_true="y", y_pred="old"),
        compare(tmp_path / "a.xlsx", y_true="y", y_pred=["old", "new"], resamples=2),
    ):
        assert saved(result).facts["File"] == "a.xlsx, sheet '<script>&amp;'"
    both = evaluate(tmp_path / "*.xlsx", y_true="y", y_pred="old")
    assert saved(both).facts["Files"] == "a.xlsx, b.xlsx"


def test_arrays_have_no_names(saved):
    page = saved(evaluate(y_true=[0, 1], y_score=[-1, 2], score_type="logit"), title="Q3 review")
    del page.facts["Written"]
    assert page.facts == {"Truth": "an array", "Logits": "an array", "Weights": "none"}
    assert "<h1>Q3 review</h1>" in page.html


def test_each_model_names_its_own_columns(saved):
    table = {"y": [0, 1, 2], "a": [0.8, 0.1, 0.1], "b": [0.1, 0.8, 0.1], "c": [0.1, 0.1, 0.8]}
    models = {"old": dict(enumerate("cba")), "new": dict(enumerate("abc"))}
    page = saved(compare(table, y_true="y", y_score=models, resamples=2))
    assert page.facts["Scores of old"] == "columns 'c', 'b', 'a'"
    assert page.facts["Scores of new"] == "columns 'a', 'b', 'c'"
    assert "<h1>Model comparison</h1>" in page.html


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["home/ann/data/x/a.csv", "home/ann/data/y/a.csv"], "x/a.csv, y/a.csv"),
        (["home/ann/a.csv", "shared/b.csv"], "a.csv, b.csv"),
        ([f"home/ann/{index:02}.csv" for index in range(14)], "10.csv, 11.csv and 2 more"),
    ],
)
def test_files_are_named_without_the_home_folder(names, shown, saved, tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path / "home" / "ann"))
    paths = [tmp_path / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("y,guess\n0,0\n1,1\n")
    (paths[0].parent / "README.md").write_text("Not data.")
    folders = list(dict.fromkeys(path.parent for path in paths))
    page = saved(evaluate(folders, y_true="y", y_pred="guess"))
    assert page.facts["Files"].endswith(shown)
    assert "README.md" in page.text
    assert not re.search(r"\bann\b", page.text)


def test_what_needs_a_cutoff_comes_later(saved):
    y, p = scored(500, share=0.05)
    html = saved(evaluate(y_true=y, y_score=p)).html
    marks = ">roc_auc<", 'alt="ROC', 'alt="Calibration', ">accuracy<", "TP ", 'alt="Confusion'
    places = list(map(html.index, marks))
    assert places == sorted(places)


def test_a_wide_table_continues_in_blocks_that_fit_the_paper(saved):
    y, p = scored(600)
    by = {"segment": np.array(["cards", "a long name " * 9])[np.arange(600) % 2]}
    names = METRICS_OF["binary"]
    report = evaluate(y_true=y, y_score=p, by=by, metrics=names, confidence=0.95, resamples=40)
    page = saved(report)
    blocks = page.tables("Groups")
    assert len(blocks) > 1
    assert [name for header, *_ in blocks for name in header[1:]] == ["rows", *names]
    assert all([row[0] for row in block][::2] == ["segment", "cards"] for block in blocks)
    cells = {name: cell for block in blocks for name, _, cell in zip(*block, strict=True)}
    low, high, _ = report.groups.intervals["roc_auc"]
    value = report.groups.metrics["roc_auc"][1]
    assert cells["roc_auc"] == f"{value:.4f} {low[1]:.4f} to {high[1]:.4f}"
    headers = re.findall("<thead>(.*?)</thead>", page.html)
    assert len(headers) == page.html.count("<table>")
    for header in headers:
        assert sum(map(float, re.findall(r"width:([\d.]+)em", header))) < PAPER + 0.1


def test_groups_are_drawn_with_their_level_and_drift(saved):
    y, p = scored(900)
    by = np.array(["2026-01", "2026-02", "2026-03"]).repeat(300)
    page = saved(evaluate(y_true=y, y_score=p, by=by, reference="2026-01", resamples=40))
    assert page.facts["Reference group"] == "2026-01"
    over_time = {f"{own} over time" for own in ("roc_auc", "positive_rate and mean_score", "psi")}
    assert over_time | {"ROC curves by group"} < set(page.pictures)
    assert page.tables("Stability: each group minus 2026-01")


def test_a_few_models_each_get_the_pictures_of_one(saved):
    y, _, old, new = two_models("binary", 200)
    page = saved(compare(y_true=y, y_score={"old": old, "new": new}, resamples=2))
    assert {"Scores of each class: old", "Scores of each class: new"} < set(page.pictures)


def test_a_report_of_one_row(saved):
    assert "undefined" in saved(evaluate(y_true=[1], y_score=[0.7], confidence=0.95)).text


def test_the_flag_writes_the_same_page(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y, _, old, new = two_models("regression", 100)
    path = parquet(tmp_path, y=y, old=old, new=new)
    command(capsys, path, "--true y --pred old --pred new --html flag.html")
    compare(path, y_true="y", y_pred=["old", "new"]).save_html("call.html")
    assert (tmp_path / "flag.html").read_bytes() == (tmp_path / "call.html").read_bytes()


def test_columns_that_are_files_are_named(tmp_path):
    for name, column in ("truth", [0, 1, 1]), ("scores", [0.2, 0.4, 0.9]):
        np.save(tmp_path / f"{name}.npy", column)
    report = evaluate(y_true=tmp_path / "truth.npy", y_score=tmp_path / "scores.npy")
    report.save_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert ("truth.npy" in page, "scores.npy" in page, str(tmp_path) in page) == (True, True, False)
