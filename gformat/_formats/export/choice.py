"""Which format an export has."""

from __future__ import annotations

from gformat._runtime.arguments import one_of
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
