"""The header search and the reader agree with Python's csv module on random files."""

import csv
import io
import random

import numpy as np
import pytest
from quickscore._sources.paths import File
from quickscore._sources.tables import Reading
from quickscore._sources.text import TextFile

PIECES = [*"ab7é漢,;|\t \"'.#", '""', "\n", "\r\n", "\r"]
TITLES = ["", "Scores", "Exported 2024-01-31, 12:00; final", '"open', "key and p", ",,,", "# x"]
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


@pytest.mark.parametrize("seed", range(10))
def test_cells_and_lines(seed):
    draw = random.Random(seed)
    for _ in range(60):
        text, separator, titles = random_file(draw)
        expected = list(by_csv_module(text, separator, titles))
        for block in draw.randint(1, 9), draw.randint(10, 200), 2**20:
            assert list(by_quickscore(text, block)) == expected, text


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
