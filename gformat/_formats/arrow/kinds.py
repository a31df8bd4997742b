"""What Arrow's types hold, beneath their dictionaries, extension types and structs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from gformat._formats.guess.cells import ColumnKind


def plain_type(kind: Any) -> Any:
    """The type inside any extension types and dictionaries."""
    if isinstance(kind, pa.BaseExtensionType):
        return plain_type(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    return kind


def plain(array: Any) -> Any:
    """The values of an array, as its `plain_type`."""
    if isinstance(array, pa.ExtensionArray):
        return plain(array.storage)
    if not pa.types.is_dictionary(array.type):
        return array
    values = plain(array.dictionary)
    # Arrow cannot take from views, which is how polars saves categories.
    if pa.types.is_string_view(values.type):
        values = values.cast(pa.large_string())
    elif pa.types.is_binary_view(values.type):
        values = values.cast(pa.large_binary())
    return values.take(array.indices)


def joined(column: Any) -> Any:
    """One plain array, for an array or a chunked one."""
    chunks = [plain(chunk) for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    if not chunks:
        return pa.nulls(0, plain_type(column.type))
    if len(chunks) == 1:
        return chunks[0]
    return pa.concat_arrays(chunks)


def is_list(kind: Any) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def is_string(kind: Any) -> bool:
    return plain_type(kind) in (pa.string(), pa.large_string(), pa.string_view())


def is_bytes(kind: Any) -> bool:
    kind = plain_type(kind)
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


_KINDS: dict[ColumnKind, tuple[Any, ...]] = {
    "integer": (pa.types.is_integer,),
    "number": (pa.types.is_floating, pa.types.is_decimal),
    "text": (is_string, is_bytes),
    "date": (pa.types.is_timestamp, pa.types.is_date),
    "bool": (pa.types.is_boolean,),
    "list": (is_list,),
    "empty": (pa.types.is_null,),
}


def column_kind(kind: Any) -> ColumnKind:
    kind = plain_type(kind)
    return next((name for name, tests in _KINDS.items() if any(test(kind) for test in tests)), "other")


def time_unit(kind: Any) -> str:
    if column_kind(kind) != "date":
        return ""
    return getattr(plain_type(kind), "unit", "ms")


class Leaf(NamedTuple):
    """A column, or a field of a struct, which counts as a column named like `pos.x`."""

    name: str
    type: Any
    column: str  # the stored column that holds it
    path: tuple[int, ...] = ()  # the fields that lead to it

    def of(self, batch: Any) -> Any:
        array = joined(batch.column(self.column))
        for field in self.path:
            array = plain(array.flatten()[field])  # unlike `field`, this passes the struct's nulls on
        return array


def leaves(schema: Any) -> list[Leaf]:
    return [leaf for field in schema for leaf in _below(Leaf(field.name, field.type, field.name))]


def _below(leaf: Leaf) -> Iterator[Leaf]:
    kind = plain_type(leaf.type)
    if not pa.types.is_struct(kind):
        yield leaf
        return
    for number, field in enumerate(kind):
        yield from _below(Leaf(f"{leaf.name}.{field.name}", field.type, leaf.column, (*leaf.path, number)))
