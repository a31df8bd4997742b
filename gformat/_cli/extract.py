from __future__ import annotations

import os
from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import say
from gformat._runtime.messages import counted, format_size


@click.command(short_help="Write the neighbourhood of some ids as a small file.")
@click.argument("paths", nargs=-1, metavar="FILE... OUTPUT")
@click.option("--around", multiple=True, required=True, metavar="ID", help="An original id; repeat it for more.")
@click.option("--hops", type=int, metavar="N", help="How many edges away a node may be.  [default: 1]")
@click.option("--direction", type=click.Choice(["in", "out", "both"]), help="The edges to follow.  [default: both]")
@click.option("--limit", type=int, metavar="N", help="Follow only a node's first N edges per relation and direction.")
@click.option("--node-type", metavar="NAME", help="The type of the ids, where several have them.")
@click.option("--metadata", is_flag=True, help="Copy the metadata too.")
@shared.storage_options
@shared.force
def command(paths: tuple[str, ...], **options: Any) -> None:
    """Write the nodes of FILE near some ids, and all edges among them, to OUTPUT, with their ids and data."""
    files, output = shared.inputs_and_output(paths)
    gformat.extract(files, output, **shared.given(options))
    with gformat.open(output) as graph:
        counts = f"{counted(graph.num_nodes, 'node')}, {counted(graph.num_edges, 'edge')}"
    say(f"{output}: {counts}, {format_size(os.path.getsize(output))}")
