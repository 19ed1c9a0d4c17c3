"""Which classes there are, which is positive, and which one each column of scores is for."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from .._errors import InputError, show, show_some
from .._input.classes import not_a_label
from .spelling import are_yes_or_no, comparable, in_order, label_order, yes_or_no

MAX_CLASSES = 250_000
FOR_EACH_CLASS = 'give a column for each class, as in y_score={"cat": "p_cat", "dog": "p_dog"}'


def require_few(classes: int, argument: str) -> None:
    if classes > MAX_CLASSES:
        raise InputError(
            argument,
            f"has more than {MAX_CLASSES:,} classes, which is the limit. "
            'If it holds amounts, set task="regression"',
        )


def positions(labels: Collection[Any], classes: Sequence[Any]) -> list[int]:
    """Where each label stands among some classes that the user named, or -1."""
    is_binary = len(classes) <= 2 and are_yes_or_no(classes)
    exact = {label: index for index, label in enumerate(classes)}
    if all(map(exact.__contains__, labels)):
        return list(map(exact.__getitem__, labels))
    loose = {comparable(label, is_binary): index for label, index in exact.items()}
    return [
        exact[label] if label in exact else loose.get(comparable(label, is_binary), -1)
        for label in labels
    ]


def spellings_of(label: Any) -> tuple[int | None, str]:
    """A label that the user typed, both as a whole number (or None) and as text.

    A column may hold it in either form.
    """
    plain = comparable(label, False)
    is_whole = not isinstance(plain, str) and abs(plain) < 2**63 and plain == int(plain)
    return (int(plain), str(int(plain))) if is_whole else (None, str(label))


def place_of(label: Any, labels: Collection[Any]) -> int:
    """Where a label that the user typed stands among others, or -1."""
    if label is None:
        return -1
    spellings = spellings_of(label)
    return next((at for at, own in enumerate(labels) if own in spellings and own is not None), -1)


def without_label(labels: Collection[Any], label: Any) -> Collection[Any]:
    place = place_of(label, labels)
    return labels if place < 0 else [own for at, own in enumerate(labels) if at != place]


def count_classes(labels: Collection[Any]) -> int:
    """How many classes the labels make, where all spellings of yes are one, as are those of no."""
    return len(set(map(yes_or_no, labels)) if are_yes_or_no(labels) else set(labels))


def require_distinct(classes: Sequence[Any], argument: str) -> None:
    is_binary = len(classes) == 2
    if len({comparable(label, is_binary) for label in classes}) < len(classes):
        raise InputError(argument, f"names one class twice, among {show_some(list(classes))}")


class Columns(NamedTuple):
    """The class of each column of scores, in the order of the columns."""

    labels: tuple[Any, ...]
    # Whether they were taken to be 0, 1, 2 and so on, because nothing named them.
    assumed: bool = False

    def classes(self) -> tuple[Any, ...]:
        """The classes in sorted order, so that the order of the columns affects no result."""
        if len(self.labels) == 2 and are_yes_or_no(self.labels):
            return self.labels[:: -1 if yes_or_no(self.labels[0]) else 1]
        return tuple(in_order(self.labels))


def columns_of_dict(keys: Sequence[Any], labels: Sequence[Any] | None) -> Columns:
    if len(keys) < 2:
        raise InputError("y_score", "needs a column for each of two or more classes")
    for key in keys:
        if type(key) not in (str, int, bool, float):
            raise InputError("y_score", f"has the key {show(key)}, but a class is a number or text")
    require_distinct(keys, "y_score")
    if labels is not None and sorted(positions(labels, keys)) != list(range(len(keys))):
        raise InputError("labels", f"must list the classes of {{y_score}}: {show_some(list(keys))}")
    return Columns(tuple(keys))


def columns_of_matrix(
    width: int,
    names: Sequence[Any] | None,
    labels: Sequence[Any] | None,
    find_labels: Callable[[], Collection[Any]],
    of_all_rows: bool,
) -> Columns:
    """Works out the class of each column of a matrix of scores.

    `names` are the names of a frame's columns, and `labels` is the option. `find_labels` returns
    the true labels. Unless `of_all_rows` is set, those come from only part of a stream that cannot
    be read twice.
    """
    numbers = tuple(range(width))
    names = chosen_names(names)
    if labels is not None:
        if len(labels) != width:
            raise InputError("labels", f"lists {len(labels)} classes for {width} columns of scores")
        return agreeing(Columns(tuple(labels)), names)

    found = find_labels()
    if names is not None:
        are_numbers = not any(isinstance(comparable(name, False), str) for name in names)
        # If any name is a label, the names decide. A label without a column is then refused later,
        # rather than given a column that is named for another class.
        if max(positions(found, names), default=0) >= 0 or (are_numbers and not of_all_rows):
            require_distinct(names, "y_score")
            return Columns(_as_in_data(names, found))
    if are_yes_or_no(found) and width == 2:
        return agreeing(Columns(numbers, assumed=True), names)
    if of_all_rows and len(found) == width:
        return agreeing(Columns(tuple(in_order(found))), names)
    if not set(found) <= set(numbers):
        cause = "" if of_all_rows else ", and a stream cannot be read twice to find them all"
        shown = show_some(in_order(found))
        raise InputError(
            "y_score",
            f"has {width} columns, but the labels are {shown}{cause}: name the class of each "
            "column with labels=",
        )
    return agreeing(Columns(numbers, assumed=True), names)


def chosen_names(names: Sequence[Any] | None) -> Sequence[Any] | None:
    """The names, or None if they are just the defaults that pandas or Polars gives a matrix."""
    usual = ([f"{stem}{at}" for at in range(len(names or ()))] for stem in ("", "column_"))
    return None if not names or list(map(str, names)) in usual else names


def _as_in_data(names: Sequence[Any], found: Collection[Any]) -> tuple[Any, ...]:
    """The names as numbers, unless the labels are text.

    Polars and Arrow can name a column "2", but not 2.
    """
    has_text = any(isinstance(label, str) for label in found)
    return tuple(names if has_text else (comparable(name, False) for name in names))


def agreeing(columns: Columns, names: Sequence[Any] | None) -> Columns:
    """Returns the columns, unless their names, such as p_dog and p_cat, contradict the order."""
    labels = columns.labels
    if names is None or len(names) > 1000 or positions(names, labels) == list(range(len(names))):
        return columns
    is_binary = len(labels) == 2 and are_yes_or_no(labels)

    def words(text: Any) -> str:
        found = re.findall(r"\d+|[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(text)))
        return " ".join(["", *(str(comparable(word.casefold(), is_binary)) for word in found), ""])

    # Labels such as -1 and 1 have the same words, which then say nothing.
    own_words = list(map(words, labels))
    spelt = {
        own: at for at, own in enumerate(own_words) if own_words.count(own) == 1 and own != " "
    }
    # For each column, where the labels belong that its name mentions.
    places = [{at for label, at in spelt.items() if label in name} for name in map(words, names)]
    mentions_all = len(set().union(*places)) == len(spelt)
    for index, (name, own) in enumerate(zip(names, places, strict=True)):
        if own and index not in own and (mentions_all or words(name) in spelt):
            belongs = ["the negative", "the positive"][index] if is_binary else show(labels[index])
            raise InputError(
                "y_score",
                f"has the column {show(name)} where that for {belongs} belongs: {FOR_EACH_CLASS}",
            )
    return columns


def require_paired(labels: Sequence[Any], names: Sequence[Any], argument: str) -> None:
    """Refuses columns that go with some labels by their order, if their names say otherwise."""
    try:
        agreeing(Columns(tuple(labels)), names)
    except InputError:
        problem = f"has the columns {show_some(list(names))}, which must be in the order of"
        raise InputError(argument, f"{problem} {show_some(list(labels))}") from None


def positive_of_columns(classes: Sequence[Any], pos_label: Any) -> Any:
    """The positive one of two classes that each have a column of scores."""
    if pos_label is None:
        return next((label for label in classes if yes_or_no(label) == 1), classes[-1])
    (index,) = positions([pos_label], classes)
    if index < 0:
        raise not_a_label(pos_label, list(classes))
    return classes[index]


def side_of(label: Any, pos_label: Any) -> int | None:
    """1 for the positive label, 0 for a negative one, and None if that takes a `pos_label`."""
    if pos_label is not None:
        return int(comparable(label, True) == comparable(pos_label, True))
    return {1: 1, 0: 0, -1: 0}.get(comparable(label, True))


def name_sides(labels: Collection[Any], pos_label: Any) -> list[Any]:
    """The negative and the positive label, among those of at most two classes. None stands for one
    that never occurred."""
    listed = in_order(labels)
    if count_classes(labels) > 2:
        problem = "but one column of scores serves two classes"
        raise InputError(
            "y_true", f"has the labels {show_some(listed)}, {problem}: {FOR_EACH_CLASS}"
        )
    sides = [[label for label in listed if side_of(label, pos_label) == side] for side in (0, 1)]
    if sum(map(len, sides)) < len(listed) or max(map(count_classes, sides)) > 1:
        if pos_label is not None:
            raise not_a_label(pos_label, listed)
        raise InputError(
            "y_true", f"has the labels {show_some(listed)}: say which is positive with pos_label="
        )
    # A file spells a bool as true or false, and it is reported as a bool from an array is.
    are_bools = are_yes_or_no(listed) and any(
        len(side) > 1 or str(side[0]).lower() in ("true", "false") for side in sides if side
    )
    return [(yes_or_no(side[0]) if are_bools else side[0]) if side else None for side in sides]


def third_label_rule(labels: Collection[Any]) -> str:
    shown = show_some(in_order(set(labels)))
    return (
        f"that is a third label, after {shown}, but one column of scores serves two classes. For "
        f"more, {FOR_EACH_CLASS}"
    )


def refuse_pos_label(pos_label: Any, classes: int) -> None:
    if pos_label is not None:
        raise InputError("pos_label", f"is for two classes, but there are {classes:,}")


class Classes(NamedTuple):
    """The classes as a report lists them: with two, the negative comes first."""

    task: str
    labels: list[Any]
    # Where each stands among the classes that were counted, or -1 if it never occurred.
    order: list[int]
    # Which of them the averages cover, if `labels` said so.
    averaged: list[bool] | None = None
    # The place of the ignored label, which no average covers, or -1.
    ignored: int = -1


REGRESSION = Classes("regression", [], [])


def arrange_labels(counted: Sequence[Any], pos_label: Any, listed: Sequence[Any] | None) -> Classes:
    """The classes of predicted labels, with any that are `listed` but never occurred."""
    places = positions(listed or (), counted)
    absent = [label for label, place in zip(listed or (), places, strict=True) if place < 0]
    if listed is not None and len(absent) == len(listed):
        found = show_some(in_order(counted))
        raise InputError("labels", f"has none of the labels in the data, which are {found}")
    everything = [*counted, *absent]
    sides = {side_of(label, pos_label): index for index, label in enumerate(everything[:2])}
    if len(everything) <= 2 and (
        pos_label is not None or (None not in sides and len(sides) == len(everything))
    ):
        task, labels = "binary", name_sides(everything, pos_label)
        order = [sides.get(0, -1), sides.get(1, -1)]
    else:
        refuse_pos_label(pos_label, len(everything))
        order = sorted(range(len(everything)), key=lambda index: label_order(everything[index]))
        task, labels = "multiclass", [everything[index] for index in order]
    chosen = {*places, *range(len(counted), len(everything))} - {-1}
    averaged = None if listed is None else [index in chosen for index in order]
    return Classes(
        task, labels, [index if index < len(counted) else -1 for index in order], averaged
    )


def check_averaged(classes: Classes, has_averages: bool) -> list[str]:
    """Points out the classes that `labels` leaves out, or refuses if that changes nothing."""
    covered = zip(classes.labels, classes.order, classes.averaged or (), strict=False)
    if not (left_out := [label for label, at, is_covered in covered if at >= 0 and not is_covered]):
        return []
    if not has_averages:
        raise InputError(
            "labels",
            f"leaves {show_some(left_out)} out of the averages, but no metric here is an average "
            "such as f1_macro",
        )
    return [f"The averages leave out {show_some(left_out)}, as labels= does not list them."]


def check_predicted_labels(
    actual: Collection[Any], predicted: Collection[Any], are_listed: bool
) -> list[str]:
    """Refuses labels that cannot have been meant to meet, and returns notes on doubtful ones."""
    texts = {label for label in (*actual, *predicted) if isinstance(label, str)}
    numbers = {*actual, *predicted} - texts
    if numbers and (twins := [text for text in texts if comparable(text, False) in numbers]):
        raise InputError(
            "y_true", f"and {{y_pred}} have {show(min(twins))} as text and as a number"
        )
    notes = _look_alikes(in_order(texts and texts | (numbers & {0, 1})))
    if set(actual).isdisjoint(predicted) and not are_yes_or_no([*texts, *numbers]):
        ours, theirs = (show_some(in_order(side)) for side in (predicted, actual))
        problem = f"has the labels {ours}, but {{y_true}} has {theirs}, so none can be right"
        has_two_kinds = texts and numbers and texts in (set(actual), set(predicted))
        if not are_listed and (has_two_kinds or (texts and min(len(actual), len(predicted)) > 1)):
            raise InputError("y_pred", f"{problem}. If that is meant, list them with labels=")
        notes.append(f"No predicted label ({ours}) is among the true ones ({theirs}).")
    return notes


def _look_alikes(labels: list[Any]) -> list[str]:
    """A note on the first two labels that look alike, if there are any.

    "Cat" and "cat" may be one class typed in two ways, but "a" and "A" may be two classes. So such
    labels are pointed out and not merged. The same goes for "yes" and "true" beside a third class.
    """
    first_spelling: dict[Any, Any] = {}
    for label in labels:
        plain: Any = yes_or_no(label)
        if plain is None:
            plain = unicodedata.normalize("NFKC", label).casefold().strip(" .")
        if (other := first_spelling.setdefault(plain, label)) != label:
            return [
                f"Labels that look alike, such as {show_some([other, label])}, are scored as "
                "separate classes."
            ]
    return []


def check_assumed_columns(has_rows: Sequence[bool], ignored: int, are_indices: bool) -> list[str]:
    """Checks the guess that the columns are for 0, 1, 2 and so on, and returns any notes.

    `has_rows` says which of those classes occur. If 0 does not, the labels may count from 1. That
    is ruled out if they `are_indices`, as a neural network's are.
    """
    absent = [label for label, occurs in enumerate(has_rows) if not occurs and label != ignored]
    if len(has_rows) == 2 or not absent:
        return []
    if absent[0] == 0 and not are_indices:
        raise InputError(
            "y_score",
            f"has {len(has_rows)} columns, but the labels do not show whether the first is for 0: "
            "name their classes with labels=",
        )
    return [
        f"The columns of scores were taken for the classes 0 to {len(has_rows) - 1}, but no row "
        f"has {show_some(absent)}. If the classes are others, name them with labels=."
    ]
