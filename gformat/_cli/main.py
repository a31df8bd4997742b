"""The `gformat` command. Exit status: 0 for success, 1 for bad data or a failed operation, 2 for wrong usage."""

from __future__ import annotations

import gc
import importlib
import io
import logging
import os
import signal
import sys
from typing import Any

import click

from gformat import __version__
from gformat._cli.terminal import NoteHandler, say, say_lines
from gformat._runtime.startup import INTERRUPTED, raising_interrupts
from gformat.errors import GFormatError, NotFoundError, OutOfRangeError, OutputExistsError, UsageError

COMMANDS = (
    "convert",
    "inspect",
    "validate",
    "show",
    "view",
    "diff",
    "export",
    "extract",
    "update",
    "hold-out",
    "split",
    "fetch",
    "shuffle",
    "compile",
)
_WRONG_CALLS = (UsageError, OutputExistsError, NotFoundError, OutOfRangeError)


class _Commands(click.Group):
    """Imports a command only when it is used, so that `inspect` does not load the builder."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f"gformat._cli.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        log = logging.getLogger("gformat")
        handler = NoteHandler()
        level = log.level
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (GFormatError, OSError, MemoryError) as error:
            say_lines(f"error: {str(error) or 'out of memory; pass a smaller --memory'}", error=True)
            # For `diff`, as for the system's, 1 means that the two differ.
            ctx.exit(2 if isinstance(error, _WRONG_CALLS) or ctx.invoked_subcommand == "diff" else 1)
        except KeyboardInterrupt:
            say("interrupted", error=True)
            ctx.exit(INTERRUPTED)
        finally:
            log.removeHandler(handler)
            log.setLevel(level)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="gformat")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """Convert, inspect and check partitioned graphs in .gf files."""
    ctx.with_resource(raising_interrupts())


def main() -> None:
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own pool keeps what it has freed
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a scheduler's stop cleans up too
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="gformat")
    finally:
        gc.freeze()  # no garbage is worth a last collection at exit
