"""Original ids, looked up both ways straight from the file."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gformat._arrays import Array, as_array, as_numbers, expand_ranges, groups, partition_of
from gformat._container.header import ID_KINDS
from gformat._graph.columns import StoredColumn
from gformat._messages import invalid_file
from gformat._store.strings import DECIMAL, MAX_ID_BYTES, Strings
from gformat.errors import Fault, FormatError, NotFoundError, UsageError

if TYPE_CHECKING:
    from gformat._graph.nodes import NodeType


def parse_decimals(texts: Array) -> Array:
    """Python integers for an object array of decimals of any length, which `int` would refuse past 4,300 digits."""
    from decimal import Decimal

    return np.frompyfunc(lambda text: int(Decimal(text)), 1, 1)(texts)


class IdMap:
    """Translates between node numbers and the ids of the input. Where the ids were kept, it is the identity."""

    def __init__(self, node_type: NodeType) -> None:
        self._node_type, self._parts = node_type, node_type._parts
        self._header = node_type._header.ids

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._node_type, "ids")

    def __repr__(self) -> str:
        return f"<IdMap of {self._node_type.name!r}: {self.kind}>"

    @property
    def kind(self) -> str:
        """`kept`, `integer`, `text`, or `decimal` for integers beyond 64 bits."""
        if self._header and self._header.kind >= len(ID_KINDS):
            raise self._parts.containers[0].unknown(f"the id map has the kind {self._header.kind}")
        return ID_KINDS[self._header.kind] if self._header else "kept"

    def to_original(self, nodes: Any) -> Any:
        """The id of each node: 64-bit integers, or Python objects for text and for larger integers."""
        numbers = as_numbers(nodes, self._node_type.num_nodes)
        ids = self._comparable(numbers.ravel())
        if self.kind == "text":
            ids = ids.to_numpy(zero_copy_only=False)
        return ids.reshape(numbers.shape)[()]

    def from_original(self, ids: Any, *, missing: int | None = None) -> Any:
        """The node of each id. An unknown id raises NotFoundError, or gives `missing` where that is set."""
        given = np.array(ids, object) if isinstance(ids, (str, int, list, tuple)) else as_array(ids)
        wanted, possible = self._wanted(given.ravel())
        if self.kind == "kept":
            nodes, found = wanted, (wanted >= 0) & (wanted < self._node_type.num_nodes)
        else:
            nodes, found = self._search(wanted)
        found &= possible
        if not found.all():
            if self.kind != "kept" and len(absent := np.flatnonzero(~self._searchable)):
                self._parts.require(int(absent[0]))  # the id may lie there
            if missing is None:
                unknown = given.ravel()[~found]
                raise NotFoundError(
                    f"{self._parts.name}: {len(unknown)} of the ids are not those of a {self._node_type.name!r}, "
                    f"such as {unknown[:3].tolist()}"
                )
            nodes = np.where(found, nodes, missing)
        return nodes.reshape(given.shape)[()]

    def _column(self, name: str) -> StoredColumn:
        number = self._node_type._number
        return StoredColumn(self._parts, lambda h: getattr(h.node_types[number].ids, name), self._node_type.bounds)

    @cached_property
    def _values(self) -> StoredColumn:
        return self._column("values")

    @cached_property
    def _offsets(self) -> StoredColumn:
        return self._column("offsets")

    @cached_property
    def _order(self) -> StoredColumn | None:
        return self._column("order") if self._header and self._header.order else None

    @cached_property
    def _searchable(self) -> Array:
        return self._parts.present | (np.diff(self._node_type.bounds) == 0)

    def _take(self, nodes: Array) -> Array | Strings:
        """The stored ids of some nodes."""
        if self.kind in ("kept", "integer"):
            return nodes.copy() if self.kind == "kept" else self._values.take(nodes)
        bounds = self._node_type.bounds
        found, sizes = [], np.zeros(len(nodes), np.int64)
        for partition, positions in groups(partition_of(bounds, nodes)):
            offsets, values = self._offsets.filled(partition), self._values.filled(partition)
            rows = nodes[positions] - bounds[partition]
            starts, ends = offsets.take(rows), offsets.take(rows + 1)
            if ((starts < 0) | (ends <= starts) | (ends > len(values))).any():
                raise self._damaged("I7", "the offsets of the ids do not rise within their values")
            if (ends - starts).max() > MAX_ID_BYTES:
                raise self._damaged("I8", f"an id is longer than {MAX_ID_BYTES} bytes")
            sizes[positions] = ends - starts
            found.append((positions, values.take(expand_ranges(starts, ends - starts))))
        texts = Strings(np.concatenate([[0], sizes.cumsum()]), np.empty(sizes.sum(), np.uint8))
        for positions, data in found:
            whole = isinstance(positions, slice)
            texts.data[positions if whole else expand_ranges(texts.offsets[positions], sizes[positions])] = data
        if texts.first_invalid() is not None:
            raise self._damaged("I8", "an id is not valid UTF-8")
        return texts

    def _comparable(self, nodes: Array) -> Any:
        """The ids of some nodes in an array whose order is theirs: Arrow for text, else NumPy."""
        ids = self._take(nodes)
        if not isinstance(ids, Strings):
            return ids
        if self.kind == "text":
            return ids.to_arrow()
        if not ids.matching(DECIMAL).all():
            raise self._damaged("I8", "an id is not a decimal")
        return parse_decimals(ids.to_arrow().to_numpy(zero_copy_only=False))

    def _wanted(self, ids: Array) -> tuple[Any, Array]:
        """A caller's ids in the form of `_comparable`, and whether each can be an id of this kind at all."""
        if len(ids) and ids.dtype.kind not in "iuUSOT":
            raise UsageError(f"ids must be integers or text, but have the dtype {ids.dtype}")
        possible = np.ones(len(ids), bool)
        if self.kind == "text":
            return Strings.from_objects(ids).to_arrow(), possible
        if ids.dtype.kind not in "iu":
            integers = np.frompyfunc(_integer, 1, 1)(ids)
            possible = np.not_equal(integers, np.array(None))
            ids = np.where(possible, integers, 0)
        if self.kind == "decimal":
            return ids.astype(object), possible
        limits = np.iinfo(np.int64 if self.kind == "kept" else self._values.dtype)
        if ids.dtype.kind == "i":
            possible &= ids >= min(limits.min, 0)
        else:
            possible &= (ids <= (limits.max if ids.dtype == object else np.uint64(limits.max))) & (ids >= limits.min)
        return np.where(possible, ids, ids.dtype.type(0)).astype(limits.dtype), possible

    def _search(self, wanted: Any) -> tuple[Array, Array]:
        """One binary search for all ids at once, over the partitions at hand."""
        bounds = self._node_type.bounds
        starts = np.concatenate([[0], (np.diff(bounds) * (self._searchable | (self._order is not None))).cumsum()])

        def node_at(ranks: Array) -> Array:
            if self._order is None:
                return ranks if starts[-1] == bounds[-1] else ranks + (bounds - starts)[partition_of(starts, ranks)]
            nodes = self._order.take(ranks)
            if len(nodes) and not 0 <= nodes.min() <= nodes.max() < bounds[-1]:
                raise self._damaged("I9", "the order of the ids lists something that is not a node")
            return nodes

        ranks, size = np.zeros(len(wanted), np.int64), int(starts[-1])
        if not size:
            return ranks, np.zeros(len(wanted), bool)
        while size > 1:
            half = size // 2
            ranks += half * compare("less_equal", self._comparable(node_at(ranks + half)), wanted)
            size -= half
        nodes = node_at(ranks)
        return nodes, compare("equal", self._comparable(nodes), wanted)

    def _damaged(self, rule: str, message: str) -> FormatError:
        return invalid_file(self._parts.name, Fault(rule, f"{message}, in node type {self._node_type.name!r}"))


def compare(how: str, left: Any, right: Any) -> Array:
    """A comparison, by the name that NumPy and Arrow share, of two arrays of either."""
    if isinstance(left, np.ndarray):
        return getattr(np, how)(left, right).astype(bool)
    import pyarrow.compute as pc

    return getattr(pc, how)(left, right).to_numpy(zero_copy_only=False)


def _integer(value: Any) -> int | None:
    if isinstance(value, (int, np.integer)) and not isinstance(value, bool):
        return int(value)
    if not isinstance(value, (str, bytes)):
        raise UsageError(f"ids must be integers or text, but one is {value!r}")
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    return parse_decimals(np.array([text], object))[0] if re.fullmatch(DECIMAL, text) else None
