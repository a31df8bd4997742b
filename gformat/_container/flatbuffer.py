"""The types of a FlatBuffer's fields. Each reads itself, and checks every offset and length (rules H2 to H4).

Python's FlatBuffers runtime has no verifier, and returns wrong bytes for a bad offset, so it serves for writing only.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from gformat._container.faults import BrokenRuleError, broken
from gformat._runtime.arrays import Array

MAX_TABLES = 1_000_000
_MAX_KEPT_VTABLES = 1024
_U16 = struct.Struct("<H")
_U32 = struct.Struct("<I")
_I32 = struct.Struct("<i")

Fields = dict[str, Any]  # the values of a table, by name: all its scalars, and the other fields that it stores
_StoredField = tuple[str, int, Callable[["_Buffer", int], Any]]  # its name, its offset in the table, and its reader


class _Buffer:
    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        self.size = len(data)
        self.tables_left = MAX_TABLES
        self.bytes_left = 2 * len(data)
        self.vtables: dict[tuple[Table, int], list[_StoredField]] = {}  # thousands of tables may share one

    def misplaced(self, position: int, size: int, alignment: int) -> BrokenRuleError:
        if position < 0 or position + size > self.size:
            return broken("H2", f"the header has {self.size} bytes, but refers to {size} at its byte {position}")
        return broken("H2", f"the value at byte {position} of the header is not aligned to {alignment}")

    def follow(self, position: int) -> int:
        """Where the offset at a position leads: to a table, or to the length of a vector. Either is a whole word."""
        if position % 4 or position > self.size - 4:
            raise self.misplaced(position, 4, 4)
        target = position + _U32.unpack_from(self.data, position)[0]
        if target == position:
            raise broken("H2", f"the offset at byte {position} of the header is 0")
        if target % 4 or target > self.size - 4:
            raise self.misplaced(target, 4, 4)
        return target

    def items(self, position: int, item_size: int, alignment: int) -> tuple[int, int]:
        """The start and length of the vector that the offset at `position` leads to."""
        start = self.follow(position) + 4
        (count,) = _U32.unpack_from(self.data, start - 4)
        size = count * item_size
        if start + size > self.size or (count and start % alignment):  # writers do not pad before an empty vector
            raise self.misplaced(start, size, alignment)
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise broken("H3", "the header's vectors and strings add up to more than twice its size")
        return start, count

    def field_offsets(self, vtable: int, num_fields: int) -> tuple[int, ...]:
        """Where a table has its first fields, with 0 for one that is absent. Those past the vtable's end are too."""
        if vtable % 2 or not 0 <= vtable <= self.size - 2:
            raise self.misplaced(vtable, 2, 2)
        (size,) = _U16.unpack_from(self.data, vtable)
        if vtable + size > self.size:
            raise self.misplaced(vtable, size, 2)
        if size % 2:
            raise broken("H2", f"the vtable at byte {vtable} of the header has the odd size {size}")
        words = struct.unpack_from(f"<{min(size // 2, 2 + num_fields)}H", self.data, vtable)
        return words[2:]  # the first two are the sizes of the vtable and the table


class Scalar:
    """A number, with its code in `struct`."""

    def __init__(self, code: str, default: int = 0) -> None:
        self.form = struct.Struct(f"<{code}")
        self.default = default

    def read(self, buffer: _Buffer, position: int) -> int:
        size = self.form.size
        if position % size or position > buffer.size - size:
            raise buffer.misplaced(position, size, size)
        return self.form.unpack_from(buffer.data, position)[0]


class String:
    def read(self, buffer: _Buffer, position: int) -> str:
        start, count = buffer.items(position, 1, 1)
        if start + count == buffer.size or buffer.data[start + count]:
            raise broken("H2", f"the string at byte {start - 4} of the header does not end with a zero byte")
        try:
            return str(buffer.data[start : start + count], "utf-8")
        except UnicodeDecodeError:
            raise broken("H4", f"the string at byte {start - 4} of the header is not valid UTF-8") from None


class Vector:
    """Numbers or structs, which are read as a view of the buffer."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)

    def read(self, buffer: _Buffer, position: int) -> Array:
        start, count = buffer.items(position, self.dtype.itemsize, self.dtype.alignment)
        return np.frombuffer(buffer.data, self.dtype, count, start)


class ListOf:
    """A vector of strings or tables."""

    def __init__(self, item: String | Table) -> None:
        self.item = item

    def read(self, buffer: _Buffer, position: int) -> list[Any]:
        start, count = buffer.items(position, 4, 4)
        return [self.item.read(buffer, start + 4 * i) for i in range(count)]


class Table:
    """Its fields are given in the order of their numbers. None stands for one that is deprecated."""

    def __init__(self, required: tuple[str, ...] = (), **fields: FieldType | None) -> None:
        self.required = required
        self.fields = fields
        self._defaults = {name: kind.default for name, kind in fields.items() if isinstance(kind, Scalar)}

    def read_root(self, data: bytes | memoryview, identifier: bytes) -> Fields:
        if data[4:8] != identifier:
            raise broken("H2", f"the header's identifier is {bytes(data[4:8])!r}, not {identifier!r}")
        return self.read(_Buffer(data), 0)

    def read(self, buffer: _Buffer, position: int) -> Fields:
        start = buffer.follow(position)
        buffer.tables_left -= 1
        if buffer.tables_left < 0:
            raise broken("H3", f"the header has more than {MAX_TABLES} tables")
        vtable = start - _I32.unpack_from(buffer.data, start)[0]
        values = self._defaults.copy()
        for name, offset, read in buffer.vtables.get((self, vtable)) or self._stored_fields(buffer, vtable, start):
            values[name] = read(buffer, start + offset)
        return values

    def _stored_fields(self, buffer: _Buffer, vtable: int, start: int) -> list[_StoredField]:
        offsets = dict(zip(self.fields, buffer.field_offsets(vtable, len(self.fields))))
        for name in self.required:
            if not offsets.get(name):
                raise broken("H2", f"the table at byte {start} of the header lacks its required field `{name}`")
        stored: list[_StoredField] = [
            (name, offsets[name], kind.read) for name, kind in self.fields.items() if kind and offsets.get(name)
        ]
        if len(buffer.vtables) < _MAX_KEPT_VTABLES:
            buffer.vtables[self, vtable] = stored
        return stored


FieldType = Scalar | String | Vector | ListOf | Table
