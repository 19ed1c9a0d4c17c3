"""What the axes of an array stand for, where the truth has more than one."""

from typing import Any, NamedTuple

from .._errors import InputError
from .task import Task

Shape = tuple[int, ...]

SAY_TASK = (
    'say what they are with task="classification" (each is a class, as in a mask), '
    'task="multilabel" (a 0 or 1 for each label) or task="regression" (amounts)'
)


def needs_task() -> InputError:
    return InputError("y_true", f"has several values in each row: {SAY_TASK}")


class Layout(NamedTuple):
    """The options that say how to read a tensor's axes.

    Unless the truth has a column for each label or output, each of its elements is a row.
    """

    # The task, if the options settle it. Metrics alone do not tell masks from several labels.
    task: Task | None = None
    class_axis: int | None = None
    ignore: Any = None
    # Whether all rows come at once. In a stream, one batch of as many samples as there are classes
    # would be read the other way round, so classes that come first must be stated.
    is_whole: bool = False

    @property
    def takes_columns(self) -> bool:
        return self.task in ("multilabel", "regression")

    def axis_of_truth(self, shape: Shape) -> int | None:
        """The axis that has the truth's labels or outputs, or None if it has no such axis."""
        if not self.takes_columns:
            return None
        if self.class_axis is not None:
            return self._within(shape, "y_true")
        if len(shape) > 2 and self.task == "multilabel":
            problem = f"has the shape {shape}: say which axis has the labels with class_axis="
            raise InputError("y_true", problem)
        return 1 if len(shape) == 2 else None

    def axis_of_scores(self, truth: Shape, shape: Shape, argument: str) -> int | None:
        """The axis that has the scores' classes, or None if there is one score for each element."""
        if self.class_axis is not None:
            fitting = [self._within(shape, argument)]
        elif are_alike(truth, shape):
            return None
        else:
            fitting = list(range(len(shape)))
        fitting = [at for at in fitting if are_alike(truth, without(shape, at))]
        # The first axis counts the samples, unless nothing else fits.
        fitting = [at for at in fitting if at] or fitting
        shapes = f"has the shape {shape} and {{y_true}} has {truth}"
        if fitting == [0] and self.class_axis is None and not self.is_whole:
            problem = "if its classes come first, say so with class_axis=0"
            raise InputError(argument, f"{shapes}: {problem}")
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            axes = " or ".join(map(str, fitting))
            problem = f"so its classes may be on axis {axes}: say which with class_axis="
        elif self.class_axis is None:
            problem = "but it must have the same, or one more axis for the classes"
        else:
            problem = f"but they must be the same apart from class_axis= {self.class_axis}"
        raise InputError(argument, f"{shapes}, {problem}")

    def _within(self, shape: Shape, argument: str) -> int:
        assert self.class_axis is not None
        if len(shape) < 2 or not -len(shape) <= self.class_axis < len(shape):
            problem = f"has the shape {shape}, which does not suit class_axis= {self.class_axis}"
            raise InputError(argument, problem)
        return self.class_axis % len(shape)


def without(shape: Shape, axis: int | None) -> Shape:
    return shape if axis is None else shape[:axis] + shape[axis + 1 :]


def are_alike(first: Shape, second: Shape) -> bool:
    """An axis of length one, such as a mask's only channel, changes nothing."""
    return first == second or _squeezed(first) == _squeezed(second)


def _squeezed(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]
