"""Options that several commands share. It must not import the builder, which `inspect` does without."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import click

from gformat._cli.values import pairs, parsed
from gformat.errors import UsageError

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def inputs_and_output(paths: tuple[str, ...]) -> tuple[list[str], str]:
    if len(paths) < 2 or paths[-1] == "-":
        raise UsageError("name one or more inputs, and then the file to write")
    return list(paths[:-1]), paths[-1]


def _storage_options(items: Sequence[str]) -> dict[str, str | bool]:
    if not all("=" in item for item in items):
        raise click.BadParameter("expected NAME=VALUE")  # the item may be a secret, so it is not shown
    booleans = {"true": True, "false": False}
    return {name: booleans.get(value, value) for name, value in pairs(items)}


force = click.option("-f", "--force", is_flag=True, help="Replace the output if it exists.")
threads = click.option("--threads", type=int, metavar="N", help="Threads to use.  [default: all cores]")
storage_options = click.option(
    "--storage-option",
    "storage_options",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parsed(_storage_options),
    help="An fsspec option for URLs, such as endpoint_url=... or anon=true.",
)
resources = together(
    click.option(
        "--memory",
        metavar="SIZE",
        help="Bound on the process's peak memory, such as 512M.  [default: from what is free]",
    ),
    click.option("--temp-dir", metavar="FOLDER", help="Where scratch files go.  [default: beside the output]"),
    threads,
)
