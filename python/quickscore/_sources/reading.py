"""How to read a source."""

from dataclasses import dataclass, field

from .._errors import InputError, show
from .._meaning.shapes import Layout
from .marks import Marks

TEXT_OPTIONS = frozenset({"encoding", "separator", "decimal", "header"})
# What each option is for.
FILE_OPTIONS = dict.fromkeys(sorted(TEXT_OPTIONS), "text files") | {"sheet": "workbooks"}


@dataclass
class Reading:
    # About what a reader may allocate for one batch.
    batch_bytes: int
    # Whether y_true and y_pred are amounts. If None, a text file sets it on meeting one.
    regression: bool | None
    # Whether incomplete rows will be dropped, which copies even the columns read in place.
    drops_rows: bool = False
    # Without these, a cell such as NA is left as it is.
    marks: Marks | None = None
    layout: Layout = field(default_factory=Layout)
    # What the engine allocates for each element of the truth, such as the list of kept rows.
    element_bytes: int = 0
    date_format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    # The options that some file has had a use for.
    used: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.is_open = self.regression is None
        if self.separator is not None:
            self.separator = mark = {"tab": "\t", "\\t": "\t"}.get(self.separator, self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
                raise InputError("separator", f"must be one ASCII character, not {show(mark)}")
        if self.decimal not in (None, ".", ","):
            raise InputError("decimal", f"must be '.' or ',', not {show(self.decimal)}")
        if self.encoding == "":
            raise InputError("encoding", "is empty")
        # pandas takes header=0 for the first line, which must not pass for False.
        if not isinstance(self.header, bool | None):
            raise InputError("header", f"must be True or False, not {show(self.header)}")
        if not isinstance(self.sheet, str | None):
            raise InputError("sheet", f"must be the name of a sheet, not {show(self.sheet)}")

    def require_used(self) -> None:
        for name, kind in FILE_OPTIONS.items():
            if getattr(self, name) is not None and name not in self.used:
                raise InputError(name, f"applies only to {kind}, and the data has none")
