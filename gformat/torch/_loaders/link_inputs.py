"""The links that a `LinkNeighborLoader` goes through."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._container.dtypes import as_storable
from gformat._rows.rows import edges_at, take
from gformat._runtime.arrays import Array, as_array, as_numbers
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationKey, RelationStore
from gformat._store.store import Store
from gformat.errors import NotFoundError, UsageError
from gformat.sampling._times import as_times
from gformat.torch._loaders.batches import edge_columns
from gformat.torch._loaders.node_inputs import named_column, per_input
from gformat.torch._loaders.seeds import LinkSeeds
from gformat.torch._loaders.stored import Positions, Stored, positions_at, times_at

# The arguments that have an entry for each link, by their fields in `LinkSeeds`.
_OPTIONS = {"labels": "edge_label", "times": "edge_label_time", "hard_negatives": "hard_negatives"}


@dataclass
class PerLink:
    """Each is an array with an entry per link, the name of edge data, or None."""

    labels: Any
    times: Any
    hard_negatives: Any
    input_id: Any


def relation_key(store: Store, name: Any) -> RelationKey:
    """The key for any of the ways to name a relation, PyG's too. A full key need not be one of the graph's."""
    if isinstance(name, list):
        name = tuple(name)
    if isinstance(name, str) and "__" in name and all(key[1] != name for key in store.relations):
        name = tuple(name.split("__"))
    if isinstance(name, tuple) and len(name) == 2:
        name = _relation_between(store, *name)
    if isinstance(name, tuple) and len(name) == 3 and name[0] in store.node_types and name[2] in store.node_types:
        return name
    return store.relation(name).key


def _relation_between(store: Store, src_type: str, dst_type: str) -> RelationKey:
    between = [key for key in store.relations if key[::2] == (src_type, dst_type)]
    if len(between) > 1:
        raise UsageError(f"several relations go from {src_type!r} to {dst_type!r}; choose from {between[:50]}")
    if between:
        return between[0]
    return src_type, "to", dst_type  # PyG's name for a relation that has none


def split_links(store: Store, given: Any) -> tuple[RelationKey, Any]:
    """The relation that `edge_label_index` names, and the rest: links, the name of a mask, or None."""
    if isinstance(given, str):
        names_no_relation = not store.by_type and not _spells(given, store.relation().key)
        if names_no_relation:
            return relation_key(store, None), given
        return relation_key(store, given), None
    if not isinstance(given, (tuple, list)) or not given:
        return relation_key(store, None), given
    if all(isinstance(each, str) for each in given):
        are_node_types = given[0] in store.node_types and given[-1] in store.node_types
        if len(given) != 2 or are_node_types:
            return relation_key(store, given), None
    if len(given) == 2 and _names_relation(given[0]):
        return relation_key(store, given[0]), given[1]
    return relation_key(store, None), given


def _spells(text: str, key: RelationKey) -> bool:
    return text in (key[1], ":".join(key), "__".join(key))


def _names_relation(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return len(value) > 0 and isinstance(value[0], str)
    return value is None or isinstance(value, str)


def links_by_id(relation: RelationStore) -> tuple[Array, Array]:
    """All sources and destinations, in the order of `to_pyg`."""
    layout = relation.primary
    src, dst = layout.coo(0, relation.num_edges)
    if layout.edge_ids is None:
        return src, dst
    order = layout.edge_ids.read(0, relation.num_edges).argsort(kind="stable")
    return src[order], dst[order]


class LinkInputs:
    """Links that are given, or else the file's own: all, or those that a mask marks.

    The file's are read batch by batch, with their edge ids as input ids. Arrays for them are in the order of the ids.
    """

    def __init__(self, store: Store, key: RelationKey, links: Any, per_link: PerLink, stored: Stored) -> None:
        self._store = store
        self._key = key
        self._stored = stored
        self._ends: tuple[Array, Array] | None = None
        self._positions: Positions = range(0)
        self._mask: str | None = None
        self._shifts_labels = False
        given = {field: getattr(per_link, field) for field in _OPTIONS}
        self._names = {field: value for field, value in given.items() if isinstance(value, str)}
        self._arrays = _as_arrays(per_link)
        if links is None or isinstance(links, str):
            self._use_stored(links)
        else:
            self._use_given(links)
        for field, values in self._arrays.items():
            per_input(_OPTIONS.get(field, field), values, self.count)

    def _use_given(self, links: Any) -> None:
        if not isinstance(links, (tuple, list)):
            links = as_array(links)
        if not _is_two_rows(links):
            raise UsageError("edge_label_index must have two rows: the sources and the destinations")
        for field, name in self._names.items():
            raise UsageError(
                f"{_OPTIONS[field]} names {name!r}, but listed links have no stored data; "
                "give an array, or the name of a mask as edge_label_index"
            )
        src = as_numbers(links[0], self._store.node_type(self._key[0]).num_nodes)
        dst = as_numbers(links[1], self._store.node_type(self._key[2]).num_nodes)
        self._ends = src, dst
        self.count = len(src)

    def _use_stored(self, mask: str | None) -> None:
        if self._key not in self._store.relations:
            raise NotFoundError(f"the graph has no relation {self._key}, so its links must be listed")
        relation = self._store.relation(self._key)
        self._stored.require_whole("the file's edges cannot be the links", "list the links")
        self._mask = mask
        if mask is None:
            self._positions = self._stored.every(relation.num_edges)
        else:
            self._positions = self._stored.marked(self._column("edge_label_index", mask), "edge_label_index")
        self.count = len(self._positions)
        for field, name in self._names.items():
            self._column(_OPTIONS[field], name)
        if self._arrays:
            self._order_by_id(relation)

    def _order_by_id(self, relation: RelationStore) -> None:
        ids = relation.primary.edge_ids
        if self._stored.is_shared:
            raise UsageError("ranks share out the file's edges, so name their labels and times, or list the links")
        if ids is None:
            raise UsageError("the file has no edge ids to match labels or times by; give edge_label_index too")
        positions = positions_at(self._positions, np.arange(self.count))
        self._positions = positions[take(ids, positions).argsort(kind="stable")]

    def _column(self, option: str, name: str) -> StoredColumn:
        return named_column(option, name, edge_columns(self._store.relation(self._key).primary))

    def keep_zero_for_negatives(self) -> None:
        """As in PyG, labels that start at 0 move up by one."""
        if "labels" in self._arrays and self.count:
            self._shifts_labels = bool(self._arrays["labels"].min() == 0)
        if "labels" in self._names:
            mask = None
            if self._mask is not None:
                mask = self._column("edge_label_index", self._mask)
            labels = self._column("edge_label", self._names["labels"])
            self._shifts_labels = self._stored.starts_at_zero(labels, mask)

    def first(self, count: int) -> Array:
        """Enough to tell these inputs from another rank's."""
        if self._ends is None:
            return positions_at(self._positions, np.arange(min(count, self.count)))
        return np.concatenate([self._ends[0][:count], self._ends[1][:count]])

    def take(self, places: Array) -> LinkSeeds:
        if self._ends is None:
            starts = self._store.relation(self._key).primary.starts
            src, dst, ids, *values = self._stored.read(starts, positions_at(self._positions, places), self._read)
            per_link = dict(zip(self._names, values), input_id=ids)
        else:
            src = self._ends[0][places]
            dst = self._ends[1][places]
            per_link = {"input_id": places}
        per_link |= {field: array[places] for field, array in self._arrays.items()}
        if self._shifts_labels:
            per_link["labels"] = _moved_up(per_link["labels"])
        return LinkSeeds(self._key, src, dst, **per_link)

    def _read(self, positions: Array) -> list[Array]:
        """The sources, destinations, ids and named data of some stored edges."""
        layout = self._store.relation(self._key).primary
        ids = positions
        if layout.edge_ids is not None:
            ids = take(layout.edge_ids, positions).astype(np.int64)
        values = []
        for field, name in self._names.items():
            read = times_at if field == "times" else take
            values.append(read(self._column(_OPTIONS[field], name), positions))
        return [*edges_at(layout, positions), ids, *values]


def _moved_up(labels: Array) -> Array:
    moved = labels + 1
    if (moved < labels).any():
        raise UsageError(f"0 is kept for the negatives, and {labels.dtype} cannot hold edge_label + 1; widen it")
    return moved


def _is_two_rows(links: Array | Sequence[Any]) -> bool:
    if isinstance(links, np.ndarray):
        return links.ndim == 2 and len(links) == 2
    if len(links) != 2:
        return False
    src, dst = links
    return np.ndim(src) == 1 and np.shape(src) == np.shape(dst)


def _as_arrays(per_link: PerLink) -> dict[str, Array]:
    converters = {
        "labels": lambda labels: as_storable(labels, "edge_label"),
        "times": lambda times: as_times(times, "edge_label_time"),
        "hard_negatives": as_array,
        "input_id": as_array,
    }
    arrays = {}
    for field, convert in converters.items():
        values = getattr(per_link, field)
        if values is not None and not (isinstance(values, str) and field in _OPTIONS):
            arrays[field] = convert(values)
    return arrays
