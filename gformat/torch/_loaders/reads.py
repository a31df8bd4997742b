"""How a loader reads its file: it plans for all of its columns together, and counts what they cost."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from gformat._rows.planning import announce, is_mapped, plan_reads, warm
from gformat._store.columns import StoredColumn
from gformat._store.io_stats import IoCounter
from gformat._store.parts import Parts


class Reads:
    """workers: the processes that will read in place of this one, and so divide the cache."""

    def __init__(self, parts: Parts, columns: list[StoredColumn], workers: int) -> None:
        self.counter = IoCounter()
        self._parts = parts
        self._columns = columns
        self._has_begun = False
        plan_reads(columns, workers)

    @property
    def by_request(self) -> bool:
        """Whether a batch waits for a disk or a server."""
        return not all(is_mapped(column.stored) for column in self._columns)

    def begin(self) -> None:
        """Before each pass. Until the first, other loaders of the graph may still change the plan."""
        if self._columns and not self._has_begun:
            announce(self._parts)
            warm(self._columns)
        self._has_begun = True

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        """Counts what this thread reads meanwhile. Other threads may be reading the graph for other loaders."""
        before = self._parts.io.of_this_thread()
        try:
            yield
        finally:
            self.counter.add(self._parts.io.of_this_thread() - before)
