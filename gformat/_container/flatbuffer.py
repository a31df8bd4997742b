"""Reads a FlatBuffer and checks each offset and length on the way (rules H2 to H4).

Python's FlatBuffers runtime has no verifier, and returns wrong bytes for a bad offset, so it serves for writing only.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from gformat._container.faults import broken
from gformat._runtime.arrays import Array, DType

MAX_TABLES = 1_000_000
_MAX_VTABLE_WORDS = 32  # more than any table of the schema has; later ones are for fields that we do not know
_MAX_KEPT_VTABLES = 1024
_FORMATS = {1: struct.Struct("<B"), 2: struct.Struct("<H"), 4: struct.Struct("<I"), 8: struct.Struct("<Q")}


class Field(NamedTuple):
    """One field of a table in the schema."""

    number: int
    size: int  # of a scalar, or 0 for an offset
    default: int


class _Buffer:
    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        self.size = len(data)
        self.tables_left = MAX_TABLES
        self.bytes_left = 2 * len(data)
        self._vtables: dict[int, tuple[int, ...]] = {}  # by position; thousands of tables may share one

    def require(self, position: int, size: int, alignment: int) -> None:
        if position < 0 or position + size > len(self.data):
            raise broken("H2", f"the header has {len(self.data)} bytes, but refers to {size} at its byte {position}")
        if position % alignment:
            raise broken("H2", f"the value at byte {position} of the header is not aligned to {alignment}")

    def number(self, position: int, size: int) -> int:
        if position % size or not 0 <= position <= self.size - size:  # most calls are spared the one below
            self.require(position, size, size)
        return _FORMATS[size].unpack_from(self.data, position)[0]

    def vtable(self, position: int) -> tuple[int, ...]:
        """The offset of each field within its table, or 0 for one that is absent."""
        if position in self._vtables:
            return self._vtables[position]
        size = self.number(position, 2)
        self.require(position, size, 2)
        if size % 2:
            raise broken("H2", f"the vtable at byte {position} of the header has the odd size {size}")
        words = struct.unpack_from(f"<{min(size // 2, _MAX_VTABLE_WORDS)}H", self.data, position)
        offsets = words[2:]  # the first two are the sizes of the vtable and the table
        padded = offsets + (0,) * (_MAX_VTABLE_WORDS - len(offsets))
        if len(self._vtables) < _MAX_KEPT_VTABLES:
            self._vtables[position] = padded
        return padded

    def follow(self, position: int) -> int:
        distance = self.number(position, 4)
        if not distance:
            raise broken("H2", f"the offset at byte {position} of the header is 0")
        return position + distance

    def items(self, position: int, item_size: int, alignment: int) -> tuple[int, int]:
        """The start and length of the vector at `position`."""
        count = self.number(position, 4)
        if not count:
            alignment = 1  # writers do not pad before items that are not there
        self.require(position + 4, count * item_size, alignment)
        self.bytes_left -= count * item_size
        if self.bytes_left < 0:
            raise broken("H3", "the header's vectors and strings add up to more than twice its size")
        return position + 4, count

    def string(self, position: int) -> str:
        start, count = self.items(position, 1, 1)
        if self.number(start + count, 1):
            raise broken("H2", f"the string at byte {position} of the header does not end with a zero byte")
        try:
            return str(self.data[start : start + count], "utf-8")
        except UnicodeDecodeError:
            raise broken("H4", f"the string at byte {position} of the header is not valid UTF-8") from None


class Table:
    """One table of a buffer."""

    def __init__(self, buffer: _Buffer, position: int) -> None:
        buffer.tables_left -= 1
        if buffer.tables_left < 0:
            raise broken("H3", f"the header has more than {MAX_TABLES} tables")
        distance = buffer.number(position, 4)
        if distance >= 1 << 31:  # it is signed, since a vtable may lie on either side of its table
            distance -= 1 << 32
        self._buffer = buffer
        self._position = position
        self._offsets = buffer.vtable(position - distance)

    @staticmethod
    def root(data: bytes | memoryview, identifier: bytes) -> Table:
        if data[4:8] != identifier:
            raise broken("H2", f"the header's identifier is {bytes(data[4:8])!r}, not {identifier!r}")
        buffer = _Buffer(data)
        return Table(buffer, buffer.follow(0))

    def _target(self, field: Field, required: bool) -> int:
        """Where the offset in a field leads, or 0 if it is absent."""
        offset = self._offsets[field.number]
        if offset:
            return self._buffer.follow(self._position + offset)
        if required:
            message = f"the table at byte {self._position} of the header lacks its required field {field.number}"
            raise broken("H2", message)
        return 0

    def _targets(self, field: Field, required: bool) -> list[int]:
        target = self._target(field, required)
        if not target:
            return []
        start, count = self._buffer.items(target, 4, 4)
        return [self._buffer.follow(start + 4 * i) for i in range(count)]

    def number(self, field: Field) -> int:
        offset = self._offsets[field.number]
        if not offset:
            return field.default
        return self._buffer.number(self._position + offset, field.size)

    def string(self, field: Field, required: bool = False) -> str:
        target = self._target(field, required)
        if not target:
            return ""
        return self._buffer.string(target)

    def strings(self, field: Field) -> list[str]:
        return [self._buffer.string(target) for target in self._targets(field, False)]

    def vector(self, field: Field, dtype: DType, required: bool = True) -> Array:
        target = self._target(field, required)
        if not target:
            return np.frombuffer(self._buffer.data, dtype, 0)
        start, count = self._buffer.items(target, dtype.itemsize, dtype.alignment)
        return np.frombuffer(self._buffer.data, dtype, count, start)

    def table(self, field: Field) -> Table:
        return Table(self._buffer, self._target(field, True))

    def optional_table(self, field: Field) -> Table | None:
        if not self._offsets[field.number]:
            return None
        return self.table(field)

    def tables(self, field: Field, required: bool = False) -> list[Table]:
        return [Table(self._buffer, target) for target in self._targets(field, required)]
