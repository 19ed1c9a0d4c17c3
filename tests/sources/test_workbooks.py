"""Workbooks: which sheet is read, and what its cells mean."""

import datetime

import openpyxl
import pytest
import xlwt
from quickscore._sources import workbook

from .sample import CLEAN, TABLE, assert_usual, group_sizes, predicted, refusal, scored

ROWS = [list(TABLE), *map(list, zip(*TABLE.values(), strict=True))]


@pytest.fixture
def book(tmp_path):
    def save(hidden=(), **sheets):
        made = openpyxl.Workbook()
        made.remove(made.active)
        for name, rows in sheets.items():
            sheet = made.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
        made.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_the_sheet_with_the_columns_is_read(book):
    moved = [[], [None, "Scores,\nfinal"], [], *([None, *row] for row in ROWS)]
    path = book(Cover=[["About"]], Empty=[], March=moved, Old=ROWS[:3], hidden=["Old"])
    assert_usual(scored(path, by="region"))
    assert scored(path, sheet="old")["rows"] == 2
    assert "Did you mean 'March'" in refusal(path, sheet="Marhc")
    assert "on none of 'Cover', 'Empty', 'March'" in refusal(path, y_true="outcome")
    assert "Did you mean 'label'" in refusal(path, y_true="labl", sheet="March")


def test_two_sheets_with_the_columns_are_refused(book):
    assert "'a', 'b'. Choose one with sheet=" in refusal(book(a=ROWS, b=ROWS))


def test_the_old_format(tmp_path):
    made = xlwt.Workbook()
    sheet = made.add_sheet("scores")
    for at, row in enumerate([["A title"], *ROWS]):
        for column, value in enumerate(row):
            sheet.write(at, column, value)
    made.save(tmp_path / "a.xls")
    assert_usual(scored(tmp_path / "a.xls", by="region"))


def test_without_a_header_columns_count_from_a(book):
    path = book(a=[[None, *row] for row in ROWS[1:]])
    assert_usual(scored(path, y_true=1, y_score=2, by=3, header=False))


def test_cells_of_each_type(book):
    day = datetime.date(2026, 1, 2)
    path = book(
        a=[
            ["label", "p", "day"],
            [True, 0.300000000000001, day],
            [False, 0.3, day],
            [False, "25%", 7],
        ]
    )
    result = scored(path, by="day")
    assert group_sizes(result) == {("2026-01-02",): 2, ("7",): 1}
    assert result["metrics"]["roc_auc"] == 1


@pytest.mark.parametrize(
    ("row", "cause"),
    [(["x", 1, "#DIV/0!"], "'#DIV/0!'"), (["x", 1, None], "missing"), (["Total", 9, 9], "totals")],
)
def test_errors_name_the_sheet_and_the_row(row, cause, book):
    rows = [[], ["Title"], ["week", "label", "pred"], ["a\nb", 1.5, 2], ["c", 2, 2], [], row]
    message = refusal(book(March=rows), predicted)
    assert cause in message
    assert "row 7 of sheet 'March' of" in message


def test_options_that_do_not_apply_are_refused(book, saved):
    assert "applies only to text files" in refusal(book(a=ROWS), separator=";")
    assert "applies only to workbooks" in refusal(saved(CLEAN), sheet="a")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_UNPACKED_BYTES"])
def test_a_workbook_past_the_limit_is_refused(limit, book, monkeypatch):
    monkeypatch.setattr(workbook, limit, 1000)
    assert "past the limit for a workbook" in refusal(book(a=ROWS))


@pytest.mark.parametrize("decimal", [None, ","])
def test_true_numbers_keep_their_value_beside_text_with_a_decimal_comma(decimal, book):
    path = book(a=[["label", "pred", "g"], ["1,5", 1.125, 0.5], [-2.375, "-2,5", 0.5]])
    result = predicted(path, decimal=decimal, by="g")
    assert (result["metrics"]["mae"], group_sizes(result)) == (0.25, {("0.5",): 2})


def test_a_sheet_that_cannot_be_read_is_named(book):
    made = openpyxl.load_workbook(path := book(a=ROWS, notes=[["x"]]))
    made["notes"]["XFD1048576"] = 1
    made.save(path)
    assert "sheet 'notes' that cannot be read" in refusal(path)
    assert scored(path, sheet="a")["rows"] == 10
