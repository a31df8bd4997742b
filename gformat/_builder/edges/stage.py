"""Makes all relations, ready to be sorted."""

from __future__ import annotations

from collections.abc import Mapping

from gformat._builder.edges.dropping import delete_edges, dropped_pairs
from gformat._builder.edges.finishing import finish_edges
from gformat._builder.edges.foreign_keys import key_relations
from gformat._builder.edges.grown_edges import grown_edges, renumbered_edges
from gformat._builder.edges.joining import collect_edges
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded, LoadedInput
from gformat._builder.records.owners import Nodes
from gformat._builder.records.plan import BuildPlan
from gformat._builder.records.relations import EdgeList
from gformat._formats.model import GraphInput
from gformat._tasks.workspace import Workspace


def build_relations(
    workspace: Workspace, plan: BuildPlan, loaded: LoadedInput, nodes: Mapping[str, Nodes]
) -> list[EdgeList]:
    graph = plan.graph
    relations = _listed_edges(workspace, graph, loaded.sources, nodes, plan.options)
    if loaded.keys:
        of_keys = key_relations(workspace, loaded.keys, nodes, plan.options)
        # The relation of a foreign key takes the place of the empty one that an earlier file leaves.
        by_key = {edges.key: edges for edges in (*relations, *of_keys)}
        relations = list(by_key.values())
    if graph.drop_lists():
        lists = [(name, loaded.sources[id(source)]) for name, source in graph.dropped_edges]
        delete_edges(workspace, relations, nodes, dropped_pairs(workspace, lists, relations, nodes))
    return relations


def _listed_edges(
    workspace: Workspace,
    graph: GraphInput,
    loaded: Mapping[int, Loaded],
    nodes: Mapping[str, Nodes],
    options: BuildOptions,
) -> list[EdgeList]:
    collected = collect_edges(workspace, graph, loaded, nodes, options)
    if graph.earlier is None:
        return finish_edges(workspace, collected, options)
    if graph.earlier.grows:
        return grown_edges(workspace, graph.earlier, collected, options)
    return renumbered_edges(workspace, graph.earlier, collected, options)
