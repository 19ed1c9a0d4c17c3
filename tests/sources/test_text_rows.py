"""In text, every row is scored, counted as dropped, or an error; and nothing else is a row."""

import re

import pytest

from .sample import CLEAN, TABLE, assert_usual, group_sizes, predicted, refusal, scored

BODY = CLEAN.split("\n", 1)[1]
TOKENS = ["Ask", '"', "Lima", '"Oslo', '""', '5"', "now", '"']


@pytest.mark.parametrize("separator", "\t |")
@pytest.mark.parametrize(
    "tokens", [TOKENS, TOKENS[:3], ['"', '"'], ["x"] * 300_000 + TOKENS], ids=len
)
def test_lone_quotes_among_tokens_are_text(tokens, separator, saved):
    rows = "".join(f"{token}{separator}O{separator}LOC\n" for token in tokens)
    path = saved(f"token{separator}label{separator}pred\n{rows}")
    assert predicted(path, labels=["O", "LOC"], memory_limit="1MiB")["rows"] == len(tokens)


def test_lone_quotes_between_commas_are_refused(saved):
    assert "line 2 that takes in" in refusal(
        saved('t,label,pred\n",a,a\nx,b,a\n",b,b\n'), predicted
    )
    assert "line 3 that takes in" in refusal(saved('t,label,p\nx,1,0.2\n"a,0,0.5\nb",1,0.7\n'))


def test_prose_with_commas_and_line_breaks_is_one_cell(saved):
    text = 'text,label,pred\n"Well, yes, but\nno",a,a\nx,b,a\n'
    assert predicted(saved(text))["rows"] == 2
    assert predicted(saved('label\tpred\ttext\na\ta\t"two\nlines"\nb\ta\tx\n'))["rows"] == 2


def test_quotes_escaped_with_a_backslash(saved):
    keys = ['said "no", twice', '5"', 'a "b" c']
    rows = "".join('"{}",1,0.5\n'.format(key.replace('"', '\\"')) for key in keys)
    for text in rows, rows.splitlines()[2]:
        found = group_sizes(scored(saved(f"key,label,p\n{text}"), by="key"))
        assert found == {(key,): 1 for key in keys if key.replace('"', '\\"') in text}
    folder = saved('key,label,p\n"C:\\data\\",1,0.5\n"a ""b""",0,0.5\n')
    assert group_sizes(scored(folder, by="key")) == {("C:\\data\\",): 1, ('a "b"',): 1}


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("Title\n1,0.9\nlabel,p\n0,0.1\n1,0.3\n", scored),
        ("Title\nham,0.9\nham,0.2\nlabel,p\nspam,0.1\n", scored),
        ("Title\n1,\n0,NA\nlabel,p\n0,0.1\n1,0.3\n", scored),
        ("Title\n1,0.9\nlabel,p,note\n0,0.1,a\n", scored),
        ("Title\ncat,cat\ndog,dog\nlabel,pred\nowl,owl\n", predicted),
        ("Title\ncat,owl\nlabel,pred\nowl,owl\n", predicted),
    ],
)
def test_rows_above_the_header_are_no_titles(text, score, saved):
    assert "row of data on line 2, above the header" in refusal(saved(text), score)


def test_settings_above_the_header_are_titles(saved):
    assert_usual(scored(saved(f"Threshold,0.5,\nRun,7,final\n{CLEAN}"), by="region"))


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize("start", ["", "# made by hand, twice\n\n"])
def test_columns_by_position(start, separator, saved):
    body = BODY.replace(",", separator).replace(".", "," if separator == ";" else ".")
    path = saved(start + body)
    result = scored(path, y_true=0, y_score="1", by=2, header=False)
    assert_usual(result)
    assert "header=False" in refusal(path, y_true=0, y_score=2)
    assert "by its position" in refusal(path, header=False)
    assert "no column 3" in refusal(path, y_true=0, y_score=3, header=False)


def test_a_first_row_that_begins_like_a_comment_is_a_row(saved):
    path = saved("#1,1,0.9\n#2,0,0.2\nx,1,0.4\n")
    assert scored(path, y_true=1, y_score=2, header=False)["rows"] == 3


def test_header_takes_no_line_number(saved):
    assert "must be True or False" in refusal(saved(CLEAN), header=0)


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("quote", ['"', ""])
def test_row_names_without_a_heading(quote, separator, saved):
    def text(word):
        return f"{quote}{word}{quote}"

    rows = [[text(at + 1), *row.split(",")[:2]] for at, row in enumerate(BODY.splitlines())]
    lines = [[text("label"), text("p")], *rows]
    assert scored(saved("".join(separator.join(line) + "\n" for line in lines))) == scored(TABLE)


def test_row_names_or_trailing_separators(saved):
    rows = "1,0,0,\n2,1,1,\n3,1,0,\n"
    assert "row names" in refusal(saved(f"label,pred,remark\n{rows}"), predicted)
    for first in "id", "week":
        assert predicted(saved(f"{first},label,pred\n{rows}"))["metrics"]["accuracy"] == 2 / 3


@pytest.mark.parametrize(
    "text",
    [
        "| label | pred |\n|---|:-:|\n| 1 | 1 |\n| 0 | 1 |\n",
        "+-----+----+\n|label|pred|\n+-----+----+\n|    1|   1|\n|    0|   1|\n+-----+----+\n",
        "label  pred\n-----  ----\n    1     1\n    0     1\n",
        " label | pred\n-------+------\n 1 | 1\n=======\n 0 | 1\n(2 rows)\n",
    ],
)
def test_ruled_lines_are_no_rows(text, saved):
    for result in predicted(saved(text)), scored(saved(text), y_score="pred"):
        assert (result["rows"], result["metrics"]["accuracy"]) == (2, 0.5)


def test_dashes_that_could_be_labels_never_vanish(saved):
    assert predicted(saved("label,pred\n+++,---\n---,---\n+,--\n"))["rows"] == 3
    assert predicted(saved("label,pred\n:-|,:-|\n:-(,:-)\n-----,-----\n"))["rows"] == 2


WEEKS = "1,10.5,11\n2,20,18\n3,30,33\n"


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        (f"{WEEKS}Total,60.5,62\n\n,,\n", 5),
        (f"{WEEKS}Gesamt,60.5,62\n", 5),
        (f"{WEEKS},60.5,62\n", 5),
        (f"{WEEKS}Subtotal,60.5,62\n{WEEKS}Subtotal,60.5,62\n{WEEKS}Grand Total:,150,152\n", 13),
        (f"{WEEKS}Total,60.5,62\nCount,3,3\n", 5),
        (f"{WEEKS}4,-5.5,-3.25\n,55,58.75\n", 6),
        ("1,5.2,5.3\n2,5.6,5.4\nTotal sales,11,11\n", 4),
        (f"{WEEKS}Average,20.17,20.67\n", 5),
        (f"All,60.5,62\n{WEEKS}", 2),
        ("1,1,1\n2,0,1\n3,1,0\nSum,2,2\n", 5),
        ("1,1,1\n" * 400_000 + "All,400000,400000\n", 400_002),
    ],
    ids=range(11),
)
def test_a_row_of_totals_is_refused(rows, line, saved):
    message = refusal(saved(f"week,label,pred\n{rows}"), predicted, memory_limit="1MiB")
    assert re.match(rf"line {line} of .* looks like a row of totals", message)


@pytest.mark.parametrize(
    "rows",
    [
        "a,1,1\nb,2,2\nc,3,3\n",
        "a,4,4\nb,0,0\nc,1,1\nd,2,2\ne,1,1\n",
        "Average,208500,201000.5\nGood,181500,190000.1\nAverage,223500,210000.7\n",
        "a,1,1\nb,0,1\nc,0,0\ntotal,1,0\n",
        "the,O,O\nsum,N,V\n",
        "a,1.5,2\nthe sum is,2,3\nmean streets,4,1\n",
    ],
)
def test_a_last_row_is_not_taken_for_totals_lightly(rows, saved):
    assert predicted(saved(f"word,label,pred\n{rows}"))["rows"] == rows.count("\n")


@pytest.mark.parametrize("mark", [".", "?", "None", "---"])
def test_marks_among_numbers_are_missing(mark, saved):
    path = saved(f"label,pred\n1,1\n{mark},0\n0,0\n1,{mark}\n")
    assert "missing value at line 3" in refusal(path, predicted)
    for result in predicted(path, missing="drop"), scored(path, y_score="pred", missing="drop"):
        assert (result["rows"], result["dropped"]) == (2, 2)


def test_among_words_a_full_stop_is_a_label_and_a_question_mark_only_if_listed(saved):
    path = saved("label,pred\nNN,NN\n.,.\n?,NN\n")
    assert predicted(path, missing="drop")["rows"] == 2
    assert predicted(path, labels=["NN", ".", "?"])["rows"] == 3


def test_a_bare_na_is_missing_where_text_is_quoted(saved):
    path = saved('"label","pred","g"\n"EU","NA",NA\nNA,NA,"a"\n"NA","NA","NA"\n')
    result = predicted(path, missing="drop", by="g")
    assert (result["dropped"], group_sizes(result)) == (1, {("NA",): 1, (None,): 1})


@pytest.mark.parametrize("missing", ["raise", "drop"])
@pytest.mark.parametrize("later", ["b.csv", "b.jsonl"])
def test_a_word_in_any_file_makes_none_a_label(later, missing, saved):
    words = "label,pred\nMild,None\n" if later == "b.csv" else '{"label":"Mild","pred":"None"}'
    files = [saved("label,pred\nNone,None\n", "a.csv"), saved(words, later)]
    for own in files, files[::-1]:
        assert predicted(own, missing=missing)["metrics"]["accuracy"] == 0.5


@pytest.mark.parametrize(
    "cell", ["#SPILL!", "#CALC!", "#WERT!", "#N/D", "#¡DIV/0!", "#####", "Err:502"]
)
def test_errors_of_any_spreadsheet_are_no_labels(cell, saved):
    assert "spreadsheet's errors" in refusal(saved(f"label,pred\na,a\nb,{cell}\n"), predicted)


def test_an_accountants_dash_is_zero(saved):
    assert predicted(saved("label,pred\n $1.50 , $-   \n $2.50 ,3\n"))["metrics"]["mae"] == 1


def test_huge_integer_scores_are_never_rounded_late(saved):
    late = "0,0\n" * 20_000 + f"0,{2**60}\n1,{2**60 + 1}\n"
    assert scored(saved(f"label,p\n{late}"))["metrics"]["roc_auc"] == 1
    assert "no dtype holds" in refusal(saved("label,p\n" + "0,0\n" * 10**6 + late), memory_limit=1)
    assert "below 2**63" in refusal(saved(f"label,p\n0,{2**63}\n1,{2**63 + 1}\n"))


@pytest.mark.parametrize("separator", ",\t| ")
@pytest.mark.parametrize("odd", ["", "-DOCSTART-\n", "#id=2\n", "a,b,c,d\n"])
@pytest.mark.parametrize("quotes", [('"', '"'), ('"Hello', 'world"')])
def test_quotes_swallow_no_rows_whatever_lies_between(quotes, odd, separator, saved):
    text = f"token,label,pred\n{quotes[0]},P,P\n{odd}a,N,N\n{quotes[1]},P,P\nb,N,P\n"
    path = saved(text.replace(",", separator))
    if odd or separator == ",":
        assert re.search("line [23]", refusal(path, predicted))
    else:
        assert predicted(path)["rows"] == 4


def test_a_row_with_a_missing_score_is_not_swallowed(saved):
    result = scored(saved('t\tlabel\tp\n"\t1\tNA\n"\t1\t0.2\nb\t0\t0.1\n'), missing="drop")
    assert (result["rows"], result["dropped"]) == (2, 1)


def test_a_title_with_numbers_over_some_columns(saved):
    assert predicted(saved("Year,2023,2023\nid,label,pred\n1,2.5,3\n"))["rows"] == 1


def test_without_a_header_labels_may_hold_other_separators(saved):
    columns = {"y_true": 0, "y_pred": 1, "header": False}
    assert predicted(saved("1,1,a|b\n0,0,c|d\n"), **columns)["metrics"]["accuracy"] == 1
    assert predicted(saved("#a\t#a\nother\tother\n#b\t#b\n"), **columns)["rows"] == 3


def test_wekas_unknown_class_is_missing(saved):
    text = "label,pred\n1:yes,1:yes\n1:?,2:no\n2:no,2:no\n"
    assert predicted(saved(text), missing="drop")["dropped"] == 1
