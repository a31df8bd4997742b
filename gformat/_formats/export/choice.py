"""Which format an export has."""

from __future__ import annotations

from gformat._runtime.arguments import one_of
from gformat._store.columns import StoredColumn
from gformat.errors import UsageError

EXPORT_FORMATS = ("csv", "tsv", "parquet", "mtx", "npz")
_OTHER_EXTENSIONS = {"txt": "tsv", "pq": "parquet", "mm": "mtx"}


def export_format(output: str, given: str | None) -> str:
    if given is not None:
        return one_of("format", given, EXPORT_FORMATS)
    _, _, extension = output.lower().rpartition(".")
    name = _OTHER_EXTENSIONS.get(extension, extension)
    if name not in EXPORT_FORMATS:
        raise UsageError(
            f"cannot tell the format from the name {output}; end it with one of {EXPORT_FORMATS}, or pass --format"
        )
    return name


def can_hold(format: str, column: StoredColumn) -> bool:
    """Parquet holds any column. Text has no spelling for bytes, and NumPy no rows of unequal length."""
    if format == "mtx":  # a matrix has only the weights
        return False
    if format == "parquet" or column.kind in ("fixed", "text"):
        return True
    return format != "npz" and column.kind == "list" and not column.row_shape
