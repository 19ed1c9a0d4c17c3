"""Runs the command: results go to standard output, and progress and messages to standard error."""

import contextlib
import dataclasses
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._api.evaluate import evaluate
from .._engines.running import SharedFiles
from .._engines.state import State
from .._errors import InputError, NoSuchColumnError, import_extra, printable
from .._inference.cutoff import Goal
from .._meaning.options import Options
from .._meaning.spelling import label_of
from .._report.cutoff import Cutoff
from .._report.notes import left_out
from .._report.saving import saved
from .._sources.reading import FILE_OPTIONS, Reading
from .._sources.tables import can_read_again, read, slots_of
from .arguments import number, parser
from .messages import message, with_flags
from .outputs import check_outputs, choose_format
from .requirements import provide_for, scope_note, unmet

UNMET = 3
# What a shell reports for a program ended by SIGPIPE.
CLOSED_PIPE = 141
CUTOFF_OPTIONS = tuple(field.name for field in dataclasses.fields(Goal))
OF_REPORTS = {"by", "query", "y_pred", "metrics", "threshold", "confidence", "tables", "reference"}
# The options that may be given as MODEL=VALUE, and what reads each value.
PER_MODEL: dict[str, Callable[[str], Any]] = {
    "score_type": str,
    "positive_when": str,
    "threshold": number,
}


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            given = vars(parser().parse_intermixed_args(argv))
            failures = run({name: value for name, value in given.items() if value is not None})
        finally:
            _flush()
    except BrokenPipeError:
        return CLOSED_PIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        print(f"quickscore: out of memory{detail}. Try a lower --memory-limit.", file=sys.stderr)
        return 1
    except (ValueError, OSError, ImportError) as error:
        print(f"quickscore: {message(error)}", file=sys.stderr)
        return 1
    for failure in failures:
        print(f"quickscore: {printable(failure)}", file=sys.stderr)
    return UNMET if failures else 0


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def run(given: dict[str, Any]) -> list[str]:
    """Returns a line for each requirement that is not met."""
    output, html = given.pop("output", None), given.pop("html", None)
    output = None if output == "-" else output
    form = choose_format(given.pop("format", None), output)
    check_outputs(given, output=output, html=html)
    page = {"title": given.pop("title")} if "title" in given else {}
    if page and not html:
        raise InputError("title", "is that of the page, so it needs html=")
    first_truth, *more_truths = given["y_true"]
    given["y_true"] = given["y_true"] if more_truths else first_truth
    # Beside several true columns, repeated flags are the columns of one model.
    for role in given.keys() & {"y_score", "y_pred"} if more_truths else ():
        given[role] = [given[role]] if len(given[role]) > 1 else given[role]
    finds_cutoff = bool(set(given) & set(CUTOFF_OPTIONS))
    if html and finds_cutoff:
        raise InputError("html", "is for reports: run again with the cutoff found, as threshold=")
    if _are_classes(given):
        pairs = [score.split("=", 1) for score in given["y_score"]]
        given["y_score"] = [{label_of(label): column for label, column in pairs}]
        if len(given["y_score"][0]) < len(pairs):
            raise InputError("y_score", "names one class twice")
    compares = any(len(given.get(role, ())) > 1 for role in ("y_score", "y_pred"))
    for option in given.keys() & PER_MODEL:
        given[option] = _for_models(option, given[option], compares)
    provide_for(requirements := given.pop("require", []), given, compares, finds_cutoff)
    has_intervals = compares or given.keys() & {"confidence", "reference"}
    for option in () if has_intervals else ("resamples", "seed", "auc_interval"):
        if option in given:
            raise InputError(option, "only affects intervals, so it needs confidence=")
    if form == "csv" and "tables" in given and not html:
        raise InputError("tables", "would be left out of this CSV output: use --format json")
    if html:
        import_extra("matplotlib", "plot")
    given.setdefault("progress", sys.stderr.isatty())
    with _opened(given) as data:
        result = _score(data, given)
    if form != "json":
        for part in result, *getattr(result, "models", {}).values():
            notes = getattr(part, "notes", [])
            notes[:] = map(with_flags, notes)

    if html:
        result.save_html(html, **page)
    if form == "table":
        text = result.to_text() + "\n"
    else:
        text = result.to_json() if form == "json" else result.to_csv()
    if output:
        saved(text, output)
    else:
        # Only a table is for the terminal. Data must not change with the locale.
        encoding = sys.stdout.encoding if form == "table" else "utf-8"
        sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    if form == "csv":
        for note in getattr(result, "notes", ()):
            print(f"Note: {note}", file=sys.stderr)
    if scope := scope_note(requirements, result):
        print(f"Note: {printable(scope)}", file=sys.stderr)
    return list(unmet(requirements, result))


def _are_classes(given: dict[str, Any]) -> bool:
    """Whether repeated flags give CLASS=COLUMN, rather than columns that have such names."""
    columns, files = given.get("y_score", []), given["files"]
    if len(columns) < 2 or not all("=" in column for column in columns):
        return False
    if not files or not can_read_again(files):
        return len({column.split("=", 1)[0] for column in columns}) > 1
    reading = Reading(1, False, **_file_options(given))
    try:
        with contextlib.closing(
            read(
                files,
                slots_of(True, y_true=given["y_true"], y_score=dict(enumerate(columns))),
                reading,
            )
        ) as batches:  # type: ignore[type-var]
            next(batches, None)
    except InputError as error:
        return isinstance(error, NoSuchColumnError)
    return False


def _file_options(given: dict[str, Any]) -> dict[str, Any]:
    return {name: given.get(name) for name in FILE_OPTIONS}


def _for_models(option: str, values: list[str], compares: bool) -> Any:
    """One value for all models, or a dict from those given as MODEL=VALUE."""
    pairs = [value.rpartition("=") for value in values]
    if len(values) == 1 and not pairs[0][1]:
        return PER_MODEL[option](values[0])
    by_model = {model: PER_MODEL[option](value) for model, _, value in pairs if model}
    if not compares or len(by_model) < len(values):
        raise InputError(option, "takes one value, or in a comparison one MODEL=VALUE for each")
    return by_model


def _opened(given: dict[str, Any]) -> contextlib.AbstractContextManager[Any]:
    """The files, the rows of a query, or None if each column is a file."""
    files, query = given.pop("files"), given.pop("sql", None)
    if query is None:
        if not files and not str(given["y_true"]).endswith(".npy"):
            raise InputError("a FILE", "is needed, or - for standard input, or sql=")
        if "scheduler" in given:
            return _connected(given.pop("scheduler"), files or [given["y_true"]])
        return contextlib.nullcontext(files or None)
    if files or "scheduler" in given:
        raise InputError(
            "sql", "names its own files, and cannot be combined with FILE or scheduler="
        )
    if misplaced := given.keys() & FILE_OPTIONS:
        problem = "does not apply to sql=: DuckDB's own options go in the query"
        raise InputError(min(misplaced), problem)
    from .._sources.sql import queried

    options = Options.checked(
        {name: given[name] for name in given.keys() & {"memory_limit", "spill_dir"}}
    )
    return queried(query, options.memory_limit, options.spill_dir)


def _score(data: Any, given: dict[str, Any]) -> Any:
    if "labels" in given:
        given["labels"] = list(map(label_of, given["labels"]))
    if "ignore" in given:
        given["ignore"] = label_of(given["ignore"])
    models = {role: given.pop(role) for role in ("y_score", "y_pred") if role in given}
    cutoff = {name: given.pop(name) for name in CUTOFF_OPTIONS if name in given}
    if any(len(columns) > 1 for columns in models.values()):
        if cutoff:
            raise InputError("comparing models", "cannot be combined with maximize=")
        from .._api.compare import compare

        return compare(data, **models, **given)
    given |= {role: columns[0] for role, columns in models.items()}
    return _cutoff(data, given, Goal(**cutoff)) if cutoff else evaluate(data, **given)


def _cutoff(data: Any, given: dict[str, Any], goal: Goal) -> Cutoff:
    """As `best_threshold`, but with a progress bar, and with notes on what was left out."""
    if misplaced := given.keys() & OF_REPORTS:
        raise InputError(min(misplaced), "cannot be combined with a search for the best threshold")
    from .._api.best_threshold import search_cutoff

    def print_notes(state: State) -> None:
        for note in left_out(state.dropped, state.files.skipped):
            print(f"Note: {note}", file=sys.stderr)

    return search_cutoff(data, given, goal, print_notes)


@contextlib.contextmanager
def _connected(address: str, files: list[str]) -> Iterator[SharedFiles]:
    distributed = import_extra("distributed", "dask")
    with distributed.Client(address):
        try:
            yield SharedFiles(files)
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise OSError(f"the cluster could not finish the job: {error}") from error
