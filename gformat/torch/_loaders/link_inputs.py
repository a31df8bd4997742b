"""The links that a `LinkNeighborLoader` goes through."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from gformat._container.dtypes import as_storable
from gformat._rows.rows import edges_at, take
from gformat._runtime.arguments import one_of
from gformat._runtime.arrays import Array, as_array, as_numbers, groups, partition_of, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationKey, RelationStore
from gformat._store.store import Store
from gformat.errors import NotFoundError, UsageError
from gformat.sampling._links import LinkSeeds
from gformat.sampling._merged import are_alike
from gformat.sampling._options import LinkOptions
from gformat.sampling._plan import HopPlan
from gformat.sampling._times import as_times, join_times
from gformat.torch._loaders.selection import dense_columns, edge_columns
from gformat.torch._loaders.source import PerLink
from gformat.torch._loaders.stored import (
    lowest_known,
    lowest_label,
    marked_rows,
    named_column,
    per_input,
    require_whole,
    times_at,
)

# The arguments that have an entry for each link, by their fields in `LinkSeeds`.
_OPTIONS = {"labels": "edge_label", "times": "edge_label_time", "hard_negatives": "hard_negatives"}
_NEGATIVE_FIELDS = ("mode", "amount", "src_weight", "dst_weight")
_MOST_HELD = 1 << 18  # edges of a relation whose links are read once, when those of all relations are mixed


def negative_options(neg_sampling: Any, ratio: float | None) -> LinkOptions:
    """From PyG's `NegativeSampling`, or the mode, tuple or dict that stands for one."""
    if isinstance(ratio, str):
        raise UsageError(f"neg_sampling_ratio must be a number, but is {ratio!r}")
    if ratio or neg_sampling is None:  # as in PyG, a ratio wins
        return LinkOptions(negatives=ratio or 0)
    if isinstance(neg_sampling, str):
        neg_sampling = [neg_sampling]
    if isinstance(neg_sampling, (tuple, list)):
        given = dict(zip(_NEGATIVE_FIELDS, neg_sampling))
    elif isinstance(neg_sampling, Mapping):
        given = dict(neg_sampling)
    elif hasattr(neg_sampling, "mode"):
        given = dict(vars(neg_sampling))
    else:
        raise UsageError(f"neg_sampling must be a mode, a dict or PyG's NegativeSampling, but is {neg_sampling!r}")
    for name, value in given.items():
        if name not in _NEGATIVE_FIELDS and value is not None:
            raise UsageError(f"neg_sampling has no {name!r}; it has {', '.join(_NEGATIVE_FIELDS)}")
    mode = getattr(given.get("mode"), "value", given.get("mode"))
    return LinkOptions(
        negatives=given.get("amount", 1),
        triplets=one_of("the mode of neg_sampling", mode, ("binary", "triplet")) == "triplet",
        src_weights=given.get("src_weight"),
        dst_weights=given.get("dst_weight"),
    )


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


class Links(NamedTuple):
    """The links of one relation, as a loader's arguments give them."""

    key: RelationKey
    chosen: Any  # 2 x links, the name of a mask, or None for all edges
    per_link: PerLink

    @property
    def are_stored(self) -> bool:
        return self.chosen is None or isinstance(self.chosen, str)


def links_of(store: Store, given: Any, per_link: PerLink, merged: bool) -> list[Links]:
    """What `edge_label_index` names. Merged batches have the links of all relations, unless it names one."""
    is_mask = isinstance(given, str) and not any(_spells(given, key) for key in store.relations)
    if not (merged and len(store.relations) > 1 and (given is None or is_mask)):
        return [Links(*_split_links(store, given), per_link)]
    if not all(isinstance(each, str | None) for each in per_link):
        raise UsageError("the links of several relations have no one order, so name their labels and times")
    keys = [key for key, relation in store.relations.items() if given is None or given in relation.primary.data]
    if not keys:
        raise NotFoundError(f"edge_label_index names {given!r}, which is no relation and no relation's edge data")
    return [Links(key, given, per_link) for key in keys]


def _split_links(store: Store, given: Any) -> tuple[RelationKey, Any]:
    """The relation that `edge_label_index` names, and the rest: links, the name of a mask, or None."""
    if isinstance(given, str):
        names_no_relation = len(store.relations) == 1 and not _spells(given, store.relation().key)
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


class LinkInputs:
    """Links that are given, or else the file's own: all, or those that a mask marks.

    The file's are read batch by batch, with their edge ids as input ids. Arrays for them are in the order of the ids.
    With times on nodes alone, a link is as old as the later of its endpoints.
    """

    def __init__(self, plan: HopPlan, links: Links) -> None:
        self._store = plan.store
        self._key = links.key
        self._reader = plan.reader
        self._node_times = plan.node_times
        per_link = links.per_link
        self._all_labels = per_link.all_labels
        self._listed: tuple[Array, Array] | None = None
        self._positions: range | Array = range(0)  # of the stored links
        self.shifts_labels = False  # to keep 0 for the negatives
        given = {field: getattr(per_link, field) for field in _OPTIONS}
        self._names = {field: value for field, value in given.items() if isinstance(value, str)}
        self._arrays = _as_arrays(per_link)
        if links.are_stored:
            self._use_stored(links.chosen)
        else:
            self._use_given(links.chosen)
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
        self._listed = src, dst
        self.count = len(src)

    def _use_stored(self, mask: str | None) -> None:
        if self._key not in self._store.relations:
            raise NotFoundError(f"the graph has no relation {self._key}, so its links must be listed")
        relation = self._store.relation(self._key)
        require_whole(self._reader, self._store.parts, "the file's edges cannot be the links", "list the links")
        if mask is None:
            self._positions = self._reader.share_of(relation.num_edges)
        else:
            self._positions = marked_rows(self._reader, self._column("edge_label_index", mask), "edge_label_index")
        self.count = len(self._positions)
        for field, name in self._names.items():
            self._column(_OPTIONS[field], name)
        if self._arrays:
            self._order_by_id(relation)

    def _order_by_id(self, relation: RelationStore) -> None:
        ids = relation.primary.edge_ids
        if self._reader.is_collective:
            raise UsageError("ranks share out the file's edges, so name their labels and times, or list the links")
        if ids is None:
            raise UsageError("the file has no edge ids to match labels or times by; give edge_label_index too")
        positions = self._positions_at(np.arange(self.count))
        self._positions = positions[take(ids, positions).argsort(kind="stable")]

    def _positions_at(self, indices: Array) -> Array:
        if isinstance(self._positions, range):
            return indices + self._positions.start
        return self._positions[indices]

    def _column(self, option: str, name: str) -> StoredColumn:
        return named_column(option, name, dense_columns(edge_columns(self._store.relation(self._key).primary)))

    def lowest_label(self) -> float:
        """Labels that are named count as a whole, whichever of them a mask marks."""
        if "labels" in self._names:
            return lowest_label(self._reader, self._column("edge_label", self._names["labels"]))
        if self._all_labels is not None:
            return lowest_known(self._all_labels)
        if "labels" in self._arrays and self.count:
            return float(self._arrays["labels"].min())
        return np.inf

    def first(self, count: int) -> Array:
        """Enough to tell these inputs from another rank's."""
        if self._listed is None:
            return self._positions_at(np.arange(min(count, self.count)))
        return np.concatenate([self._listed[0][:count], self._listed[1][:count]])

    def take(self, indices: Array) -> LinkSeeds:
        if self._listed is None:
            starts = self._store.relation(self._key).primary.starts
            src, dst, ids, *values = self._reader.ask(starts, self._positions_at(indices), self._read)
            per_link = dict(zip(self._names, values), input_id=ids)
        else:
            # They may be the user's own arrays, changed since they were checked, and kernels trust them.
            src = as_numbers(self._listed[0][indices], self._store.node_types[self._key[0]].num_nodes)
            dst = as_numbers(self._listed[1][indices], self._store.node_types[self._key[2]].num_nodes)
            per_link = {"input_id": indices}
        per_link |= {field: array[indices] for field, array in self._arrays.items()}
        if self.shifts_labels:
            per_link["labels"] = _moved_up(per_link["labels"])
        if "times" in self._names:
            per_link["times"] = as_times(per_link["times"], "the stored times of the links")
        elif "times" not in per_link and self._node_times:
            endpoints = zip(self._key[::2], (src, dst))
            times = [self._node_times[name].of(nodes) for name, nodes in endpoints if name in self._node_times]
            per_link["times"] = join_times(times).reshape(len(times), len(src)).max(axis=0)
        return LinkSeeds(src, dst, **per_link)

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


class MixedLinks:
    """The stored links of several relations, one after another. A batch would otherwise read from hundreds, so those of
    each run of small relations are read once, and held.
    """

    def __init__(self, inputs: list[LinkInputs], sizes: list[int]) -> None:
        self._pieces: list[LinkSeeds | tuple[int, LinkInputs]] = []
        counts = []
        for is_small, run in groupby(enumerate(inputs), lambda each: sizes[each[0]] <= _MOST_HELD):
            if is_small:
                held = _joined([_of_relation(number, each, np.arange(each.count)) for number, each in run])
                self._pieces.append(held)
                counts.append(len(held.src))
                continue
            for number, each in run:
                self._pieces.append((number, each))
                counts.append(each.count)
        self._inputs = inputs
        self._starts = starts_of(np.array(counts))
        self.count = int(self._starts[-1])

    def first(self, count: int) -> Array:
        """Enough to tell these inputs from another rank's."""
        return np.concatenate([each.first(count) for each in self._inputs])[:count]

    def take(self, indices: Array) -> LinkSeeds:
        shares = dict(groups(partition_of(self._starts, indices)))
        taken = []
        order = []
        for index, piece in enumerate(self._pieces):  # even those without a share, since other ranks may have one
            own = shares.get(index, slice(0))
            order.append(np.arange(len(indices))[own])
            rows = indices[own] - self._starts[index]
            taken.append(_rows(piece, rows) if isinstance(piece, LinkSeeds) else _of_relation(*piece, rows))
        return _rows(_joined(taken), np.concatenate(order).argsort())


def _of_relation(number: int, inputs: LinkInputs, indices: Array) -> LinkSeeds:
    return inputs.take(indices)._replace(relations=np.full(len(indices), number))


def _rows(links: LinkSeeds, indices: Array) -> LinkSeeds:
    return LinkSeeds._make(None if values is None else values[indices] for values in links)


def _joined(pieces: list[LinkSeeds]) -> LinkSeeds:
    return LinkSeeds._make(None if values[0] is None else np.concatenate(values) for values in zip(*pieces))


def link_inputs(plan: HopPlan, links: list[Links], keeps_zero: bool) -> LinkInputs | MixedLinks:
    """keeps_zero: negatives have the label 0, so as in PyG, labels that start at 0 move up by one."""
    inputs = [LinkInputs(plan, each) for each in links]
    if keeps_zero and min(each.lowest_label() for each in inputs) == 0:
        for each in inputs:
            each.shifts_labels = True
    if len(inputs) == 1:
        return inputs[0]
    relations = [plan.store.relations[each.key] for each in links]
    labels = links[0].per_link.labels
    if labels is not None and not are_alike([edge_columns(relation.primary)[labels] for relation in relations]):
        raise UsageError(f"edge_label names {labels!r}, whose dtype, shape or categories differ between the relations")
    return MixedLinks(inputs, [relation.num_edges for relation in relations])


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
