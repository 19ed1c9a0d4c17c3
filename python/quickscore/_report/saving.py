"""Writes output files."""

import os


def saved(text: str, path: str | os.PathLike[str] | None) -> str:
    """Writes a file whole or not at all, and returns the text."""
    if path is None:
        return text
    data = text.encode(errors="backslashreplace")
    # A stream may lead to a file, which is not ours to replace.
    is_stream = os.fspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    if is_stream or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "ab") as device:
            device.write(data)
        return text
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".quickscore-{os.urandom(8).hex()}")
    # A file that is replaced stays as private as it was.
    mode = os.stat(target).st_mode & 0o777 if os.path.exists(target) else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, f"cannot write {os.fspath(path)}: {error.strerror}") from None
    finally:
        if os.path.exists(draft):
            os.remove(draft)
    return text
