"""Options that several commands share, and the parsing of their values."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

import click

from gformat.errors import UsageError

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def parsed(parse: Callable[[Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """A callback that leaves an option that was not given as None."""
    return lambda context, parameter, value: None if value in (None, ()) else parse(value)


def number(text: str) -> int:
    if not re.fullmatch(r"\s*[0-9][0-9_]{0,30}\s*", text):
        raise click.BadParameter(f"{text!r} is not a whole number")
    return int(text.replace("_", ""))


def numbers(text: str) -> list[int]:
    """3,4 or 0-7."""
    found: list[int] = []
    for item in text.split(","):
        first, _, last = item.partition("-")
        if not number(first) <= number(last or first) <= 1 << 20:
            raise click.BadParameter(f"{item!r} is not a range of partitions")
        found += range(number(first), number(last or first) + 1)
    return found


def pairs(items: Iterable[str]) -> list[tuple[str, str]]:
    if bad := [item for item in items if "=" not in item]:
        raise click.BadParameter(f"expected NAME=VALUE, but found {bad[0]!r}")
    return [(item.partition("=")[0], item.partition("=")[2]) for item in items]


def _alignments(items: Iterable[str]) -> dict[str, list[int]]:
    requests: dict[str, list[int]] = {}
    for pattern, _, value in (item.rpartition("=") for item in items):
        requests.setdefault(pattern or "*", []).append(number(value))
    return requests


def read_blobs(items: Iterable[str]) -> list[tuple[str, Any]]:
    from gformat._formats.file_array import whole_file

    return [(key, whole_file(path)) for key, path in pairs(items)]


def compression(options: dict[str, Any]) -> None:
    """Joins the three flags into the one keyword that Python takes."""
    level, patterns = options.pop("compress_level"), options.pop("compress_only")
    if options["compress"] or level is not None or patterns:
        options["compress"] = dict.fromkeys(patterns or ["*"], True if level is None else level)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def inputs_and_output(paths: tuple[str, ...]) -> tuple[list[str], str]:
    if len(paths) < 2 or paths[-1] == "-":
        raise UsageError("name one or more inputs, and then the file to write")
    return list(paths[:-1]), paths[-1]


force = click.option("-f", "--force", is_flag=True, help="Replace the output if it exists.")
threads = click.option("--threads", type=int, metavar="N", help="Threads to use.  [default: all cores]")
storage_options = click.option(
    "--storage-option",
    "storage_options",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parsed(lambda items: {k: {"true": True, "false": False}.get(v, v) for k, v in pairs(items)}),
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
engine = click.option("--engine", type=click.Choice(["local", "mpi"]), help="Run tasks on threads, or on MPI ranks.")
storage = together(
    click.option(
        "--align",
        multiple=True,
        metavar="[PATTERN=]N",
        callback=parsed(_alignments),
        help="Align all arrays, or those that match, to N bytes too.",
    ),
    click.option("--compress", is_flag=True, help="Compress the arrays with zstd."),
    click.option("--compress-level", type=int, metavar="N", help="Compress at this level, 1 to 22.  [default: 3]"),
    click.option(
        "--compress-only",
        multiple=True,
        metavar="PATTERN",
        help="Compress only the arrays that match, such as indices.",
    ),
)
data = together(
    click.option(
        "--node-data",
        multiple=True,
        metavar="[NAME=]FILE",
        help="Node data: .npy, .npz, Parquet, or a text table with ids.",
    ),
    click.option("--edge-data", multiple=True, metavar="[NAME=]FILE", help="Edge data, with a row per input record."),
    click.option("--id-column", metavar="COL", help="The id column of node tables, or `none` for rows in node order."),
    click.option(
        "--unknown-ids",
        type=click.Choice(["error", "add", "drop"]),
        help="For a table's id that no edge has.  [default: error]",
    ),
    click.option(
        "--missing-ids", type=click.Choice(["error", "fill"]), help="For a node that a table lacks.  [default: error]"
    ),
    click.option(
        "--feature-dtype",
        type=click.Choice(["float16", "bfloat16", "float32"]),
        help="Cast data that is floating-point.",
    ),
    click.option(
        "--blob", "blobs", multiple=True, metavar="KEY=FILE", callback=parsed(read_blobs), help="Store a file's bytes."
    ),
    click.option(
        "--metadata",
        multiple=True,
        metavar="KEY=VALUE",
        callback=parsed(lambda items: dict(pairs(items))),
        help="Store a text.",
    ),
)


def is_worker(engine: str | None) -> bool:
    """Whether this process is an MPI rank that only ran tasks, and so has nothing to report."""
    if engine != "mpi":
        return False
    from mpi4py import MPI

    return MPI.COMM_WORLD.rank != 0
