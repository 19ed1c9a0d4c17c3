"""Runs calls and programs, and compares what comes of them."""

import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

ERRORS = ValueError, TypeError, ZeroDivisionError, NotImplementedError


class Outcome(NamedTuple):
    value: object
    error: Exception | None
    warnings: set


def outcome(function, arrays, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value, error = function(*arrays, **options), None
        except ERRORS as raised:
            value, error = None, raised
    return Outcome(value, error, {warning.category.__name__ for warning in caught})


def assert_same(got, want, tolerance=1e-11, dtypes=True):
    """Equal in structure, type and value. A NumPy scalar may be answered by a Python one."""
    if isinstance(want, np.generic):
        want = want.item()
    assert type(got) is type(want)
    if isinstance(want, dict):
        assert list(got) == list(want)
        got, want = tuple(got.values()), tuple(want.values())
    if isinstance(want, tuple):
        for got_part, want_part in zip(got, want, strict=True):
            assert_same(got_part, want_part, tolerance, dtypes)
    elif want is None or isinstance(want, str):
        assert got == want
    else:
        assert np.shape(got) == np.shape(want)
        assert not dtypes or np.asarray(got).dtype == np.asarray(want).dtype
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def run_python(*arguments, **environment):
    """The output of a fresh interpreter, which can import this package of tests."""
    unwanted = "_NUM_THREADS", "SCIPY_ARRAY_API"
    inherited = {key: value for key, value in os.environ.items() if not key.endswith(unwanted)}
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=Path(__file__).parents[1],
        env=inherited | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
