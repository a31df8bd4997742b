from __future__ import annotations

from typing import Any

import click

import gformat
from gformat._builder.options import BuildOptions
from gformat._cli import options as shared
from gformat._cli.flags import compression_details, flags, join_compression, together
from gformat._cli.terminal import say
from gformat._formats.find.locations import named_inputs
from gformat._formats.options import ReadOptions
from gformat._tasks.progress_bar import progress_bar

_DATA = ("node_data", "edge_data", "graph_data")
_KINDS = {name: name.replace("_", "-") for name in _DATA} | {"blobs": "blob", "metadata": "metadata"}


@click.command(short_help="Add, replace or remove data in place.")
@click.argument("file")
@flags(ReadOptions, *_DATA, "id_column")
@flags(BuildOptions, "unknown_ids")
@click.option(
    "--missing-ids",
    type=click.Choice(["error", "fill", "keep"]),
    help="For a node that a table lacks; keep leaves its data as it is.  [default: error]",
)
@flags(BuildOptions, "feature_dtype", "column_type", "blobs", "metadata")
@together(
    *(
        click.option(f"--remove-{flag}", f"remove_{name}", multiple=True, metavar="NAME", help="Remove it.")
        for name, flag in _KINDS.items()
    )
)
@click.option("--node-type", metavar="NAME", help="Whose node data it is, where there are several types.")
@click.option("--relation", metavar="NAME", help="Whose edge data it is: a relation's name, or SRC:NAME:DST.")
@flags(BuildOptions, "align", "compress")
@compression_details
@shared.resources
@click.option("--wait", is_flag=True, help="Wait for another update to end, and do not refuse.")
def command(file: str, **options: Any) -> None:
    """Change the data, blobs and metadata of FILE.

    Only the new bytes are written, unless something is removed or text is replaced. Open readers are not disturbed.
    """
    join_compression(options)
    for name in _DATA:
        options[name] = [*named_inputs(options[name] or ()), *_removals(options, name)]
    for name in ("blobs", "metadata"):
        options[name] = dict(options[name] or ()) | dict(_removals(options, name))
    if not any(options[name] for name in _KINDS):
        raise gformat.UsageError("there is nothing to change; see gformat update --help")
    with progress_bar() as progress:
        gformat.update(file, progress=progress, **shared.given(options))
    say(f"updated {file}")


def _removals(options: dict[str, Any], name: str) -> list[tuple[str, None]]:
    """Takes a `--remove-` option out, and gives it as Python does: with None for a value."""
    return [(key, None) for key in options.pop(f"remove_{name}")]
