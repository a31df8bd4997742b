from __future__ import annotations

import time
from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.flags import flags
from gformat._cli.terminal import say
from gformat._tasks.options import JobOptions
from gformat._tasks.progress_bar import progress_bar


@click.command(short_help="Shuffle the lines of files of any size.")
@click.argument("paths", nargs=-1, metavar="INPUT... OUTPUT")
@click.option("--seed", type=int, required=True, metavar="N", help="The same seed gives the same bytes.")
@click.option("--header/--no-header", default=None, help="Keep the first line first.  [default: in a table]")
@click.option("--quoting/--no-quoting", default=None, help="Refuse a line that ends in a quote.  [default: in a table]")
@click.option("--shards", type=int, metavar="N", help="Write N files of equal line counts.")
@shared.resources
@flags(JobOptions, "engine")
@shared.storage_options
@shared.force
def command(paths: tuple[str, ...], **options: Any) -> None:
    """Write the lines of all INPUTs to OUTPUT in a uniformly random order."""
    inputs, output = shared.inputs_and_output(paths)
    start = time.perf_counter()
    with progress_bar() as progress:
        gformat.shuffle(inputs, output, progress=progress, **shared.given(options))
    if not shared.is_worker(options["engine"]):
        say(f"{output}: shuffled in {time.perf_counter() - start:.1f} s")
