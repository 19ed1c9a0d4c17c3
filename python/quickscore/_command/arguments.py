"""The command's flags."""

import argparse
import re
from typing import Any, NoReturn

from .._core import __version__
from .._errors import printable, show
from .requirements import requirement

EXAMPLES = """\
examples:
  quickscore scores.csv --true label --score p
  quickscore 'parts/*.parquet' --true label --score p --by country --format json
  quickscore prices.csv --true price --pred forecast --metrics rmse,mae
  quickscore pets.csv --true pet --score cat=p_cat --score dog=p_dog --score fish=p_fish
  quickscore tags.csv --task multilabel --true cat --true dog --score p_cat --score p_dog
  quickscore scores.csv --true label --score old --score new      (compares two models)
  quickscore scores.csv --true label --score p --confidence 0.95 --html report.html
  quickscore scores.csv --true label --score p --by day:month --require 'roc_auc.low>=0.8'
  quickscore scores.csv --true label --score p --best-threshold recall --min-precision 0.9
  quickscore --sql "from 'truth.csv' full join 'scores.parquet' using (id)" --true y --score p
  gzip -dc scores.csv.gz | quickscore - --true label --score p
"""


class Once(argparse.Action):
    """Stores a flag's value, and refuses a second that would silently replace it."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} takes one value, but was given twice")
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"quickscore: {printable(message)}. See quickscore --help.\n")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def parser() -> argparse.ArgumentParser:
    command = Parser(
        prog="quickscore",
        usage="quickscore FILE... --true COLUMN (--score COLUMN | --pred COLUMN) [options]",
        description="Scores a model's predictions exactly, in one pass and in bounded memory.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.register("action", None, Once)
    command.add_argument(
        "files",
        nargs="*",
        action="store",
        metavar="FILE",
        help="files of CSV, Parquet, JSON, Excel and more; globs or folders; - is standard input",
    )
    command.add_argument("--version", action="version", version=f"quickscore {__version__}")

    add = command.add_argument_group("columns").add_argument
    column: dict[str, Any] = {"metavar": "COLUMN"}
    add(
        "--true",
        dest="y_true",
        action="append",
        required=True,
        help="true labels or amounts; repeat it and --score or --pred for each label or output",
        **column,
    )
    add(
        "--score",
        dest="y_score",
        action="append",
        help=(
            "scores for the positive class; repeat it to compare models, or as CLASS=COLUMN for "
            "each class"
        ),
        **column,
    )
    add(
        "--pred",
        dest="y_pred",
        action="append",
        help="predicted labels or amounts; repeat it to compare models",
        **column,
    )
    add("--weight", dest="sample_weight", help="a weight for each row", **column)
    add("--count", help="how many identical rows each row stands for", **column)
    add(
        "--by",
        action="append",
        help=(
            "also report each group; repeat it for several columns; for dates add :day, :week, "
            ":month, :quarter or :year"
        ),
        **column,
    )
    add("--query", help="rank the rows within each user, search or the like", **column)

    add = command.add_argument_group("metrics").add_argument
    add(
        "--metrics",
        type=_names,
        action="extend",
        metavar="A,B",
        help="such as roc_auc,f1 (default: the usual set)",
    )
    add(
        "--task",
        choices=["classification", "multilabel", "regression"],
        help="default: from the metrics, or else from --pred",
    )
    add(
        "--threshold",
        type=_threshold,
        action="append",
        metavar="T",
        help=(
            "a score above it predicts positive (default: 0.5, for scores in [0, 1]); or "
            "MODEL=VALUE for each"
        ),
    )
    for flag, choices, meaning in (
        ("--score-type", "logit|raw", "scores that need a sigmoid or softmax, or that only rank"),
        ("--positive-when", "high|low", "which scores mean positive (default: high)"),
    ):
        add(flag, action="append", metavar=choices, help=f"{meaning}; or MODEL=VALUE for each")
    add("--pos-label", metavar="LABEL", help="the positive label (default: 1, true or yes)")
    add(
        "--labels",
        type=_names,
        metavar="A,B",
        help="the class of each column of a matrix of scores; with --pred, the classes to average",
    )
    add("--ignore", metavar="LABEL", help="skip and count the rows with this true label")
    add("--class-axis", type=int, metavar="N", help="of tensors (default: found from the shapes)")
    add(
        "--missing",
        choices=["raise", "drop"],
        help="refuse incomplete rows (the default), or drop and count them",
    )

    add = command.add_argument_group("decisions").add_argument
    add("--confidence", type=float, metavar="LEVEL", help="add intervals, such as 0.95")
    add(
        "--auc-interval",
        choices=["score", "delong"],
        help="delong is the textbook one, too narrow for a small class (default: score)",
    )
    add("--cluster", help="resample all rows of each customer, day or the like together", **column)
    add("--resamples", type=int, metavar="N", help="for the bootstrap (default: 1000)")
    add("--seed", type=int, metavar="N", help="for the bootstrap (default: 0)")
    add(
        "--tables",
        type=_names,
        action="extend",
        metavar="A,B",
        help="any of gains,calibration,classes,queries",
    )
    add(
        "--bins",
        type=_bins,
        metavar="N",
        help="for those tables and ece (default: 10); or calibration edges, as 0,0.01,0.05,1",
    )
    add(
        "--binning",
        choices=["uniform", "quantile"],
        help="calibration bins of equal width (the default) or of equal weight",
    )
    add(
        "--reference",
        action="append",
        metavar="KEY",
        help="the group that the others are tested against; repeat it for each --by",
    )
    add(
        "--require",
        type=requirement,
        action="append",
        metavar="TEST",
        help="exit with 3 unless it holds, as in 'roc_auc>=0.8' or 'f1.low>0.5'; may be repeated",
    )
    add(
        "--best-threshold",
        dest="maximize",
        metavar="GOAL",
        help=(
            "find the cutoff with the best f1, fbeta, youden, mcc, accuracy, recall, precision, "
            "specificity or cost"
        ),
    )
    add("--beta", type=float, metavar="B", help="for fbeta")
    for flag, meaning in (
        ("--fp-cost", "the price of a false positive"),
        ("--fn-cost", "the price of a false negative"),
    ):
        add(flag, type=float, metavar="X", help=meaning)
    for flag in "--min-precision", "--min-recall", "--max-fpr":
        add(flag, type=float, metavar="X", help="a limit on the cutoffs to consider")

    add = command.add_argument_group("input and output").add_argument
    add("--sql", metavar="QUERY", help="score the rows of this DuckDB query, in place of files")
    add("--sheet", metavar="NAME", help="of workbooks (default: the one that has the columns)")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether text files have one; without it, columns are 0, 1 and so on",
    )
    add("--encoding", metavar="NAME", help="of text files (default: utf-8)")
    add("--separator", metavar="CHARACTER", help="of text files (default: found from the header)")
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="'.' or ',' (default: found from the numbers)",
    )
    add(
        "--date-format",
        metavar="FORMAT",
        help="such as %%m/%%d/%%Y, for dates that are not like 2026-01-31 or 31.01.2026",
    )
    add(
        "--format",
        choices=["table", "json", "csv"],
        help="default: table, or what --output ends with",
    )
    add(
        "--output",
        "-o",
        metavar="FILE",
        help="write the result here rather than to standard output",
    )
    add("--html", metavar="FILE", help="also write a page with pictures")
    add("--title", metavar="TEXT", help="of that page")
    add(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="default: when standard error is a terminal",
    )

    add = command.add_argument_group("large data").add_argument
    add("--memory-limit", metavar="SIZE", help="scores beyond it go to disk (default: 1GiB)")
    add("--spill-dir", metavar="FOLDER", help="default: the system's temporary folder")
    add("--scheduler", metavar="ADDRESS", help="score the files on this Dask cluster")
    return command


def number(text: str) -> float:
    """Parses a number. An integer stays one, to be compared exactly with large integer scores."""
    return int(text) if re.fullmatch(r"[-+]?\d+", text) else float(text)


def _threshold(text: str) -> str:
    """Checks the number, which may follow the name of a model."""
    try:
        number(text.rpartition("=")[2])
    except ValueError:
        problem = f"must be a number, or MODEL=NUMBER, not {show(text)}"
        raise argparse.ArgumentTypeError(problem) from None
    return text


def _bins(text: str) -> int | list[float]:
    try:
        return list(map(float, _names(text))) if "," in text else int(text)
    except ValueError:
        problem = f"must be a whole number, or edges such as 0,0.1,1, not {show(text)}"
        raise argparse.ArgumentTypeError(problem) from None
