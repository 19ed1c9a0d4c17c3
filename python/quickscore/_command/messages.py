"""Rewords the library's messages, so that they name flags in place of arguments."""

import functools
import re

from .._errors import InputError, printable
from .arguments import parser


def message(error: BaseException) -> str:
    """An error in the command's terms."""
    if isinstance(error, InputError):
        error.names = _flags() | dict(error.names)
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    if isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {text}"
    return printable(with_flags(text))


def with_flags(text: str) -> str:
    """A message with the command's flags in place of Python's arguments."""
    flags = _flags()
    text = text.replace(" header=True", " --header").replace(" header=False", " --no-header")
    text = text.replace("--header is False", "--no-header is given")

    def as_flag(found: re.Match[str]) -> str:
        flag, value = flags[found[1]], found[2]
        if pairs := re.findall(r'"(\w+)": "(\w+)"', found[3] or ""):
            return " ".join(f"{flag} {key}={column}" for key, column in pairs)
        if not value:
            return flag
        return f"{flag} {value if value.replace('-', '').isalnum() else repr(value)}"

    return re.sub(rf'(?<= )({"|".join(flags)})=(?:"([^"]*)"|(\{{.*?\}})|(?![\w/]))', as_flag, text)


@functools.cache
def _flags() -> dict[str, str]:
    actions = parser()._actions
    return {action.dest: action.option_strings[0] for action in actions if action.option_strings}
