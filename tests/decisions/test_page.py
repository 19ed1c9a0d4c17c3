"""The HTML page: self-contained, small, and safe for any text."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from quickscore import compare, evaluate
from quickscore._meaning.metrics import metric

from .cases import METRICS_OF, command, parquet, scored, two_models

MARKUP = '</td><script>alert("x")</script><img src=x>&amp;'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.pictures, self.text = set(), {}, ""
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


@pytest.fixture
def saved(tmp_path):
    def save(result):
        result.save_html(tmp_path / "page.html")
        return Page((tmp_path / "page.html").read_text(encoding="utf-8"))

    return save


@pytest.mark.parametrize(
    ("task", "pictures"), [("binary", 6), ("multiclass", 2), ("regression", 1)]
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
    page = saved(found)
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
    assert len(page.pictures) == 6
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


def test_a_report_of_one_row(saved):
    assert "undefined" in saved(evaluate(y_true=[1], y_score=[0.7], confidence=0.95)).text


def test_the_flag_writes_the_same_page(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y, _, old, new = two_models("regression", 100)
    path = parquet(tmp_path, y=y, old=old, new=new)
    command(capsys, path, "--true y --pred old --pred new --html flag.html")
    compare(path, y_true="y", y_pred=["old", "new"]).save_html("call.html")
    assert (tmp_path / "flag.html").read_bytes() == (tmp_path / "call.html").read_bytes()
