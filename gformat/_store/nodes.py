"""The nodes of one type in an open graph."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.columns import Owner, StoredColumn
from gformat._store.data_columns import data_columns
from gformat._store.ids import IdStore
from gformat._store.parts import Parts
from gformat._store.retired import retired_nodes


class NodeTypeStore:
    """Partition p owns the nodes from `bounds[p]` up to `bounds[p + 1]`."""

    def __init__(self, parts: Parts, number: int) -> None:
        self.parts = parts
        self.number = number
        self.header = parts.header.tables[number]
        self.name = self.header.name
        self.num_nodes = self.header.num_nodes
        self.bounds: Array = self.header.bounds.view(np.int64)

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeTypeStore, (self.parts, self.number)

    @cached_property
    def data(self) -> dict[str, StoredColumn]:
        listed = [container.header.tables[self.number].data for container in self.parts.containers]
        return data_columns(self.parts, Owner(self.number), listed, self.bounds)

    @property
    def retired(self) -> Array:
        """The numbers of the deleted nodes, in ascending order."""
        return retired_nodes(self.parts, self.number)

    @cached_property
    def ids(self) -> IdStore:
        return IdStore(self.parts, self.number)
