"""What a loader's `data` may be."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from gformat._graph.graph import Graph, as_graph
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.sampling._links import LinkOptions
from gformat.sampling._neighbors import NeighborSampler, walker_of
from gformat.torch._distributed.walker import DistributedWalker
from gformat.torch._loaders.file_step import FileStep
from gformat.torch._loaders.link_inputs import PerLink
from gformat.torch._loaders.merged_step import MergedStep
from gformat.torch._loaders.options import Options

if TYPE_CHECKING:
    from gformat.torch._pyg.source import DataSource

_OF_LINKS = ("edge_label", "edge_label_time")


class FileSource:
    """A graph in a file. It leaves the loader's arguments as they are, since the inputs read stored data themselves."""

    def __init__(self, graph: Graph, options: Options) -> None:
        self.graph = graph
        self._options = options
        self._replaced: list[str] = []

    def fanouts(self, num_neighbors: Any) -> Any:
        return num_neighbors

    def nodes(self, node_type: str, nodes: Any, times: Any) -> tuple[Any, Any]:
        return nodes, times

    def links(self, key: RelationKey, links: Any, per_link: PerLink) -> tuple[Any, PerLink]:
        given = zip(_OF_LINKS, (per_link.labels, per_link.times))
        self._replaced = [name for name, value in given if value is not None]
        return links, per_link

    def link_options(self, key: RelationKey, **given: Any) -> LinkOptions:
        return LinkOptions(**given)

    def step(self, sampler: NeighborSampler, link_options: LinkOptions | None) -> FileStep:
        kind = MergedStep if self._options.merge_relations else FileStep
        step = kind(sampler, self._options, link_options)
        walker = walker_of(sampler)
        if isinstance(walker, DistributedWalker):
            walker.owners.exchange.require_alike(vars(step.selection), "other node_data or edge_data")
            walker.send_only(step.selection.edges)
        if link_options is None:
            return step
        for name in _OF_LINKS:
            if name not in self._replaced and any(name in names for names in step.selection.edges.values()):
                raise UsageError(
                    f"the graph has edge data named {name!r}, which in a batch of links stands for those links; "
                    f"pass {name}={name!r} to use it so, or leave it out of the list `edge_data`"
                )
        return step


def source_of(data: Any, options: Options) -> FileSource | DataSource:
    pyg = sys.modules.get("torch_geometric.data")  # if nobody has imported it, the data cannot be PyG's
    if pyg is not None and isinstance(data, (pyg.Data, pyg.HeteroData)):
        from gformat.torch._pyg.source import DataSource

        return DataSource(data, options)
    if pyg is not None and isinstance(data, tuple) and any(isinstance(each, pyg.GraphStore) for each in data):
        raise UsageError("a FeatureStore and a GraphStore go with PyG's own NodeLoader and LinkLoader; see PygSampler")
    return FileSource(as_graph(data), options)
