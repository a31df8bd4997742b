"""Moves mapped columns into huge pages, once so much is read from them that the move pays.

A random read of a large map misses the processor's cache of page addresses, which takes as long as the read itself.
"""

from __future__ import annotations

import threading

from gformat._container.stored_array import StoredArray
from gformat._rows.planning import is_mapped
from gformat._store.columns import StoredColumn

_LEAST_BYTES = 32 << 20  # the processor remembers most addresses of a smaller map
_BYTES_PER_READ = 64  # the move starts after one read for so many bytes of the columns


class HugePages:
    """Threads may share it: a count that is lost, or a second move, does no harm."""

    def __init__(self, columns: list[StoredColumn]) -> None:
        self._columns = columns
        self._size = sum(len(column) * column.row_bytes for column in columns)
        self._waiting = self._size >= _LEAST_BYTES
        self._reads = 0

    def count_reads(self, count: int) -> None:
        self._reads += count
        if self._waiting and self._reads * _BYTES_PER_READ >= self._size:
            self._waiting = False
            arrays = [array for column in filter(is_mapped, self._columns) for array in column.arrays().values()]
            threading.Thread(target=_move, args=(arrays,), name="gformat-huge-pages", daemon=True).start()


def _move(arrays: list[StoredArray]) -> None:
    for array in arrays:
        array.use_huge_pages()
