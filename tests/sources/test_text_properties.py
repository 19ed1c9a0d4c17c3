"""The header search and the reader agree with Python's csv module on random files."""

import csv
import io
import os
import random

import numpy as np
import pytest
from quickscore import InputError
from quickscore._sources.paths import File
from quickscore._sources.reading import Reading
from quickscore._sources.text import TextFile

PIECES = [*"ab7é漢,;|\t \"'.#", '""', "\n", "\r\n", "\r"]
TITLES = ["", "Scores", "Exported 2024-01-31, 12:00; final", '"open', "key and p", ",,,", "# x"]
# More make a long run: QUICKSCORE_FUZZ_SEEDS=2000 pytest tests/sources/test_text_properties.py
SEEDS = range(int(os.environ.get("QUICKSCORE_FUZZ_SEEDS", 10)))
WANTED = {("y_score", None): "p", ("by", "key"): "key"}


def random_file(draw):
    """Its text, its separator, and the number of lines above its header."""
    separator, end = draw.choice(",;\t|"), draw.choice(["\n", "\r\n", "\r"])
    names = [draw.choice(["p", "P", " p "]), "key", *"xyz"[: draw.randrange(4)]]
    draw.shuffle(names)
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])

    def line(cells):
        csv.writer(sink := io.StringIO(), delimiter=separator, quoting=quoting).writerow(cells)
        return sink.getvalue().removesuffix("\r\n") + end

    def cell(name):
        if name.strip().lower() == "p":
            return draw.gauss(0, 1) * 10.0 ** draw.randrange(-20, 8)
        return "".join(draw.choices(PIECES, k=draw.randrange(6)))

    titles = draw.choices(TITLES, k=draw.randrange(4))
    rows = [
        line(list(map(cell, names))) if draw.random() < 0.9 else draw.choice(["", separator]) + end
        for _ in range(draw.randrange(40))
    ]
    text = "".join([*(title + end for title in titles), line(names), *rows])
    return text.removesuffix(draw.choice(["", end])), separator, len(titles)


def by_csv_module(text, separator, titles):
    reader = csv.reader(list(io.StringIO(text, newline=""))[titles:], delimiter=separator)
    names = [name.strip().lower() for name in next(reader)]
    line = reader.line_num
    for cells in reader:
        if any(cells):
            row = dict(zip(names, cells, strict=True))
            yield float(row["p"]), row["key"].strip() or None, f"line {titles + line + 1} of f"
        line = reader.line_num


def by_quickscore(text, block):
    file = TextFile(io.StringIO(text, newline=""), File("f", {}), WANTED, Reading(8192, False))
    # Hand the rows over again in small blocks, so that these end anywhere.
    file.stream, file.text, file.block = (
        io.StringIO(file.text[1:], newline=""),
        file.text[:1],
        block,
    )
    for batch in file.batches():
        scores, keys = batch.columns.values()
        for row, code in enumerate(np.asarray(keys.codes)):
            yield scores[row], keys.names[code], batch.place(row)


def may_hide_rows(text, separator):
    """Whether a quoted cell spans two lines that each have as many cells as a row, in a file whose
    header does not show that all text is quoted."""
    if text.startswith('"'):
        return False
    lines = list(io.StringIO(text, newline=""))
    reader, start, width = csv.reader(lines, delimiter=separator), 0, None
    for record in reader:
        width = width or len(record)
        if sum(line.count(separator) >= width - 1 for line in lines[start : reader.line_num]) > 1:
            return True
        start = reader.line_num
    return False


@pytest.mark.parametrize("seed", SEEDS)
def test_cells_and_lines(seed):
    draw, agreed = random.Random(seed), 0
    for _ in range(60):
        text, separator, titles = random_file(draw)
        expected = list(by_csv_module(text, separator, titles))
        body = "".join(list(io.StringIO(text, newline=""))[titles:])
        for block in draw.randint(1, 9), draw.randint(10, 200), 2**20:
            try:
                found = list(by_quickscore(text, block))
            except InputError:
                found = None
            agreed += found == expected
            if found != expected:
                assert may_hide_rows(body, separator), text
                assert found is None or len(found) > len(expected), text
    assert agreed > 160


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("quoting", ["none", "backslash"])
def test_other_ways_of_quoting_lose_no_row(quoting, seed):
    """Each file is read whole or refused. With tabs and no quoting, none is refused."""
    draw, read = random.Random(seed), 0
    for _ in range(60):
        separator, names = draw.choice(",\t\t|"), draw.sample(["p", "key", "text"], 3)
        pieces = ["a", "b c", '"', '"', *([separator, "\n"] if quoting == "backslash" else [])]
        rows = [
            {
                "p": draw.random(),
                "key": "k",
                "text": "".join(draw.choices(pieces, k=draw.randint(1, 4))),
            }
            for _ in range(draw.randrange(1, 12))
        ]

        def cell(value, separator=separator):
            is_plain = quoting == "none" or not {*str(value)} & {'"', separator, "\n"}
            return str(value) if is_plain else '"' + value.replace('"', '\\"') + '"'

        lines = [names, *([cell(row[name]) for name in names] for row in rows)]
        text = "".join(separator.join(line) + "\n" for line in lines)
        for block in draw.randint(1, 60), 2**20:
            try:
                scores = [score for score, *_ in by_quickscore(text, block)]
            except InputError:
                scores = [np.nan]
            # The engine refuses a missing score.
            if np.isnan(scores).any():
                assert quoting == "backslash" or separator == ",", text
                continue
            read += 1
            assert scores == [row["p"] for row in rows], text
    assert read > 60


def test_any_text_gives_rows_or_an_input_error():
    draw = random.Random(0)
    for _ in range(2000):
        text = "p,key\n" + "".join(draw.choices([*PIECES, *"01e%-(", "1,"], k=draw.randrange(20)))
        outcomes = []
        for block in 3, 2**20:
            try:
                outcomes.append([row[1:] for row in by_quickscore(text, block)])
            except ValueError:
                outcomes.append(None)
        assert outcomes[0] == outcomes[1], text
