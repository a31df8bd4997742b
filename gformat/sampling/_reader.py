"""How samplers and loaders reach the rows of a graph."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import numpy as np

from gformat._rows.rows import take
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat.sampling._hops import Hop, Request
from gformat.sampling._routes import Route
from gformat.sampling._stored_rows import draw_from_file

_Made = TypeVar("_Made")

Allocate = Callable[..., Array]  # like `np.empty`


class Reader:
    """Reads this process's file. `Owners` overrides it for ranks that each hold a part, and must call it in step."""

    is_collective = False  # whether each call has to be made, even for no rows, since other ranks take part

    def together(self) -> AbstractContextManager[None]:
        """Around work that fails on all ranks or on none."""
        return nullcontext()

    def require_alike(self, outline: object, otherwise: str) -> None:
        """Raises unless all ranks' outlines are equal. `otherwise` says what a rank that differs has."""

    def draw(self, route: Route, request: Request) -> Hop:
        return draw_from_file(route, request)

    def ask(self, starts: Array, rows: Array, read: Callable[[Array], list[Array]]) -> list[Array]:
        """`read(rows)`, wherever those rows lie. `starts` tells where each partition's rows begin."""
        return read(rows)

    def take(self, columns: Sequence[StoredColumn], rows: Array, allocate: Allocate = np.empty) -> list[Array]:
        """Some rows of each of some columns of one node type or layout."""
        return [take(column, rows, allocate) for column in columns]

    def whole(self, column: StoredColumn, purpose: Hashable, make: Callable[[Array], _Made]) -> _Made:
        """What `make` gives for a copy of all rows. It is made once for each purpose."""
        return column.parts.kept((column.key, purpose), lambda: make(column.read(0, len(column))))

    def own_partitions(self, count: int) -> Sequence[int]:
        """Of so many partitions, those that this rank goes through, so that the ranks together see each once."""
        return range(count)

    def from_all_ranks(self, values: Array) -> list[Array]:
        return [values]

    def share_of(self, count: int) -> range:
        """This rank's share of so many inputs."""
        return range(count)

    def share_out(self, rows: Array) -> Array:
        """This rank's share of the inputs that all ranks have found in their own partitions."""
        return rows
