"""Makes the plan of a build."""

from __future__ import annotations

from gformat._builder.options import BuildOptions, check_metadata, per_type
from gformat._builder.planning.fingerprint import fingerprint_of
from gformat._builder.planning.partitions import plan_partitions
from gformat._builder.records.plan import BuildPlan
from gformat._container.blobs import collect_blobs
from gformat._container.header import MAX_NODES
from gformat._formats.model import DEFAULT_NODE_TYPE, GraphInput, NodeInput
from gformat._formats.options import ReadOptions
from gformat._formats.watching import InputWatch
from gformat._runtime.arguments import valid_text, whole_number
from gformat.errors import UsageError


def plan_build(graph: GraphInput, options: BuildOptions, reading: ReadOptions | None, resume: bool) -> BuildPlan:
    """`reading` has the options that the input was read with, so that a resumed build notices a change."""
    options = options.with_defaults(graph.defaults)
    if graph.earlier is not None and options.renumbers:
        raise UsageError(f"the nodes of {graph.earlier.name} keep their numbers, so reorder them in a step of its own")
    _declare_node_types(graph, options)
    partitioning = plan_partitions(graph, options)
    metadata = check_metadata(graph.metadata) | check_metadata(options.metadata)
    blobs = collect_blobs(graph.blobs) | collect_blobs(options.blobs)
    sources = graph.sources()
    fingerprint = fingerprint_of(graph, sources, options, partitioning.fixed, reading)
    if resume and fingerprint is None:
        raise UsageError("only a build from files can be resumed, not one from a stream or from Python objects")
    return BuildPlan(graph, options, partitioning, metadata, blobs, fingerprint, InputWatch(sources))


def _declare_node_types(graph: GraphInput, options: BuildOptions) -> None:
    """Lists every node type in `graph.nodes`, with its declared count."""
    for source in graph.edges:
        src_type, _, dst_type = (valid_text("the name of a node type or relation", name) for name in source.relation)
        graph.nodes.setdefault(src_type, NodeInput())
        graph.nodes.setdefault(dst_type, NodeInput())
    if not graph.nodes:
        graph.nodes[DEFAULT_NODE_TYPE] = NodeInput()
    names = [valid_text("the name of a node type", name) for name in graph.nodes]
    for name, count in per_type(options.num_nodes, "num_nodes", names).items():
        graph.nodes[name].num_nodes = whole_number("num_nodes", count, 0, MAX_NODES)
