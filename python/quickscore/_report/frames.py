"""Results as a pandas DataFrame."""

import contextlib
from typing import Any

from .._errors import import_extra


def as_pandas(columns: dict[str, Any]) -> Any:
    pandas = import_extra("pandas", "pandas")

    def series(values: Any) -> Any:
        """The row for all data has no keys, which must not turn whole numbers into floats. Keys
        that no type of pandas holds stay objects."""
        kind = pandas.api.types.infer_dtype(values, skipna=True)
        with contextlib.suppress(OverflowError, TypeError, ValueError):
            if kind in ("integer", "boolean") and isinstance(values, list) and None in values:
                return pandas.Series(pandas.array(values))
            return pandas.Series(values, dtype="datetime64[s]" if kind == "date" else None)
        return pandas.Series(values, dtype=object)

    return pandas.DataFrame({name: series(values) for name, values in columns.items()})
