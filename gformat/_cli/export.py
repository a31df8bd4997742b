from __future__ import annotations

from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import say
from gformat._files.urls import without_secrets
from gformat._formats.export.choice import EXPORT_FORMATS
from gformat._tasks.progress_bar import progress_bar


@click.command(short_help="Write the edges or nodes as CSV, TSV, Parquet, Matrix Market or .npz.")
@click.argument("paths", nargs=-1, metavar="FILE... OUTPUT")
@click.option("--format", type=click.Choice(EXPORT_FORMATS), help="The format.  [default: by OUTPUT's extension]")
@click.option("--relation", metavar="NAME", help="The relation to export: its name, or SRC:NAME:DST.")
@click.option("--nodes", is_flag=True, help="Export the nodes with their data, in place of the edges.")
@click.option("--node-type", metavar="NAME", help="Whose nodes to export, where there are several types.")
@click.option("--graphs", is_flag=True, help="Export the graphs of a collection with their data.")
@click.option("--columns", metavar="A,B", help="The data to export; '' for none.  [default: all]")
@click.option(
    "--escape/--no-escape", default=True, help="Keep spreadsheets from running text as a formula.  [default: yes]"
)
@shared.resources
@shared.storage_options
@shared.force
def command(paths: tuple[str, ...], columns: str | None, **options: Any) -> None:
    """Write the edges of FILE, or of its parts, to OUTPUT, with their original ids and in input order.

    With --nodes, write a table of the nodes: id, and then their data.
    """
    files, output = shared.inputs_and_output(paths)
    if columns is not None:
        options["columns"] = [name for name in columns.split(",") if name]
    with progress_bar() as progress:
        gformat.export(files, output, progress=progress, **shared.given(options))
    say(f"wrote {without_secrets(output)}")
