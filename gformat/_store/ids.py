"""The original ids of one node type, as they are stored."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gformat._container.header import ID_KINDS
from gformat._runtime.arrays import Array, expand_ranges, partition_of, starts_of
from gformat._runtime.messages import invalid_file
from gformat._store.columns import ColumnKey, Owner, StoredColumn, Take, joined_column
from gformat._store.parts import Parts
from gformat._store.retired import retired_nodes
from gformat._store.strings import DECIMAL, MAX_ID_BYTES, Strings
from gformat.errors import Fault, FormatError


class IdStore:
    """Integer ids are one column. Texts and decimals are bytes in `values`, which each partition's `offsets` cut up."""

    def __init__(self, parts: Parts, number: int) -> None:
        node_type = parts.header.tables[number]
        self.parts = parts
        self.number = number
        self.header = node_type.ids
        self.type_name = node_type.name
        self.num_nodes = node_type.num_nodes
        self.bounds: Array = node_type.bounds.view(np.int64)

    def __reduce__(self) -> tuple[Any, ...]:
        return IdStore, (self.parts, self.number)

    @property
    def kind(self) -> str:
        if self.header is None:
            return "kept"
        if self.header.kind >= len(ID_KINDS):
            raise self.parts.containers[0].unknown(f"the id map has the kind {self.header.kind}")
        return ID_KINDS[self.header.kind]

    @cached_property
    def values(self) -> StoredColumn:
        by_node = self._column("values", self.bounds)
        if self.kind == "integer":
            return by_node
        sizes = np.where(by_node.available, by_node.lengths(), 0)
        return self._column("values", starts_of(sizes))

    @cached_property
    def offsets(self) -> StoredColumn:
        counts = np.diff(self.bounds)
        return self._column("offsets", starts_of(np.where(counts > 0, counts + 1, 0)))

    @cached_property
    def order(self) -> StoredColumn | None:
        """The nodes in the order of their ids. None where that is the order of their numbers."""
        if self.header is None or self.header.order is None:
            return None
        return self._column("order", self.bounds)

    @property
    def retired(self) -> Array:
        """The nodes that have no id. `take` gives a filler for them, and `order` lists them last."""
        return retired_nodes(self.parts, self.number)

    def _column(self, name: str, starts: Array) -> StoredColumn:
        listed = [getattr(part.header.tables[self.number].ids, name) for part in self.parts.containers]
        return joined_column(self.parts, ColumnKey(Owner(self.number), "ids", name), listed, starts)

    def take(self, nodes: Array, take: Take = StoredColumn.take) -> Array | Strings:
        """The stored ids of a flat list of checked nodes."""
        if self.kind == "kept":
            return nodes.copy()
        if self.kind == "integer":
            return take(self.values, nodes)
        starts, sizes = self._byte_ranges(nodes, take)
        offsets = starts_of(sizes)
        if len(nodes) > 1 and np.array_equal(starts - starts[0], offsets[:-1]):  # one run, as in a pass over all ids
            texts = Strings(offsets, self.values.read(int(starts[0]), int(starts[0] + offsets[-1])))
        else:
            texts = Strings(offsets, take(self.values, expand_ranges(starts, sizes)))
        if texts.first_invalid() is not None:
            raise self.damaged("I8", "an id is not valid UTF-8")
        return texts

    def _byte_ranges(self, nodes: Array, take: Take) -> tuple[Array, Array]:
        """Where each node's text starts in `values`, and its size."""
        partitions = partition_of(self.bounds, nodes)
        rows = self.offsets.starts[partitions] + nodes - self.bounds[partitions]
        starts = take(self.offsets, rows).astype(np.int64)
        ends = take(self.offsets, rows + 1).astype(np.int64)
        bases = self.values.starts[partitions]
        limits = self.values.starts[partitions + 1] - bases
        if ((starts < 0) | (ends <= starts) | (ends > limits)).any():
            raise self.damaged("I7", "the offsets of the ids do not rise within their values")
        sizes = ends - starts
        if sizes.max(initial=0) > MAX_ID_BYTES:
            raise self.damaged("I8", f"an id is longer than {MAX_ID_BYTES} bytes")
        return bases + starts, sizes

    def comparable(self, nodes: Array, take: Take = StoredColumn.take) -> Any:
        """The ids of some nodes in an array whose order is theirs: Arrow for text, else NumPy."""
        ids = self.take(nodes, take)
        if not isinstance(ids, Strings):
            return ids
        if self.kind == "text":
            return ids.to_arrow()
        if not ids.matching(DECIMAL).all():
            raise self.damaged("I8", "an id is not a decimal")
        return parse_decimals(ids.to_arrow().to_numpy(zero_copy_only=False))

    def damaged(self, rule: str, message: str) -> FormatError:
        return invalid_file(self.parts.name, Fault(rule, f"{message}, in node type {self.type_name!r}"))


def mean_id_bytes(ids: IdStore) -> int:
    if ids.kind in ("kept", "integer"):
        return 8
    return 8 + len(ids.values) // max(ids.num_nodes, 1)


def parse_decimals(texts: Array) -> Array:
    """Python integers for an object array of decimals of any length, which `int` would refuse past 4,300 digits."""
    from decimal import Decimal

    return np.frompyfunc(lambda text: int(Decimal(text)), 1, 1)(texts)


def compare(how: str, left: Any, right: Any) -> Array:
    """A comparison, by the name that NumPy and Arrow share, of two arrays of either."""
    if isinstance(left, np.ndarray):
        return getattr(np, how)(left, right).astype(bool)
    import pyarrow.compute as pc

    return getattr(pc, how)(left, right).to_numpy(zero_copy_only=False)
