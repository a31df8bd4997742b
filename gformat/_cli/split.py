from __future__ import annotations

from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import say
from gformat._cli.values import numbers, pairs, parsed
from gformat._tasks.progress_bar import progress_bar


@click.command(short_help="Cut a file into parts.")
@click.argument("file")
@click.argument("folder")
@click.option("--groups", type=int, metavar="N", help="Write N parts.  [default: one per partition]")
@click.option(
    "--group",
    multiple=True,
    metavar="3,4",
    callback=parsed(lambda items: [*map(numbers, items)]),
    help="The partitions of one part, in place of --groups; ranges such as 0-7 work.",
)
@click.option(
    "--tag",
    multiple=True,
    metavar="TAG=NAME,...",
    help="Move the data and blobs of these names to the side file TAG.gf.",
)
@shared.threads
@shared.storage_options
@shared.force
def command(file: str, folder: str, group: Any, tag: tuple[str, ...], **options: Any) -> None:
    """Write the partitions of FILE to FOLDER/part-00000.gf and so on. `convert` joins them again."""
    if group and options["groups"] is not None:
        raise gformat.UsageError("give either --groups or --group, not both")
    tags: dict[str, list[str]] = {}
    for name, names in pairs(tag):
        tags.setdefault(name, []).extend(names.split(","))
    options["groups"] = group or options["groups"]
    with progress_bar() as progress:
        paths = gformat.split(file, folder, tags=tags, progress=progress, **shared.given(options))
    for path in paths:
        say(str(path))
