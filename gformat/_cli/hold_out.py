from __future__ import annotations

from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import say
from gformat._tasks.progress_bar import progress_bar


@click.command("hold-out", short_help="Store the masks of a training, validation and test split.")
@click.argument("file")
@click.option("--val", type=float, metavar="SHARE", help="The share for validation.  [default: 0.1]")
@click.option("--test", type=float, metavar="SHARE", help="The share for the test.  [default: 0.1]")
@click.option(
    "--by", metavar="NAME", help="Data of times, or of the words train, valid and test.  [default: at random]"
)
@click.option("--node-type", metavar="NAME", help="Split the nodes of this type, which without types is `node`.")
@click.option("--relation", metavar="NAME", help="Split only this relation and its reverse: a name, or SRC:NAME:DST.")
@click.option("--seed", type=int, metavar="N", help="Of the random split.  [default: 0]")
@shared.resources
@click.option("--wait", is_flag=True, help="Wait for another update to end, and do not refuse.")
def command(file: str, **options: Any) -> None:
    """Split the edges or nodes of FILE, and store train_mask, val_mask and test_mask in it.

    An edge and its reverse fall together. A link loader then trains on, and samples, only the training edges.
    """
    with progress_bar() as progress:
        gformat.hold_out(file, progress=progress, **shared.given(options))
    say(f"updated {file}")
