"""The loader for a sampler of the user's own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gformat._draws.tables import OrderedSet
from gformat._graph.graph import Graph, GraphSource
from gformat._graph.views import store_of
from gformat._rows.rows import locate
from gformat._runtime.arrays import Array
from gformat._store.columns import StoredColumn
from gformat._store.relations import RelationStore
from gformat.errors import UsageError
from gformat.ops import Subgraph
from gformat.ops._edge_sets import ListedEdges
from gformat.sampling._nodes import NodeSeeds
from gformat.sampling._sample import Fields, Sample, SampledEdges, SampledNodes, Sampler
from gformat.torch._keywords import LoaderKeywords
from gformat.torch._loaders.loader import Loader
from gformat.torch._loaders.neighbors import Nodes
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.plain_inputs import node_inputs, one_relation, refuse_sampling_options
from gformat.torch._loaders.source import Source

if TYPE_CHECKING:
    from torch_geometric.data import Data
    from typing_extensions import Unpack


Recipe = Callable[[Graph, Array, np.random.Generator], Subgraph]


class _RecipeSampler(Sampler[NodeSeeds]):
    def __init__(self, graph: Graph, relation: RelationStore, recipe: Recipe) -> None:
        self._graph = graph
        self._key = relation.key
        self._layout = relation.layout("csc", "SubgraphLoader")
        self._recipe = recipe

    def columns(self) -> list[StoredColumn]:
        return self._layout.topology()

    def sample(self, seeds: NodeSeeds, rng_seed: int) -> Sample:
        subgraph = self._recipe(self._graph, seeds.nodes.copy(), np.random.default_rng(rng_seed))
        if not isinstance(subgraph, Subgraph):
            raise UsageError(f"a recipe must return a gformat.ops.Subgraph, but gave a {type(subgraph).__name__}")
        edges = store_of(subgraph).live
        distinct = OrderedSet(seeds.nodes)
        firsts = np.unique(distinct.index(seeds.nodes), return_index=True)[1]  # seeds may repeat, and each has a row
        distinct.insert(np.concatenate([edges.dst, edges.src]))
        others = distinct.keys()[len(firsts) :]
        indices = np.concatenate([firsts, len(seeds.nodes) + np.arange(len(others))])
        edge_index = indices[np.stack([distinct.index(edges.src), distinct.index(edges.dst)])]
        ids = None
        if edges.columns.ids is not None:
            ids = edges.columns.ids(edges.positions).astype(np.int64)
        sampled = SampledEdges(edge_index, ids, self._positions(edges, ids))
        nodes = SampledNodes(np.concatenate([seeds.nodes, others]))
        return Sample({self._key[0]: nodes}, {self._key: sampled}, metadata=(seeds.input_id,))

    def _positions(self, edges: ListedEdges, ids: Array | None) -> Array:
        """Where CSC has its edges, even if the recipe found them in CSR."""
        origin = edges.columns.origin
        if origin is self._layout:
            return edges.positions
        if origin is None or origin.parts is not self._layout.parts:
            raise UsageError("a recipe must take its edges from the graph that it is given")
        if self._layout.edge_ids is None or ids is None:
            raise UsageError("a recipe that reads CSR needs a file with edge ids")
        rows = locate(self._layout, edges.dst)
        offsets = rows.find(self._layout.edge_ids, ids, ordered=False)
        if (offsets < 0).any():
            raise self._layout.damaged("I3")
        return rows.positions(np.arange(len(offsets)), offsets)

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        input_id = metadata[0]
        return {self._key[0]: {"input_id": input_id, "batch_size": len(input_id)}}


class SubgraphLoader(Loader):
    """Yields the subgraphs that a recipe of `gformat.ops` filters makes, with their data.

    A batch has the seeds first, and then the other endpoints of the subgraph's edges.

    Args:
        data: an open graph, a path, or PyG's `Data`.
        recipe: takes the graph, the seeds of a batch and a NumPy generator, and gives a `Subgraph` of that graph.
            Threads share it, and spawned workers need one that pickles.
        input_nodes: as for `NeighborLoader`.
        transform: applied to each batch.
        options: those of `NeighborLoader` for batches, threads, workers, ranks, the device and data.

    >>> from gformat.ops import Subgraph
    >>> from gformat.torch import SubgraphLoader
    >>> gformat.write("g.gf", [1, 2, 0], [0, 0, 1])
    >>> loader = SubgraphLoader("g.gf", lambda g, seeds, rng: Subgraph(g).select_nodes(dst=seeds), input_nodes=[1])
    >>> next(iter(loader)).n_id.tolist()
    [1, 0]
    """

    def __init__(
        self,
        data: GraphSource | Data,
        recipe: Recipe,
        input_nodes: Nodes = None,
        *,
        transform: Callable[..., object] | None = None,
        **options: Unpack[LoaderKeywords],
    ) -> None:
        def setup(source: Source, options: Options) -> tuple[Any, _RecipeSampler]:
            refuse_sampling_options(options, "SubgraphLoader")
            sampler = _RecipeSampler(Graph(source.store), one_relation(source, "SubgraphLoader"), recipe)
            return node_inputs(source, input_nodes, options)[1], sampler

        self.recipe = recipe
        self.input_nodes = input_nodes
        self._start(data, setup, transform, options)
