"""Streams of bytes: looked into, decompressed, and copied where a format must seek."""

import contextlib
import importlib
import io
import os
import stat
from collections.abc import Iterator
from typing import IO, Any

from .._errors import InputError, import_extra
from .formats import HEAD_BYTES, not_read
from .paths import File

CHUNK_BYTES = 2**18
DECOMPRESSORS = {
    "bzip2": ("compression.bz2", "BZ2Decompressor"),
    "xz": ("compression.lzma", "LZMADecompressor"),
    "zstd": ("compression.zstd", "ZstdDecompressor"),
}
CODECS = "gzip", *DECOMPRESSORS, "lz4"
# The part that lists the sheets: of .xlsx, .xlsb and .ods.
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


class _Chunks(io.RawIOBase):
    """The bytes of an iterator, as a stream."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.rest = self.rest or memoryview(next(self.chunks, b""))
        size = min(len(buffer), len(self.rest))
        buffer[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


def text_stream(chunks: Iterator[bytes]) -> IO[str]:
    return io.TextIOWrapper(io.BufferedReader(_Chunks(chunks)), "utf-8", newline="")


def is_regular(stream: IO[bytes]) -> bool:
    """Windows says that a pipe can seek."""
    return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)


def stamp_of(stream: IO[bytes]) -> tuple[int, int]:
    """A file's size, and when it was last written."""
    status = os.fstat(stream.fileno())
    return status.st_size, status.st_mtime_ns


def require_unchanged(stream: IO[bytes], stamp: tuple[int, int], source: str) -> None:
    if stamp_of(stream) != stamp:
        raise InputError(source, "changed while it was being read. Score a finished copy")


def with_head(stream: Any, can_seek: bool) -> tuple[bytes, Any]:
    """The first bytes, and a stream that still begins with them."""
    if can_seek:
        head = stream.read(HEAD_BYTES)
        stream.seek(-len(head), os.SEEK_CUR)
        return head, stream
    buffered = stream if isinstance(stream, io.BufferedIOBase) else io.BufferedReader(stream)
    head = buffered.read(HEAD_BYTES)

    def chunks() -> Iterator[bytes]:
        yield head
        while chunk := buffered.read1(CHUNK_BYTES):
            yield chunk

    return head, io.BufferedReader(_Chunks(chunks()))


def seekable_copy(stream: IO[bytes], stack: contextlib.ExitStack) -> IO[bytes]:
    import shutil
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def decompressed(stream: IO[bytes], codec: str) -> Any:
    if codec == "gzip":
        return importlib.import_module("compression.gzip").open(stream)
    if codec == "lz4":
        return import_extra("pyarrow", "files").CompressedInputStream(stream, codec)
    module, decompressor = DECOMPRESSORS[codec]
    return _Chunks(_each_stream(stream, getattr(importlib.import_module(module), decompressor)))


def _each_stream(packed: IO[bytes], new_decompressor: Any) -> Iterator[bytes]:
    """Decompresses streams that follow one another.

    Python's own readers would stop silently at padding, or at a later stream that is damaged.
    """
    data = b""
    while data or (data := packed.read(CHUNK_BYTES)):
        if data := data.lstrip(b"\0"):
            decompressor = new_decompressor()
            while not decompressor.eof:
                if decompressor.needs_input and not (data := data or packed.read(CHUNK_BYTES)):
                    raise EOFError("it ends in the middle of a compressed stream")
                yield decompressor.decompress(data, CHUNK_BYTES)
                data = b""
            data = decompressor.unused_data


def only_member(stream: IO[bytes], file: File) -> IO[bytes] | None:
    """The file in a zip archive, or None if the archive is a workbook."""
    import zipfile

    archive = zipfile.ZipFile(stream)
    if min((member.header_offset for member in archive.infolist()), default=0):
        raise joined(file)
    names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not name.startswith("__MACOSX")]
    if len(names) == 1:
        return archive.open(names[0])
    if WORKBOOK_PARTS.intersection(names):
        return None
    if all(name.endswith(".npy") for name in names):
        raise not_read(file.name, "a NumPy archive", f"dict(np.load({file.path!r}))")
    raise not_read(file.name, "a zip archive of several files", None)


def joined(file: File) -> InputError:
    return InputError(file.name, "holds several files joined together. Name them one by one")


def refuse_joined(stream: IO[bytes], file: File, mark: bytes, unexplained: int) -> None:
    """Refuses concatenated files, in a format that begins and ends with `mark` and has a footer.

    A reader sees only the last footer, which leaves `unexplained` bytes. Those are at least as many
    as come before the last file, so the search for two marks in a row can stop there.
    """
    seam = 2 * mark
    for start in range(0, unexplained, CHUNK_BYTES):
        stream.seek(start)
        if seam in stream.read(min(CHUNK_BYTES, unexplained - start) + len(seam)):
            raise joined(file)
