"""A loader's inputs, nodes or links: which of them a batch takes, and what it then says about them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._arguments import one_of
from gformat._arrays import Array, as_array, as_numbers, as_selection
from gformat._container.dtypes import as_storable
from gformat._graph.graph import Graph
from gformat._graph.nodes import NodeData
from gformat._graph.relations import Relation, RelationKey
from gformat._graph.views import store_of
from gformat._rows.rows import edges_at, take
from gformat.errors import UsageError
from gformat.sampling._batch import Batch
from gformat.sampling._neighbors import NeighborSampler
from gformat.torch._loaders.batches import Fields
from gformat.torch._tensors import as_tensor


def _per_input(name: str, values: Any, count: int) -> Array | None:
    array = None if values is None else as_array(values)
    if array is not None and array.shape[:1] != (count,):
        raise UsageError(f"{name} needs an entry for each of the {count} inputs, but has the shape {array.shape}")
    return array


def _taken(array: Array | None, places: Array) -> Array | None:
    return None if array is None else array[places]


def _tensor(array: Array | None) -> Any:
    return None if array is None else as_tensor(array.astype(np.int64) if array.dtype.kind == "M" else array)


@dataclass
class NodeSeeds:
    """The seeds of one batch. Only this goes to a worker, so that its memory does not grow with the inputs."""

    node_type: str
    nodes: Array
    input_id: Array
    times: Array | None

    def sample(self, sampler: NeighborSampler, rng_seed: int) -> Batch:
        times = None if self.times is None else {self.node_type: self.times}
        return sampler.sample({self.node_type: self.nodes}, rng_seed, times=times)

    def describe(self, batch: Batch) -> Fields:
        about = {"input_id": _tensor(self.input_id), "seed_time": _tensor(self.times), "batch_size": len(self.nodes)}
        return {self.node_type: about}


def _stored_mask(data: NodeData) -> Array:
    """Tables often give a mask as 0 and 1, and a node that they lack gets -1."""
    values = data[:]
    if data.labels is not None or (values.dtype != bool and not np.isin(values, (-1, 0, 1)).all()):
        raise UsageError(f"input_nodes names {data.name!r}, which must be a mask of bool, or of 0 and 1")
    return values == 1


class NodeInputs:
    def __init__(self, graph: Graph, nodes: Any, times: Any, input_id: Any) -> None:
        name = None
        if isinstance(nodes, str):
            name, nodes = (nodes, None) if nodes in graph.node_types else (None, nodes)
        elif isinstance(nodes, (tuple, list)) and len(nodes) == 2 and isinstance(nodes[0], str):
            name, nodes = nodes
        if name is None and len(graph.node_types) > 1:
            raise UsageError(f"input_nodes needs a node type, as in ({graph.node_types[0]!r}, nodes)")
        node_type = graph[name or graph.node_types[0]]
        nodes = node_type.node_data[nodes] if isinstance(nodes, str) else nodes
        if isinstance(nodes, NodeData) and not graph._parts.present.all():
            raise UsageError(f"only some partitions are open, so {nodes.name!r} is not whole; list the input nodes")
        given = None if nodes is None else _stored_mask(nodes) if isinstance(nodes, NodeData) else as_array(nodes)
        if given is not None and given.dtype != bool and given.size == node_type.num_nodes > 16 and given.max() <= 1:
            raise UsageError("input_nodes has a 0 or 1 for each node; make it bool, or it would list nodes 0 and 1")
        self._name = node_type.name
        self._nodes = None if given is None else as_selection(given, node_type.num_nodes).ravel()
        self.count = node_type.num_nodes if self._nodes is None else len(self._nodes)
        self._times = _per_input("input_time", times, self.count)
        self._ids = _per_input("input_id", input_id, self.count)
        if input_id is None and given is not None and given.dtype == bool:
            self._ids = self._nodes

    def take(self, places: Array) -> NodeSeeds:
        nodes, ids = (places if array is None else array[places] for array in (self._nodes, self._ids))
        return NodeSeeds(self._name, nodes, ids, _taken(self._times, places))


def negative_options(neg_sampling: Any, ratio: float | None) -> dict[str, Any]:
    """The arguments of `sample_links` for PyG's `NegativeSampling`, or the mode or dict that stands for one."""
    if neg_sampling is None:
        return {"negatives": ratio or 0, "triplets": False}
    if ratio:
        raise UsageError("give neg_sampling or neg_sampling_ratio, not both")
    given = {"mode": neg_sampling} if isinstance(neg_sampling, str) else neg_sampling
    given = dict(given) if isinstance(given, Mapping) else dict(vars(given))
    mode, amount = given.pop("mode", None), given.pop("amount", 1)
    if extra := [name for name, value in given.items() if value is not None]:
        raise UsageError(f"negatives are drawn uniformly, so neg_sampling cannot have {extra[0]!r}")
    mode = one_of("the mode of neg_sampling", getattr(mode, "value", mode), ("binary", "triplet"))
    return {"negatives": amount, "triplets": mode == "triplet"}


@dataclass
class LinkSeeds:
    """The links of one batch. `options` go to `sample_links`."""

    relation: RelationKey
    src: Array
    dst: Array
    input_id: Array
    labels: Array | None
    times: Array | None
    options: dict[str, Any]

    def sample(self, sampler: NeighborSampler, rng_seed: int) -> Batch:
        return sampler.sample_links(
            self.src, self.dst, rng_seed, relation=self.relation, times=self.times, **self.options
        )

    def describe(self, batch: Batch) -> Fields:
        src, dst, count = batch.link_src, batch.link_dst, len(self.src)
        assert src is not None and dst is not None
        fields: Fields = {key: {} for key in (*self.relation[::2], self.relation)}
        fields[self.relation]["input_id"] = _tensor(self.input_id)
        if self.options["triplets"]:
            negatives = dst[count:].reshape(-1, count).T.copy()
            fields[self.relation[0]].update(src_index=_tensor(src[:count]), seed_time=_tensor(self.times))
            fields[self.relation[2]].update(dst_pos_index=_tensor(dst[:count]), seed_time=_tensor(self.times))
            fields[self.relation[2]].update(dst_neg_index=_tensor(negatives).squeeze(-1))
            return fields
        labels = self.labels
        if len(src) > count and labels is None:
            labels = batch.link_labels
        elif labels is not None:
            labels = np.concatenate([labels, np.zeros((len(src) - count, *labels.shape[1:]), labels.dtype)])
        times = None if self.times is None else np.resize(self.times, len(src))
        fields[self.relation].update(
            edge_label_index=_tensor(np.stack([src, dst])), edge_label=_tensor(labels), edge_label_time=_tensor(times)
        )
        return fields


def links_by_id(relation: Relation) -> tuple[Array, Array, Array | None]:
    """All sources, destinations and ids, in the order of `to_pyg`."""
    (src, dst), column = relation.to_coo(), relation.partitions._edge_ids
    if column is None:
        return src, dst, None
    order = (ids := column.read(0, relation.num_edges)).argsort(kind="stable")
    return src[order], dst[order], ids[order].astype(np.int64)


class LinkInputs:
    """Without given links, those of the file are the inputs, and their edge ids the input ids.

    They are read batch by batch, unless there are labels or times for them, which are in the order of the ids.
    """

    def __init__(
        self, graph: Graph, links: Any, labels: Any, times: Any, input_id: Any, options: dict[str, Any]
    ) -> None:
        key = None
        if isinstance(links, str) or (isinstance(links, (tuple, list)) and links and isinstance(links[-1], str)):
            key, links = links, None
        elif isinstance(links, (tuple, list)) and len(links) == 2 and _names_relation(links[0]):
            key, links = links
        self._relation = relation = graph._named_relation(tuple(key) if isinstance(key, list) else key)
        self._ends, self._options = None, options
        if links is not None:
            if len(links) != 2 or np.ndim(links[0]) != 1 or np.shape(links[0]) != np.shape(links[1]):
                raise UsageError("edge_label_index must have two rows: the sources and the destinations")
            links = links if isinstance(links, (tuple, list)) else as_array(links)
            self._ends = as_numbers(links[0], relation._src.num_nodes), as_numbers(links[1], relation._dst.num_nodes)
        elif not graph._parts.present.all():
            raise UsageError("only some partitions are open, so the file's edges cannot be the links; list the links")
        elif any(each is not None for each in (labels, times, input_id)):
            src, dst, ids = links_by_id(relation)
            if ids is None:
                raise UsageError("the file has no edge ids to match labels or times by; give edge_label_index too")
            self._ends, input_id = (src, dst), ids if input_id is None else input_id
        self.count = relation.num_edges if self._ends is None else len(self._ends[0])
        self._times = _per_input("edge_label_time", times, self.count)
        self._ids = _per_input("input_id", input_id, self.count)
        self._labels = _per_input(
            "edge_label", None if labels is None else as_storable(labels, "edge_label"), self.count
        )
        if self._labels is not None and options["triplets"]:
            raise UsageError("triplets have no labels; use input_id to look up what you need")
        if self._labels is not None and options["negatives"] and self.count and self._labels.min() == 0:
            self._labels = self._labels + 1  # as in PyG, 0 is kept for the negatives

    def take(self, places: Array) -> LinkSeeds:
        layout, ids = self._relation.partitions, places if self._ids is None else self._ids[places]
        if self._ends is None:
            src, dst = edges_at(store_of(layout), places)
            ids = ids if layout._edge_ids is None else take(layout._edge_ids, places).astype(np.int64)
        else:
            src, dst = self._ends[0][places], self._ends[1][places]
        labels, times = _taken(self._labels, places), _taken(self._times, places)
        return LinkSeeds(self._relation.key, src, dst, ids, labels, times, self._options)


def _names_relation(value: Any) -> bool:
    return value is None or isinstance(value, str) or (isinstance(value, (tuple, list)) and str in map(type, value[:1]))
