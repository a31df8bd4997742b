from __future__ import annotations

from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import say, say_lines


@click.command(short_help="Check a file against every rule of the specification.")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--max-faults", type=int, metavar="N", help="Stop after this many faults in a file.  [default: 100]")
@shared.threads
@shared.storage_options
def command(files: tuple[str, ...], **options: Any) -> None:
    """Check the structure, checksums and invariants of each FILE, and list each fault with its rule and position."""
    failed = False
    for file in files:
        try:
            gformat.validate(file, **shared.given(options))
            say(f"{file}: valid")
        except gformat.FormatError as error:
            failed = True
            say_lines(f"error: {error}", error=True)
    if failed:
        raise SystemExit(1)
