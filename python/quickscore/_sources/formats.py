"""Tells a file's format from its first bytes, and names the formats that are not read."""

import re

from .._errors import InputError

# This is enough to reach the signature of a tar archive.
HEAD_BYTES = 512
# A signature that could also begin a CSV header must be followed by one of these control bytes.
BINARY = rb"[\0-\x08\x0e-\x1f]"

READ = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ",
    # A skippable frame may come first.
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
    "zip": rb"PK\x03\x04",
    "parquet": rb"PAR1(" + BINARY + b"|$)",
    "arrow": rb"ARROW1\0",
    "arrow stream": rb"\xff\xff\xff\xff",
    "npy": rb"\x93NUMPY",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "json": rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*([{\[]|\]\s*$))',
}
# For the signature of each format that is not read: its name, and a line of Python that loads it.
NOT_READ = {
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0": ("a Stata file", "pandas.read_stata({})"),
    rb"\0{12}\xc2\xea\x81\x60": ("a SAS file", "pandas.read_sas({}, format='sas7bdat')"),
    rb"HEADER RECORD\*{7}LIB": ("a SAS transport file", "pandas.read_sas({}, format='xport')"),
    rb"\$FL[23]@\(#\)": ("an SPSS file", "pandas.read_spss({})"),
    rb"SQLite format 3\0": (
        "an SQLite database",
        "pandas.read_sql('select * from a_table', sqlite3.connect({}))",
    ),
    rb".{8}DUCK" + BINARY: ("a DuckDB database", "duckdb.connect({}).table('a_table')"),
    rb"ORC.{0,16}[\0-\x08]": ("an ORC file", "pyarrow.orc.read_table({})"),
    rb"Obj\x01": ("an Avro file", "polars.read_avro({})"),
    rb"FEA1" + BINARY: ("an old Feather file", "pandas.read_feather({})"),
    rb"\x89HDF": ("an HDF5 file", "pandas.read_hdf({})"),
    rb"MATLAB \d\.\d MAT": ("a MATLAB file", "scipy.io.loadmat({}, squeeze_me=True)"),
    rb"RDX\d\n|X\n\0\0\0": ("an R data file", "pyreadr.read_r({})"),
    rb"\x80[\x02-\x05]": ("a pickle", "pandas.read_pickle({})"),
    rb"(?i)\s*(%[^\n]*\n\s*)*@relation\b": (
        "an ARFF file",
        "pandas.DataFrame(scipy.io.arff.loadarff({})[0])",
    ),
    rb"(?i)\s*<(!doctype html|html|table)\b": ("a web page", "pandas.read_html({})[0]"),
    rb".{257}ustar(\0|  \0)": ("a tar archive", None),
    rb"7z\xbc\xaf|Rar!\x1a": ("an archive", None),
}
UNPACK = "Unpack it, as with tar -xf or unzip, and name the files or their folder"


def format_of(head: bytes, path: str, source: str) -> str:
    """The key in `READ` of the format that begins so, or else "text".

    Refuses those in `NOT_READ`.
    """
    for name, mark in READ.items():
        if re.match(mark, head):
            return name
    for mark, (kind, loader) in NOT_READ.items():
        if re.match(mark, head, re.DOTALL):
            raise not_read(source, kind, loader and loader.format(repr(path)))
    return "text"


def not_read(source: str, kind: str, loader: str | None) -> InputError:
    advice = f"In Python, pass the table from {loader}" if loader else UNPACK
    return InputError(source, f"is {kind}, which quickscore does not read. {advice}")
