"""Text files, as people save them."""

import io
import tracemalloc

import numpy as np
import pytest
from quickscore import evaluate, roc_auc_score
from quickscore._sources import text

from .sample import CLEAN, COLUMNS, TABLE, assert_usual, group_sizes, predicted, scored

HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "no last break": CLEAN.rstrip(),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in the header": f"{HEADER},,\n{BODY}",
    "title that names the columns": f"label p region\n\n{CLEAN}",
    "title with an open quote": f'"Scores; final\n{CLEAN}',
    "header as a comment": f"# {CLEAN}",
    "spaced header as a comment": "# " + CLEAN.replace(",", " "),
    "comment above the header": f"# {HEADER} follow\n{CLEAN}",
    "line break in a name": f'{HEADER},"a\nb"\n' + BODY.replace("\n", ",x\n"),
    "quotes inside cells": CLEAN.replace("\n", ',5" disk\n'),
    "quoted line breaks": CLEAN.replace("\n", ',"a\n1,0.5,""b"""\n'),
}


@pytest.mark.parametrize("way", SAVED)
def test_layouts(way, saved):
    assert_usual(scored(saved(SAVED[way]), by="region"))


def test_options_override_the_search(saved):
    path = saved(CLEAN.replace(",", ":").encode("cp1252"))
    assert_usual(evaluate(path, **COLUMNS, separator=":", encoding="cp1252"))
    with pytest.raises(ValueError, match=r"is not utf-8 text.*cp1252"):
        scored(path, separator=":")
    with pytest.raises(ValueError, match="encoding must name one"):
        scored(path, encoding="klingon")


@pytest.mark.parametrize("delimiter", " ,")
def test_numpy_savetxt(delimiter, saved):
    sink, header = io.BytesIO(), delimiter.join(["label", "p"])
    np.savetxt(sink, np.c_[TABLE["label"], TABLE["p"]], delimiter=delimiter, header=header)
    assert scored(saved(sink.getvalue())) == scored(TABLE)


def test_names_match_however_accents_are_stored(saved):
    assert scored(saved("label,qualite\u0301\n1,0.9\n0,0.1\n"), y_score="Qualité")["rows"] == 2


def test_a_row_of_data_never_passes_for_a_numbered_header(saved):
    path, columns = saved("0,1\n1,1\n0,1\n"), {"y_true": "0", "y_pred": "1"}
    with pytest.raises(ValueError, match=r"header or a row.*header=True or header=False"):
        predicted(path, **columns)
    assert [predicted(path, **columns, header=own)["rows"] for own in (True, False)] == [2, 3]
    with pytest.raises(ValueError, match="header or a row"):
        scored(saved("0,1\n1,0.9\n0,0.2\n"), y_true=0, y_score=1)
    assert scored(saved(",0,1\n0,1,0.9\n1,0,0.2\n"), y_true=0, y_score=1)["rows"] == 2
    years = saved("Sales\nid,2023,2024\n1,2.5,3\n")
    assert predicted(years, y_true="2023", y_pred="2024")["rows"] == 1
    with pytest.raises(ValueError, match="no column '0'"):
        predicted(saved("1,1\n1,1\n0,1\n0,0\n"), y_true="0", y_pred="1")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1.234.567,5", 1234567.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("$1,234.50", 1234.5),
        ("12,5 €", 12.5),
        ("\u22123.25", -3.25),
        ("(3.25)", -3.25),
        ("3.25-", -3.25),
        ("+.5", 0.5),
        ("0,123", 0.123),
        ("1,5E-3", 0.0015),
        ("7%", 0.07),
        ("57,7 %", 0.577),
    ],
)
def test_numbers(cell, value, saved):
    result = predicted(saved(f"label;pred\n{cell};1\n"))
    assert result["task"] == "regression"
    assert result["metrics"]["mae"] == abs(value - 1)


@pytest.mark.parametrize("cell", ["1,23,4", "1.2.3", "--1", "-1-", "(-1)", "%", "-", "1 2", "0x1"])
def test_other_text_is_no_number(cell, saved):
    with pytest.raises(ValueError, match=r"column 'p' has .* at line 3 of .*not a number"):
        scored(saved(f"label;p\n1;0.5\n0;{cell}\n"))


@pytest.mark.parametrize(("cell", "decimal", "other"), [("1,234", ",", "."), ("1.234", ".", ",")])
def test_decimal_or_thousands(cell, decimal, other, saved):
    path = saved(f"label;pred\n{cell};0\n")
    with pytest.raises(ValueError, match=r"line 2 .* decimal or thousands.*decimal="):
        predicted(path)
    assert predicted(path, decimal=decimal)["metrics"]["mae"] == 1.234
    assert predicted(path, decimal=other)["metrics"]["mae"] == 1234
    settled = saved(f"label;pred\n{cell};0\n0{decimal}5;0{decimal}5\n")
    assert predicted(settled)["metrics"]["mae"] == 1.234 / 2


def test_decimal_marks_cannot_be_mixed(saved):
    with pytest.raises(ValueError, match=r"'0\.25' at line 3 .* decimal mark ','"):
        scored(saved("label;p\n1;0,5\n0;0.25\n"))


def test_scores_that_start_as_integers(saved):
    labels = np.arange(100_003) % 2
    scores = [*labels[:100_000].tolist(), 0.7, 0.2, 0.4]
    rows = "".join(f"{label},{score}\n" for label, score in zip(labels, scores, strict=True))
    assert scored(saved(f"label,p\n{rows}"))["metrics"]["roc_auc"] == roc_auc_score(labels, scores)


def test_huge_integer_scores_are_not_rounded(saved):
    path = saved(f"label,p\n0,{2**60}\n1,{2**60 + 1}\n1,\n")
    assert scored(path, missing="drop")["metrics"]["roc_auc"] == 1


def test_amounts_that_turn_fractional_late(saved):
    path = saved("label,pred\n" + "3,4\n" * 399_999 + "3,4.5\n")
    result = predicted(path, memory_limit="16MiB")
    assert (result["task"], result["rows"]) == ("regression", 400_000)
    assert result["metrics"]["mae"] == 400_000.5 / 400_000


@pytest.mark.parametrize(
    ("rows", "task"),
    [
        ("1.0,1.0\n0.0,1.0", "binary"),
        ("TRUE,yes\n0,No", "binary"),
        ("0.0,0\n1.0,2\n2.0,2", "regression"),
        ("1.2.3,1.2.3\n1.2.4,2.0.1", "multiclass"),
        ("3,2.0\n5,5.0", "regression"),
        ("3.5,2\n5,5", "regression"),
        ("$300,$410\n$50,$60", "regression"),
        ("1 200,980\n50,60", "regression"),
        ("007,007\n010,-3", "multiclass"),
        (f"{2**60},{2**60}\n2.5,1", "regression"),
    ],
)
def test_the_task_follows_from_the_cells(rows, task, saved):
    assert predicted(saved(f"label,pred\n{rows}\n"))["task"] == task


def test_labels_match_however_accents_are_stored(saved):
    assert predicted(saved("label,pred\né,e\u0301\na,a\nb,b\n"))["metrics"]["accuracy"] == 1


def test_na_is_missing_among_numbers_and_a_label_among_words(saved):
    assert predicted(saved("label,pred\n1,1\nNA,0\n0,0\n"), missing="drop")["rows"] == 2
    words = "label,pred\nEU,NA\nNA,NA\nAS,NA\n#N/A,NA\nEU,NaN\n"
    assert predicted(saved(words), missing="drop")["rows"] == 3


def test_na_beside_two_scored_classes_is_missing(saved):
    options = {"pos_label": "spam", "missing": "drop"}
    assert scored(saved("label,p\nspam,0.9\nNA,0.5\nham,0.1\n"), **options)["rows"] == 2
    assert scored(saved("label,p\nspam,0.9\nNA,0.5\nNA,0.1\n"), **options)["rows"] == 3


def test_a_failed_formula_is_no_label(saved):
    with pytest.raises(ValueError, match="column 'pred' has '#DIV/0!' at line 3"):
        predicted(saved("label,pred\n3,4\n7,#DIV/0!\n"))


def test_none_stays_a_label_through_a_long_run(saved):
    path = saved("label,pred\nMild,Severe\n" + "None,None\n" * 300_000)
    assert predicted(path, missing="drop", memory_limit="16MiB")["rows"] == 300_001


def test_group_keys_stay_as_typed(saved):
    keys = ["1", "1.0", "01", "TRUE", "true", "NA", "", "=1+1", "1e3"]
    path = saved("label,p,key\n" + "".join(f"1,0.5,{key}\n" for key in keys))
    assert group_sizes(scored(path, by="key")) == {(key or None,): 1 for key in keys}


@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_a_second_header_is_not_a_row(bom, saved):
    with pytest.raises(ValueError, match=r"line 12 of .* repeats the header"):
        scored(saved(CLEAN + bom + CLEAN))
    with pytest.raises(ValueError, match=r"line 3 of .* repeats the header"):
        predicted(saved(f"label,pred\na,b\n{bom}label,pred\nb,b\n"))
    assert predicted(saved("label,pred\nlabel,b\nb,pred\n"))["rows"] == 2


@pytest.mark.parametrize("later", ["x", '"x"', 'a 5" disk'])
def test_a_stray_quote_swallows_no_rows(later, saved):
    with pytest.raises(ValueError, match="quote on line 3 that is never closed"):
        scored(saved(f'label,p,note\n1,0.9,x\n0,0.8,"so\n1,0.7,x\n0,0.1,{later}\n'))


def test_a_row_with_too_many_cells(saved):
    with pytest.raises(ValueError, match="3 cells on line 2, but its header has 2"):
        scored(saved("label,p\n1,0,91\n"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_across_tasks_and_blocks(end, saved):
    row = f'1,0.5,"é{end}0,0.1,""{"x" * 61}""{end}"{end}{end}'
    rows = text.BLOCK_CHARACTERS // len(row) + 5000
    good = f"Title{end}label,p,note{end}{row * rows}"
    assert scored(saved(good))["rows"] == rows
    for bad in "0,,x", "0,oops,x", "0", '0,0.5,"x':
        with pytest.raises(ValueError, match=rf"line {3 + 4 * rows}\b"):
            scored(saved(good + bad))


@pytest.mark.parametrize("start", ["", "label,p\n1,", 'label,p\n1,"\n'])
def test_endless_rows_are_refused(start, saved):
    with pytest.raises(ValueError, match="longer than 16,777,216 characters"):
        scored(saved(start + "1" * 2**25))


@pytest.mark.parametrize(
    ("spelling", "message"),
    [("0.{}1", "line 2 .*must be whole numbers or text"), ("id{}", "more than 250,000 classes")],
)
def test_floats_and_identifiers_are_refused_as_labels(spelling, message, saved):
    path = saved("label,pred\n" + "".join(f"{spelling.format(n)},1\n" for n in range(300_000)))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"column 'label' has .*{message}"):
            predicted(path, task="classification")
        assert tracemalloc.get_traced_memory()[1] < 64 * 2**20
    finally:
        tracemalloc.stop()


def test_a_misspelt_column_is_sought_in_the_header_not_the_title(saved):
    with pytest.raises(ValueError, match=r"no column 'regoin'\. Did you mean 'region'"):
        scored(saved(f"Scores, final\n{CLEAN}"), by="regoin")


def test_keys_match_however_accents_are_stored(saved):
    path = saved("label,p,key\n1,0.5,é\n0,0.5,e\u0301\n")
    assert group_sizes(scored(path, by="key")) == {("é",): 2}
