from __future__ import annotations

from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import progress_bar, say
from gformat._container.sizes import format_size


@click.command(short_help="Shuffle the lines of files of any size.")
@click.argument("paths", nargs=-1, metavar="INPUT... OUTPUT")
@click.option("--seed", type=int, required=True, metavar="N", help="The same seed gives the same bytes.")
@click.option("--header", is_flag=True, help="Keep the first line first, in each output.")
@click.option("--shards", type=int, metavar="N", help="Write N files of equal line counts.")
@shared.resources
@shared.engine
@shared.storage_options
@shared.force
def command(paths: tuple[str, ...], **options: Any) -> None:
    """Write the lines of all INPUTs to OUTPUT in a uniformly random order."""
    inputs, output = shared.inputs_and_output(paths)
    with progress_bar() as progress:
        phases = gformat.shuffle(inputs, output, progress=progress, **shared.given(options))
    for phase in phases:
        say(f"{phase.name}: {phase.seconds:.2f} s, {format_size(phase.bytes / max(phase.seconds, 1e-6))}/s", error=True)
    if phases:
        say(f"{output}: {format_size(phases[-1].bytes)} shuffled in {sum(phase.seconds for phase in phases):.1f} s")
