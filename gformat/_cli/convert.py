from __future__ import annotations

import time
from typing import Any

import click

import gformat
from gformat._builder.options import BuildOptions
from gformat._cli import options as shared
from gformat._cli.flags import SectionedCommand, compression_details, flags, join_compression
from gformat._cli.terminal import say
from gformat._files.urls import without_secrets
from gformat._formats.options import ReadOptions
from gformat._graph.views import store_of
from gformat._runtime.messages import counted, format_size
from gformat._store.store import Store
from gformat._tasks.options import JobOptions
from gformat._tasks.progress_bar import progress_bar

_LISTED_NAMES = 8


@click.command(
    cls=SectionedCommand, short_help="Build a .gf file from edge lists, matrices, tables or other .gf files."
)
@click.argument("paths", nargs=-1, metavar="INPUT... OUTPUT")
@flags(ReadOptions)
@flags(BuildOptions)
@compression_details
@flags(JobOptions)
def command(paths: tuple[str, ...], **options: Any) -> None:
    """Build OUTPUT from files, globs, folders, URLs, a TOML manifest, or - for standard input.

    The format and the columns are told from the content, so most inputs need no option.

    \b
      gformat convert edges.csv graph.gf
      gformat convert "edges/*.parquet" graph.gf --node-data nodes.parquet --undirected
      gformat convert graph.gf today.csv grown.gf
    """
    join_compression(options)
    if options["dry_run"]:
        gformat.convert(_without_output(paths, bool(options["split"])), "", **shared.given(options))
        return
    inputs, output = shared.inputs_and_output(paths, needs_input=not options["split"])
    start = time.perf_counter()
    with progress_bar() as progress:
        gformat.convert(inputs, output, progress=progress, **shared.given(options))
    if shared.is_worker(options["engine"]):
        return
    _summarise(output, options["storage_options"] or None, time.perf_counter() - start)


def _without_output(paths: tuple[str, ...], has_splits: bool) -> list[str]:
    """A dry run takes the command line of the real run, or its inputs alone."""
    if len(paths) > (0 if has_splits else 1) and paths[-1].endswith(".gf"):
        return list(paths[:-1])
    return list(paths)


def _summarise(output: str, storage_options: dict[str, Any] | None, seconds: float) -> None:
    with gformat.open(output, access="read", storage_options=storage_options) as graph:
        counts = {"node": graph.num_nodes, "edge": graph.num_edges, "partition": graph.num_partitions}
        if graph.graphs is not None:
            counts = {"graph": len(graph.graphs), **counts}
        contents = _contents(store_of(graph))
        size = sum(container.source.size for container in store_of(graph).parts.containers)
    facts = [counted(count, noun) for noun, count in counts.items()]
    say(f"{without_secrets(output)}: {', '.join(facts)}, {format_size(size)}, in {seconds:.1f} s")
    for what, names in contents.items():
        if len(names) > _LISTED_NAMES:
            names = [*names[:_LISTED_NAMES], f"and {len(names) - _LISTED_NAMES:,} more"]
        if names:
            say(f"  {what}: {', '.join(names)}", error=True)


def _contents(store: Store) -> dict[str, list[str]]:
    """Names by kind. One node type or relation goes without saying."""
    contents = {}
    if len(store.node_types) > 1:
        contents["node types"] = list(store.node_types)
    if len(store.relations) > 1:
        contents["relations"] = [name for _, name, _ in store.relations]
    contents["node data"] = list(dict.fromkeys(name for nodes in store.node_types.values() for name in nodes.data))
    layouts = [layout for relation in store.header.relations for layout in relation.layouts.values()]
    contents["edge data"] = list(dict.fromkeys(column.name for layout in layouts for column in layout.data))
    if store.graphs is not None:
        contents["graph data"] = list(store.graphs.data)
    return contents
