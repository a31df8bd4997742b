"""Works out what the options and the input say of the partitions."""

from __future__ import annotations

from gformat._builder.options import BuildOptions, check_bounds, per_type
from gformat._builder.records.plan import Partitioning
from gformat._formats.model import GraphInput
from gformat.errors import UsageError


def plan_partitions(graph: GraphInput, options: BuildOptions) -> Partitioning:
    """The caller's bounds, or else those of a `.gf` input, unless an option changes the nodes or how they are cut."""
    fixed = {name: check_bounds(each) for name, each in per_type(options.bounds, "bounds", list(graph.nodes)).items()}
    for name, bounds in fixed.items():
        nodes = graph.nodes[name]
        if nodes.numbered and nodes.num_nodes is None:
            nodes.num_nodes = int(bounds[-1])
    counts = {len(bounds) - 1 for bounds in fixed.values()}
    if options.num_partitions:
        counts.add(options.num_partitions)
    if len(counts) > 1:
        raise UsageError(f"a file has one partition count, but bounds and num_partitions give {sorted(counts)}")
    if counts:
        return Partitioning(counts.pop(), fixed)

    if graph.earlier is not None:
        return _grown_partitioning(graph, options)
    inherited = {name: check_bounds(nodes.bounds) for name, nodes in graph.nodes.items() if nodes.bounds is not None}
    if not inherited and options.reorder == "metis":
        raise UsageError("--reorder metis cuts the graph into partitions; say how many with --num-partitions")
    if not inherited or options.partition_by is not None:
        return Partitioning(None, {})
    count = len(next(iter(inherited.values()))) - 1
    if options.balance or options.num_nodes is not None or options.ids in ("map", "text") or options.reorder == "metis":
        return Partitioning(count, {})
    return Partitioning(count, inherited)


def _grown_partitioning(graph: GraphInput, options: BuildOptions) -> Partitioning:
    """Old nodes stay in their partitions, unless the caller asks for a balance."""
    starts = {}
    count = None
    for name, nodes in graph.nodes.items():
        if nodes.earlier is not None and nodes.earlier.bounds is not None:
            starts[name] = nodes.earlier.bounds[:-1]
            count = len(starts[name])
    if options.balance:
        return Partitioning(count, {})
    return Partitioning(count, {}, starts)
