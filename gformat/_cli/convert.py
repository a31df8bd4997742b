from __future__ import annotations

import os
import time
from typing import Any

import click

import gformat
from gformat._cli import build_options as build
from gformat._cli import options as shared
from gformat._cli.sections import SectionedCommand
from gformat._cli.terminal import progress_bar, say
from gformat._cli.values import number, pairs, parsed
from gformat._formats.locations import named_inputs
from gformat._formats.options import FORMATS
from gformat._graph.views import store_of
from gformat._runtime.messages import counted, format_size, printable
from gformat._store.store import Store

_LISTED_NAMES = 8
_SECTIONS = {
    "Most used": "--dry-run --node-data --undirected --num-partitions --src --dst --weight --memory --force",
    "Reading the edges": (
        "--format --time --relation --keep-columns --columns --exclude-columns --bipartite --weight-dtype "
        "--time-format --delimiter --header --skip-rows --quoting --comment --encoding --decimal --edge-axis --variable"
    ),
    "Features and other data": "--edge-data --id-column --unknown-ids --missing-ids --feature-dtype --blob --metadata",
    "Shaping the graph": "--ids --num-nodes --drop-self-loops --merge --layout --row-order",
    "Growing and deleting": "--ids-from --drop-nodes --drop-edges",
    "Partitions": "--balance --bounds --reorder --partition-by",
    "Storage": (
        "--compress --compress-level --compress-only --edge-ids --indptr --index-dtype --align --segment-alignment"
    ),
    "Running the job": "--threads --temp-dir --resume --engine --storage-option",
}


def _by_type(parse: Any) -> Any:
    def by_type(items: tuple[str, ...]) -> Any:
        if len(items) == 1 and "=" not in items[0]:
            return parse(items[0])
        return {name: parse(value) for name, value in pairs(items)}

    return parsed(by_type)


def _names(items: tuple[str, ...]) -> list[str]:
    return [name for item in items for name in item.split(",")]


def _by_name(items: tuple[str, ...]) -> dict[str | None, str]:
    files = dict(named_inputs(items))
    if len(files) < len(items):
        raise click.BadParameter("give one file, folder or glob for each node type or relation")
    return files


@click.command(
    cls=SectionedCommand,
    sections=_SECTIONS,
    short_help="Build a .gf file from edge lists, matrices, tables or other .gf files.",
)
@click.argument("paths", nargs=-1, metavar="INPUT... OUTPUT")
@click.option("--num-partitions", type=int, metavar="N", help="Ranges of nodes to cut the graph into.  [default: 1]")
@click.option(
    "--bounds",
    multiple=True,
    metavar="[TYPE=]0,...,N",
    callback=_by_type(lambda text: [number(n) for n in text.split(",")]),
    help="The ranges themselves.",
)
@build.choice("balance", "What the ranges hold equal shares of.  [default: nodes]")
@build.choice("layout", "In-neighbours (csc), out-neighbours (csr), or both.  [default: csc]")
@click.option("--format", metavar="F", help=f"Do not tell the format from the content: {', '.join(FORMATS)}.")
@click.option("--src", metavar="COL", help="The column of sources: a name, or a number from 0.")
@click.option("--dst", metavar="COL", help="The column of destinations.")
@click.option("--weight", metavar="COL", help="The column of weights, or `none`.")
@click.option("--time", metavar="COL", help="The column of times, or `none`.")
@click.option("--relation", metavar="COL", help="The column that names each edge's relation, or `none`.")
@click.option("--keep-columns", is_flag=True, help="Keep all other columns as edge data.")
@click.option(
    "--columns", multiple=True, metavar="A,B", callback=parsed(_names), help="Keep only these columns as data."
)
@click.option(
    "--exclude-columns", multiple=True, metavar="A,B", callback=parsed(_names), help="Leave these columns out."
)
@click.option("--bipartite", is_flag=True, help="Sources and destinations are two node types, `src` and `dst`.")
@click.option("--weight-dtype", metavar="T", help="The weights' dtype.  [default: float32 from text, else as given]")
@click.option("--delimiter", metavar="C", help="A character, `::`, `tab`, or `space` for runs of blanks.")
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@click.option("--skip-rows", type=int, metavar="N", help="Skip the first N lines of each file of edges.")
@click.option("--quoting/--no-quoting", default=None, help="Whether double quotes enclose fields.  [default: yes]")
@click.option("--time-format", metavar="F", help="How dates are spelled: `iso`, or like %d.%m.%Y.")
@click.option("--variable", metavar="NAME", help="The adjacency matrix in a .mat file.")
@click.option("--dry-run", is_flag=True, help="Show how the first rows will be read, and write nothing.")
@click.option("--comment", metavar="CHARS", help="The characters that start a comment, or `none`.")
@click.option("--encoding", metavar="NAME", help="The text's encoding.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark; the other one marks thousands.")
@click.option(
    "--edge-axis", type=int, metavar="0|1", help="In an array, whether each row (0) or column (1) is an edge."
)
@build.choice("ids", "Keep the ids as node numbers, map them, or map them as text.  [default: auto]")
@click.option("--num-nodes", multiple=True, metavar="[TYPE=]N", callback=_by_type(number), help="The node count.")
@click.option("--undirected", is_flag=True, help="Add the reverse of each edge.")
@click.option("--drop-self-loops", is_flag=True, help="Leave out edges from a node to itself.")
@build.choice("merge", "Merge parallel edges, with this rule for their weights.")
@build.choice("row_order", "The order within a row.  [default: neighbor]")
@build.choice(
    "reorder",
    "Renumber the nodes, and keep their ids in the map. `metis` makes the partitions too, and `time` goes by the node "
    "data of that name.",
)
@click.option("--partition-by", metavar="COL", help="The node data that says which partition each node goes to.")
@click.option("--ids-from", metavar="OLD.gf", help="Keep the node numbers and label codes of this file.")
@click.option(
    "--drop-nodes",
    multiple=True,
    metavar="[TYPE=]FILE",
    callback=parsed(_by_name),
    help="Delete these nodes, given as one id a line. The others keep their numbers.",
)
@click.option(
    "--drop-edges",
    multiple=True,
    metavar="[RELATION=]FILE",
    callback=parsed(_by_name),
    help="Delete all edges between the pairs of this edge list.",
)
@click.option("--edge-ids/--no-edge-ids", default=None, help="Store each edge's record number.  [default: yes]")
@build.choice("indptr", "Store all rows, or only those that have edges.  [default: auto]")
@build.choice("index_dtype", "The dtype of all indexes.  [default: the narrowest that fits]")
@build.data
@click.option("--segment-alignment", type=int, metavar="N", help="Align every array to N bytes.  [default: 128]")
@build.storage
@shared.resources
@build.engine
@click.option("--resume", is_flag=True, help="Skip the tasks that an interrupted run finished.")
@shared.storage_options
@shared.force
def command(paths: tuple[str, ...], **options: Any) -> None:
    """Build OUTPUT from files, globs, folders, URLs, a TOML manifest, or - for standard input.

    The format and the columns are told from the content, so most inputs need no option.

    \b
      gformat convert edges.csv graph.gf
      gformat convert "edges/*.parquet" graph.gf --node-data nodes.parquet --undirected
      gformat convert graph.gf today.csv grown.gf
    """
    build.join_compression(options)
    if options["dry_run"]:
        gformat.convert(_without_output(paths), "", **shared.given(options))
        return
    inputs, output = shared.inputs_and_output(paths)
    start = time.perf_counter()
    with progress_bar() as progress:
        gformat.convert(inputs, output, progress=progress, **shared.given(options))
    if build.is_worker(options["engine"]):
        return
    _summarise(output, time.perf_counter() - start)


def _without_output(paths: tuple[str, ...]) -> list[str]:
    """A dry run takes the command line of the real run, or its inputs alone."""
    if len(paths) > 1 and paths[-1].endswith(".gf"):
        return list(paths[:-1])
    return list(paths)


def _summarise(output: str, seconds: float) -> None:
    with gformat.open(output, access="read") as graph:
        counts = {"node": graph.num_nodes, "edge": graph.num_edges, "partition": graph.num_partitions}
        contents = _contents(store_of(graph))
    facts = [counted(count, noun) for noun, count in counts.items()]
    say(f"{output}: {', '.join(facts)}, {format_size(os.path.getsize(output))}, in {seconds:.1f} s")
    for what, names in contents.items():
        if len(names) > _LISTED_NAMES:
            names = [*names[:_LISTED_NAMES], f"and {len(names) - _LISTED_NAMES:,} more"]
        if names:
            say(f"  {what}: {printable(', '.join(names))}", error=True)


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
    return contents
