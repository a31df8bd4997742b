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
from gformat._messages import counted, format_size

_SECTIONS = {
    "Most used": "--node-data --undirected --num-partitions --src --dst --weight --memory --force",
    "Reading the edges": (
        "--format --time --relation --keep-columns --bipartite --weight-dtype "
        "--delimiter --header --comment --encoding --decimal --edge-axis"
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
@click.option("--bipartite", is_flag=True, help="Sources and destinations are two node types, `src` and `dst`.")
@click.option("--weight-dtype", metavar="T", help="The weights' dtype.  [default: float32 from text, else as given]")
@click.option("--delimiter", metavar="C", help="A character, `tab`, or `space` for runs of blanks.")
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@click.option("--comment", metavar="CHARS", help="The characters that start a comment, or `none`.")
@click.option("--encoding", metavar="NAME", help="The text's encoding.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark; the other one marks thousands.")
@click.option(
    "--edge-axis", type=int, metavar="0|1", help="In an array, whether each row (0) or column (1) is an edge."
)
@build.choice("ids", "Keep the ids as node numbers, or map them.  [default: auto]")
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
    inputs, output = shared.inputs_and_output(paths)
    build.join_compression(options)
    start = time.perf_counter()
    with progress_bar() as progress:
        gformat.convert(inputs, output, progress=progress, **shared.given(options))
    if build.is_worker(options["engine"]):
        return
    with gformat.open(output, access="read") as graph:
        counts = ((graph.num_nodes, "node"), (graph.num_edges, "edge"), (graph.num_partitions, "partition"))
    facts = ", ".join([*(counted(*count) for count in counts), format_size(os.path.getsize(output))])
    say(f"{output}: {facts}, in {time.perf_counter() - start:.1f} s")
