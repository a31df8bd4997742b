from __future__ import annotations

import os
from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import say
from gformat._cli.values import numbers, parsed
from gformat._runtime.messages import format_size
from gformat._tasks.progress_bar import progress_bar


@click.command(short_help="Copy some partitions of a remote file.")
@click.argument("url")
@click.argument("output")
@click.option(
    "--partitions",
    metavar="3,4",
    callback=parsed(numbers),
    help="The partitions; ranges such as 0-7 work.  [default: all]",
)
@click.option("--blobs/--no-blobs", default=True, help="Copy the blobs too.  [default: yes]")
@click.option("--threads", type=int, metavar="N", help="Requests at once.  [default: 4]")
@shared.storage_options
@shared.force
def command(url: str, output: str, **options: Any) -> None:
    """Copy partitions from URL to OUTPUT, checking each block. After a failure, the same command resumes."""
    with progress_bar() as progress:
        gformat.fetch(url, output, progress=progress, **shared.given(options))
    say(f"{output}: {format_size(os.path.getsize(output))}")
