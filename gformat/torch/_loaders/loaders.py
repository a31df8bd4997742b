"""Loaders that take the place of PyG's."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from torch.utils.data import DataLoader

from gformat._graph.graph import Graph
from gformat._graph.nodes import NodeData
from gformat._graph.views import store_of
from gformat._runtime.arguments import PathLike
from gformat._runtime.arrays import ArrayLike
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.torch._loaders.base import Loader
from gformat.torch._loaders.batches import has_pyg
from gformat.torch._loaders.link_inputs import LinkInputs, PerLink, split_links
from gformat.torch._loaders.node_inputs import NodeInputs, split_input_nodes
from gformat.torch._loaders.options import LoaderOptions, Options, parse_options
from gformat.torch._loaders.plan import Plan, make_sampler, together
from gformat.torch._loaders.seeds import negative_options
from gformat.torch._loaders.sources import source_of
from gformat.torch._loaders.stored import Stored

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.sampler import NegativeSampling, NumNeighbors
    from typing_extensions import Unpack

    from gformat.torch._pyg.sampler import PygSampler

# PyG's models and trainers check for its own classes.
if has_pyg():
    from torch_geometric.loader import LinkNeighborLoader as _LinkBase
    from torch_geometric.loader import NeighborLoader as _NodeBase
else:
    _LinkBase = _NodeBase = DataLoader

RelationName = RelationKey | tuple[str, str] | str
Fanouts = Sequence[int] | Mapping[RelationKey, Sequence[int]] | Mapping[str, Sequence[int]]
Nodes = ArrayLike | NodeData | str | None
Links = ArrayLike | str | None


def _parse(given: Mapping[str, Any]) -> tuple[Options, Plan | None]:
    """The options, and the plan of an earlier loader if this one is made from that one's attributes."""
    plan = given.get("dataset")
    if not isinstance(plan, Plan):
        return parse_options(given), None
    return parse_options({name: value for name, value in given.items() if name != "dataset"}, plan.options), plan


def _as_pyg_sampler(plan: Plan) -> PygSampler:
    from gformat.torch._pyg.sampler import PygSampler

    return PygSampler(plan.step.sampler)


class NeighborLoader(Loader, _NodeBase):
    """Yields the neighbourhoods of batches of nodes, as PyG's loader of this name does.

    Args:
        data: an open graph, a path, or PyG's `Data` or `HeteroData`.
        num_neighbors: the edges to draw per node at each hop, with -1 for all; or such a list for each relation.
        input_nodes: node numbers, a mask, the name of a stored mask, or None for all; with several types,
            (type, nodes).
        input_time: each input's time, or the name of node data. With `time_attr` on nodes, it defaults to theirs.
        input_id: what a batch reports as `input_id`; by default, the places in `input_nodes`.
        transform: applied to each batch.
        options: see docs/training.md.

    Yields:
        A `Data` or `HeteroData`, or without PyG a `TensorBatch`. Its first `batch_size` nodes are the seeds.

    Raises:
        UsageError: an option is bad.
        NotFoundError: the graph lacks a name that is given.
        OutOfRangeError: an input node does not exist.

    >>> from gformat.torch import NeighborLoader
    >>> gformat.write("g.gf", [1, 2, 3], [0, 0, 1], node_data={"x": np.arange(4.0)})
    >>> [batch.n_id.tolist() for batch in NeighborLoader("g.gf", [-1], input_nodes=[0, 1])]
    [[0, 1, 2], [1, 3]]
    """

    def __init__(
        self,
        data: Graph | PathLike | Sequence[PathLike] | Data | HeteroData,
        num_neighbors: Fanouts | NumNeighbors,
        input_nodes: Nodes | tuple[str, Nodes] = None,
        input_time: ArrayLike | str | None = None,
        *,
        input_id: ArrayLike | None = None,
        transform: Callable[[Any], object] | None = None,
        **options: Unpack[LoaderOptions],
    ) -> None:
        parsed, plan = _parse(options)
        if plan is None:
            plan = _plan_nodes(data, num_neighbors, parsed, input_nodes, input_time, input_id)
        self.num_neighbors = num_neighbors
        self.input_nodes = input_nodes
        self.input_time = input_time
        self._start(plan, parsed, transform)

    @property
    def node_sampler(self) -> PygSampler:
        """The sampler, under PyG's interface."""
        return _as_pyg_sampler(self._plan)


def _plan_nodes(data: Any, num_neighbors: Any, options: Options, input_nodes: Any, times: Any, input_id: Any) -> Plan:
    source = source_of(data, options)
    store = store_of(source.graph)
    sampler, ranks = make_sampler(source.graph, source.fanouts(num_neighbors), options)
    with together(ranks):
        node_type, nodes = split_input_nodes(store, input_nodes)
        nodes, times = source.nodes(node_type.name, nodes, times)
        inputs = NodeInputs(node_type, nodes, times, input_id, Stored(store.parts, ranks))
        if times is not None and options.time_attr is None:
            raise UsageError("conflicting 'input_time' and 'time_attr' arguments: 'time_attr' is not set")
        return Plan(source.step(sampler, None), inputs, options, ranks)


class LinkNeighborLoader(Loader, _LinkBase):
    """Yields the neighbourhoods of batches of links and of their negatives, as PyG's loader of this name does.

    Args:
        data, num_neighbors, input_id, transform, options: as in `NeighborLoader`.
        edge_label_index: 2 x links, the name of a stored mask of edges, or None for all edges. With several relations,
            a relation or (relation, links).
        edge_label, edge_label_time: an entry for each link, or the name of edge data.
        neg_sampling: PyG's `NegativeSampling`, or its mode or a dict of its arguments.
        neg_sampling_ratio: short for that many binary negatives per link.
        hard_negatives: for each link, one or more destinations to use as negatives before the random ones; or the name
            of edge data that holds them.
        check_negatives, exclude: as in `NeighborSampler.sample_links`.

    Yields:
        A batch with its links as `edge_label_index`, or for triplets as `src_index`, `dst_pos_index` and
        `dst_neg_index`.

    Raises:
        UsageError: an option is bad.
        NotFoundError: the graph lacks a name that is given.
        OutOfRangeError: an input node does not exist.

    >>> from gformat.torch import LinkNeighborLoader
    >>> gformat.write("g.gf", [1, 2], [0, 0], edge_data={"train": [False, True], "rating": [3, 5]})
    >>> (batch,) = LinkNeighborLoader("g.gf", [-1], "train", edge_label="rating")
    >>> batch.n_id[batch.edge_label_index].tolist(), batch.edge_label.tolist()
    ([[2], [0]], [5])
    """

    def __init__(
        self,
        data: Graph | PathLike | Sequence[PathLike] | Data | HeteroData,
        num_neighbors: Fanouts | NumNeighbors,
        edge_label_index: Links | RelationName | tuple[RelationName | None, Links] = None,
        edge_label: ArrayLike | str | None = None,
        edge_label_time: ArrayLike | str | None = None,
        *,
        neg_sampling: NegativeSampling | Mapping[str, object] | str | None = None,
        neg_sampling_ratio: float | None = None,
        hard_negatives: ArrayLike | str | None = None,
        check_negatives: bool = False,
        exclude: bool | RelationName | Sequence[RelationName] = False,
        input_id: ArrayLike | None = None,
        transform: Callable[[Any], object] | None = None,
        **options: Unpack[LoaderOptions],
    ) -> None:
        parsed, plan = _parse(options)
        if plan is None:
            per_link = PerLink(edge_label, edge_label_time, hard_negatives, input_id)
            negatives = negative_options(neg_sampling, neg_sampling_ratio)
            negatives |= {"check_negatives": check_negatives, "exclude": exclude}
            plan = _plan_links(data, num_neighbors, parsed, edge_label_index, per_link, negatives)
        self.num_neighbors = num_neighbors
        self.edge_label_index = edge_label_index
        self.neg_sampling = neg_sampling
        self._start(plan, parsed, transform)

    @property
    def link_sampler(self) -> PygSampler:
        """The sampler, under PyG's interface."""
        return _as_pyg_sampler(self._plan)


def _plan_links(
    data: Any, num_neighbors: Any, options: Options, edge_label_index: Any, per_link: PerLink, negatives: dict[str, Any]
) -> Plan:
    conflict = "conflicting 'edge_label_time' and 'time_attr' arguments: temporal sampling needs both"
    if per_link.times is None and options.time_attr is not None:
        raise UsageError(f"{conflict}, but 'edge_label_time' is not set")
    if per_link.times is not None and options.time_attr is None:
        raise UsageError(f"{conflict}, but 'time_attr' is not set")
    if per_link.labels is not None and negatives["triplets"]:
        raise UsageError("'edge_label' needs to be undefined for triplets; use input_id to look up what you need")
    if negatives["check_negatives"] and options.process_group is not None:
        raise UsageError("check_negatives needs all partitions in one process")
    source = source_of(data, options)
    store = store_of(source.graph)
    sampler, ranks = make_sampler(source.graph, source.fanouts(num_neighbors), options)
    with together(ranks):
        key, links = split_links(store, edge_label_index)
        links, per_link = source.links(key, links, per_link)
        inputs = LinkInputs(store, key, links, per_link, Stored(store.parts, ranks))
        if negatives["negatives"] or per_link.hard_negatives is not None:
            inputs.keep_zero_for_negatives()
        return Plan(source.step(sampler, source.link_options(key, **negatives)), inputs, options, ranks)
