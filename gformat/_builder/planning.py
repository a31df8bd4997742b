"""The stage before anything is read: checks the options against the input, and settles what is to be built."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Collection, Sequence

import xxhash

from gformat._builder.blob_erasing import choose_blobs
from gformat._builder.options import BuildOptions, check_bounds, check_metadata, per_type
from gformat._builder.records.history import History
from gformat._builder.records.plan import BuildPlan, Partitioning
from gformat._container.blobs import collect_blobs
from gformat._container.header import MAX_NODES
from gformat._formats.find.streams import file_stamp
from gformat._formats.find.watching import InputWatch
from gformat._formats.model import DEFAULT_NODE_TYPE, GraphInput, NodeInput, Source
from gformat._formats.options import ReadOptions
from gformat._formats.stored_options import recalled
from gformat._runtime.arguments import valid_text, whole_number
from gformat._runtime.options import stored_values
from gformat._runtime.version import __version__
from gformat.errors import InputError, UsageError

# Options that only the assembly reads, after the last task, so that a resumed build may change them.
_LATE = {"metadata", "blobs", "align", "compress", "segment_alignment", "balance", "num_partitions", "bounds", "parts"}


def plan_build(graph: GraphInput, options: BuildOptions, reading: ReadOptions | None, resume: bool) -> BuildPlan:
    """`reading` has the options that the input was read with, so that a resumed build notices a change."""
    given = options
    options = options.with_defaults(graph.defaults)
    if graph.base is not None and options.renumbers:
        raise UsageError(f"the nodes of {graph.base.name} keep their numbers, so reorder them in a step of its own")
    if graph.starts:
        require_whole_graphs(options, drops_nodes=any(nodes.dropped for nodes in graph.nodes.values()))
    _declare_node_types(graph, options)
    if graph.grows and options.missing_ids == "fill":
        _refuse_filling_over(graph)
    has_bounds = options.bounds is not None or any(nodes.bounds is not None for nodes in graph.nodes.values())
    if not has_bounds and options.partition_by is None:
        options = options.with_defaults({"num_partitions": options.parts})
    partitioning = _plan_partitions(graph, options)
    if partitioning.count is not None:
        options.require_partitions(partitioning.count)
    metadata = check_metadata(graph.metadata) | check_metadata(options.metadata)
    new_blobs = collect_blobs(options.blobs)
    old_blobs = {key: blob for key, blob in collect_blobs(graph.blobs).items() if key not in new_blobs}
    risk = "node numbers, which will change (`g.ids.from_original` translates ids)" if options.renumbers else ""
    if graph.drop_lists():
        risk = "something of what is deleted"
    blobs = choose_blobs(old_blobs, metadata, options.keep_blobs, risk) | new_blobs
    fingerprint = _fingerprint(graph, options, partitioning, reading)
    if resume and fingerprint is None:
        raise UsageError("only a build from files can be resumed, not one from a stream or from Python objects")
    history = History() if graph.carried is None else History.of(graph.carried.header)
    stored = _stored_options(graph, given, reading)
    watch = InputWatch(graph.sources())
    return BuildPlan(graph, options, partitioning, metadata, blobs, fingerprint, watch, stored, history)


def _stored_options(graph: GraphInput, options: BuildOptions, reading: ReadOptions | None) -> dict[str, str]:
    """Only a build that reads new edges says how those are read."""
    stored = {}
    if reading is not None and graph.edges and (graph.grows or graph.carried is None):
        stored = stored_values(reading)
        if reading.id_column == "none":  # or else the ids of a later table would be ignored
            del stored["id_column"]
    elif reading is not None and graph.carried is not None and graph.carried.header.build:
        kept = recalled(graph.carried.header.build, reading.forget).keys() - {"indptr"}
        stored = {name: graph.carried.header.build.options[name] for name in kept}
    return stored | stored_values(options)


def _refuse_filling_over(graph: GraphInput) -> None:
    """A stored column is not filled where the input has it, but leaves it out or spells it in another way."""
    assert graph.base is not None
    groups: list[tuple[Sequence[Source], Collection[str]]] = []
    for name, nodes in graph.base.node_types.items():
        groups.append((graph.nodes[name].tables, nodes.data))
    of_edges = {name for relation in graph.base.relations.values() for name in relation.primary.data}
    groups.append(([*graph.edges, *(table for tables in graph.edge_tables.values() for table in tables)], of_edges))
    for sources, stored in groups:
        columns = [(source, column) for source in sources for column in source.reading.columns]
        lacking = set(stored) - {column.role.removeprefix("data ") for _, column in columns}
        by_spelling = {name.casefold().strip(): name for name in lacking}
        for source, column in columns:
            name = by_spelling.get(column.name.casefold().strip(), "")
            if name and (not column.role or column.name != name):
                raise InputError(
                    f"{source.name} has the column {column.name!r}, but the stored {name!r} would be filled; "
                    "give it that name, and keep it with --keep-columns, --columns or --time"
                )


def require_whole_graphs(options: BuildOptions, drops_nodes: bool = False) -> None:
    """The graphs of a collection are runs of nodes, which no option may change or cut."""
    given = {
        "--reorder": options.reorder is not None,
        "--partition-by": options.partition_by is not None,
        "--bounds": options.bounds is not None,
        "--num-nodes": options.num_nodes is not None,
        f"--ids {options.ids}": options.ids in ("map", "text"),
        "--unknown-ids add": options.unknown_ids == "add",
        "--drop-nodes": drops_nodes,
    }
    for flag, is_given in given.items():
        if is_given:
            raise UsageError(f"{flag} would not keep the graphs of a collection whole; leave it out")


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


def _plan_partitions(graph: GraphInput, options: BuildOptions) -> Partitioning:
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

    inherited = {name: check_bounds(nodes.bounds) for name, nodes in graph.nodes.items() if nodes.bounds is not None}
    if not inherited and options.reorder == "metis":
        raise UsageError("--reorder metis cuts the graph into partitions; say how many with --num-partitions")
    if not inherited or options.partition_by is not None:
        return Partitioning(None)
    count = len(next(iter(inherited.values()))) - 1
    changes_nodes = not graph.grows and (options.num_nodes is not None or options.ids in ("map", "text"))
    wanted = max(count, options.parts or 0)
    if options.balance or changes_nodes or options.reorder == "metis" or wanted > count:
        return Partitioning(wanted)
    return Partitioning(count, starts={name: bounds[:-1] for name, bounds in inherited.items()})


def _fingerprint(
    graph: GraphInput, options: BuildOptions, partitioning: Partitioning, reading: ReadOptions | None
) -> str | None:
    """What a resumed build must find unchanged. None where some input is no file, so that a change would not show."""
    sources = graph.sources()
    if reading is None or not all(source.files for source in sources):
        return None
    late = _LATE
    if options.reorder == "metis" or options.partition_by is not None:
        late = _LATE - {"balance", "num_partitions"}
    names = [field.name for field in dataclasses.fields(options) if field.name not in late]
    files = [name for source in sources for name in source.files]
    if graph.base is not None:
        files += [container.location for container in graph.base.parts.containers]
    facts = {
        "version": __version__,
        "options": {name: getattr(options, name) for name in names},
        "reading": repr(reading),
        "files": [file_stamp(name, reading.storage_options) for name in dict.fromkeys(files)],
        "counts": {name: nodes.num_nodes for name, nodes in graph.nodes.items()},
        # The last bound can decide how ids are numbered.
        "last bounds": {name: int(bounds[-1]) for name, bounds in partitioning.fixed.items()},
        "pieces": [(source.name, len(source.pieces)) for source in sources],
        "grows": graph.grows,
        "dropped": [[table.name for table in nodes.dropped] for nodes in graph.nodes.values()],
        "dropped edges": [name for name, _ in graph.dropped_edges],
        "stamp": graph.stamp,
        "starts": [xxhash.xxh3_128_hexdigest(starts.data) for starts in graph.starts.values()],
    }
    return xxhash.xxh3_128_hexdigest(json.dumps(facts, default=repr).encode())
