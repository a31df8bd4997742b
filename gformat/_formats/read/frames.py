"""Arrow tables and data frames in memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._formats.read.table import InputTable
from gformat.errors import InputError


def is_table(value: Any) -> bool:
    is_frame = hasattr(value, "columns") and hasattr(value, "shape")
    return is_frame or (hasattr(value, "__arrow_c_stream__") and hasattr(value, "schema"))


def as_frame(value: Any, name: str | None) -> Any:
    """A pandas Series as a table, if its index may hold ids; anything else as it is."""
    is_series = _is_pandas(value) and hasattr(value, "to_frame") and hasattr(value, "index")
    return value.to_frame(name or value.name) if is_series and not _counts_rows(value.index) else value


def open_frame(table: Any, unnamed_index: bool = False) -> InputTable:
    """A pandas index is kept if it has a name, or with `unnamed_index` if it says more than the order of the rows."""
    import pyarrow as pa

    from gformat._formats.read.arrow import arrow_table, table_rows

    try:
        if _is_pandas(table):
            names = [None if name is None or name in table.columns else str(name) for name in table.index.names]
            table = table.rename(columns=str).rename_axis(names)
            keep_index = any(names) or (unnamed_index and len(names) == 1 and not _counts_rows(table.index))
            table = pa.Table.from_pandas(table, preserve_index=keep_index)
        elif hasattr(table, "to_arrow"):
            table = table.to_arrow()
        else:
            table = pa.table(table)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"the data frame has a column that Arrow cannot hold: {error}") from None
    fields = {"local_only": True}
    return arrow_table("the table", table.schema, table_rows(table), format="a table in memory", source_fields=fields)


def _is_pandas(value: Any) -> bool:
    return type(value).__module__.startswith("pandas")


def _counts_rows(index: Any) -> bool:
    """Whether a pandas index says no more than the order of the rows."""
    return list(index.names) == [None] and np.array_equal(index, np.arange(len(index)))
