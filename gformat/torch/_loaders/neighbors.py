"""The loaders that replace PyG's `NeighborLoader` and `LinkNeighborLoader`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from torch.utils.data import DataLoader

from gformat._graph.graph import Graph
from gformat._graph.nodes import NodeData
from gformat._runtime.arguments import PathLike
from gformat._runtime.arrays import ArrayLike
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.errors import NotFoundError, UsageError
from gformat.sampling._bidirectional import Bidirectional
from gformat.sampling._links import LinkSampler
from gformat.sampling._merged import merge
from gformat.sampling._neighbors import sampler_of
from gformat.sampling._nodes import Change, HopSampler, NodeSampler
from gformat.sampling._options import Fanouts, SamplerOptions, SharedOptions, values_for
from gformat.sampling._plan import HopPlan
from gformat.torch._keywords import LoaderKeywords
from gformat.torch._loaders.containers import has_pyg
from gformat.torch._loaders.link_inputs import Links, link_inputs, links_of, negative_options, relation_key
from gformat.torch._loaders.loader import Loader
from gformat.torch._loaders.node_inputs import NodeInputs, split_input_nodes
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.plan import Inputs, Plan
from gformat.torch._loaders.safety import safe_for_links, safe_for_nodes
from gformat.torch._loaders.selection import WEIGHTS
from gformat.torch._loaders.source import PerLink, Source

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
Nodes = ArrayLike | NodeData | str | None
GivenLinks = ArrayLike | str | None


class NeighborLoader(Loader, _NodeBase):
    """Yields the neighbourhoods of batches of nodes, as PyG's loader of this name does.

    Args:
        data: an open graph, a path, or PyG's `Data` or `HeteroData`.
        num_neighbors: the edges to draw per node at each hop, with -1 for all; or such a list for each relation.
        input_nodes: node numbers, a mask, the name of a stored mask, or None for all; with several types,
            (type, nodes).
        input_time: each input's time, or the name of node data. With `time_attr` on nodes, it defaults to theirs.
        input_id: what a batch reports as `input_id`; by default, the indices in `input_nodes`.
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
        **options: Unpack[LoaderKeywords],
    ) -> None:
        def setup(source: Source, options: Options) -> tuple[NodeInputs, NodeSampler]:
            node_type, nodes = split_input_nodes(source.store, input_nodes)
            if source.is_file:
                options = safe_for_nodes(source.store, options, node_type.name, input_time is not None)
            plan = hop_plan(source, num_neighbors, options)
            nodes, times = source.input_nodes(node_type.name, nodes, input_time)
            inputs = NodeInputs(node_type, nodes, times, input_id, source.reader)
            if times is not None and not options.time_attr:
                raise UsageError("conflicting 'input_time' and 'time_attr' arguments: 'time_attr' is not set")
            return inputs, NodeSampler(plan, node_type.name, _changes(source, plan, node_type.name, options))

        self.num_neighbors = num_neighbors
        self.input_nodes = input_nodes
        self.input_time = input_time
        self._start(data, setup, transform, options)

    @property
    def node_sampler(self) -> PygSampler:
        """The sampler, under PyG's interface."""
        return _as_pyg_sampler(self._plan)


class LinkNeighborLoader(Loader, _LinkBase):
    """Yields the neighbourhoods of batches of links and of their negatives, as PyG's loader of this name does.

    Where the links are a file's own, it is safe unless told otherwise: batches have no held-out edge, none of their own
    links, and with times nothing that is not earlier than a link. A `Data` and listed links keep PyG's meaning.

    Args:
        data, num_neighbors, input_id, transform, options: as in `NeighborLoader`.
        edge_label_index: 2 x links, the name of a stored mask of edges, or None for all edges, which in a file with
            `train_mask` are those that it marks. With several relations, a relation or (relation, links); or with
            `merge_relations`, a mask or None for the links of all.
        edge_label, edge_label_time: an entry for each link, or the name of edge data.
        neg_sampling: PyG's `NegativeSampling`, or its mode or a dict of its arguments.
        neg_sampling_ratio: short for that many binary negatives per link.
        hard_negatives: for each link, one or more destinations to use as negatives before the random ones; or the name
            of edge data that holds them.
        check_negatives, exclude: as in `NeighborSampler.sample_links`. `exclude` defaults to True for a file's own
            links, unless their own times hide them.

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
        edge_label_index: GivenLinks | RelationName | tuple[RelationName | None, GivenLinks] = None,
        edge_label: ArrayLike | str | None = None,
        edge_label_time: ArrayLike | str | None = None,
        *,
        neg_sampling: NegativeSampling | Mapping[str, object] | str | None = None,
        neg_sampling_ratio: float | None = None,
        hard_negatives: ArrayLike | str | None = None,
        check_negatives: bool = False,
        exclude: bool | RelationName | Sequence[RelationName] | None = None,
        input_id: ArrayLike | None = None,
        transform: Callable[[Any], object] | None = None,
        **options: Unpack[LoaderKeywords],
    ) -> None:
        per_link = PerLink(edge_label, edge_label_time, hard_negatives, input_id)
        of_links = negative_options(neg_sampling, neg_sampling_ratio)

        def setup(source: Source, options: Options) -> tuple[Inputs, LinkSampler]:
            store = source.store
            links = links_of(store, edge_label_index, per_link, options.merge_relations)
            excluded: Any = exclude
            if source.is_file:
                options, links, excluded = safe_for_links(store, options, links, excluded)
            _check_times(links[0], source, options)
            plan = hop_plan(source, num_neighbors, options)
            links = [Links(key, *source.input_links(key, *given)) for key, *given in links]
            has_negatives = bool(of_links.negatives) or hard_negatives is not None
            inputs = link_inputs(plan, links, keeps_zero=has_negatives and not of_links.triplets)
            keys = [each.key for each in links]
            src_type, _, dst_type = keys[0]
            sampling = replace(
                of_links,
                check_negatives=check_negatives,
                exclude=excluded,
                src_weights=source.node_weights(src_type, of_links.src_weights),
                dst_weights=source.node_weights(dst_type, of_links.dst_weights),
            )
            tells_relations = options.merge_relations and keys[0] in store.relations
            return inputs, LinkSampler(plan, keys, sampling, _changes(source, plan, src_type, options), tells_relations)

        self.num_neighbors = num_neighbors
        self.edge_label_index = edge_label_index
        self.neg_sampling = neg_sampling
        self._start(data, setup, transform, options)

    @property
    def link_sampler(self) -> PygSampler:
        """The sampler, under PyG's interface."""
        return _as_pyg_sampler(self._plan)


def _check_times(links: Links, source: Source, options: Options) -> None:
    conflict = "conflicting 'edge_label_time' and 'time_attr' arguments: temporal sampling needs both"
    has_times = links.per_link.times is not None
    if options.time_attr and not has_times and not (source.is_file and links.are_stored):
        raise UsageError(f"{conflict}, but 'edge_label_time' is not set")
    if has_times and not options.time_attr:
        raise UsageError(f"{conflict}, but 'time_attr' is not set")


def hop_plan(source: Source, num_neighbors: Any, options: Options) -> HopPlan:
    """From the options under PyG's names."""
    store = source.store
    weighted: bool | str = options.weight_attr or False
    # PyG's name for the weights stands for a file's, unless it has edge data of that name.
    if weighted == WEIGHTS and not any(WEIGHTS in each.primary.data for each in store.relations.values()):
        weighted = True
    sampling = SamplerOptions(
        **values_for(SharedOptions, vars(options)),
        weighted=weighted,
        induced=options.subgraph_type == "induced",
        time=options.time_attr or None,
        latest=options.temporal_strategy == "last" and bool(options.time_attr),
        strict_time=bool(options.strict_time and options.time_attr),
        edge_mask=options.edge_mask or None,
    )
    fanouts = _fanouts(store, num_neighbors)
    return HopPlan(
        store, fanouts, sampling, source.reader, source.sorted_by_time, source.reads_by_position, options.reuse_draws
    )


def _fanouts(store: Store, num_neighbors: Any) -> Any:
    """As in PyG, a dict needs every relation."""
    default = None
    if hasattr(num_neighbors, "get_values"):  # PyG's NumNeighbors
        num_neighbors, default = num_neighbors.values, num_neighbors.default
    if not isinstance(num_neighbors, Mapping):
        return num_neighbors
    fanouts = {relation_key(store, name): each for name, each in num_neighbors.items()}
    for key in fanouts.keys() - store.relations.keys():
        raise NotFoundError(f"Not all edge types specified in 'num_neighbors' exist in the graph: {key} does not")
    for key in store.relations:
        if fanouts.setdefault(key, default) is None:
            raise UsageError(f"Missing number of neighbors for edge type {key}; fanouts of 0 leave its edges out")
    return fanouts


def _changes(source: Source, plan: HopPlan, seed_type: str, options: Options) -> list[Change]:
    changes: list[Change] = []
    if options.subgraph_type == "bidirectional":
        changes.append(Bidirectional(source.store, by_type=source.by_type or source.store.by_type))
    if options.merge_relations:  # the seeds' type comes first, where scripts expect the seeds
        changes.append(partial(merge, relations=plan.relations, first_type=source.store.node_types[seed_type].number))
    return changes


def _as_pyg_sampler(plan: Plan) -> PygSampler:
    from gformat.torch._pyg.sampler import PygSampler

    assert isinstance(plan.maker.sampler, HopSampler)
    return PygSampler(sampler_of(plan.maker.sampler.plan))
