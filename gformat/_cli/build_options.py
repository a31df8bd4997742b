"""Options of the commands that run the builder."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import click

from gformat._builder.options import CHOICES
from gformat._cli.options import Decorator, together
from gformat._cli.values import number, pairs, parsed
from gformat._tasks.engines import ENGINES
from gformat._tasks.file_array import whole_file


def choice(name: str, text: str) -> Decorator:
    return click.option("--" + name.replace("_", "-"), type=click.Choice(CHOICES[name]), help=text)


def _alignments(items: Iterable[str]) -> dict[str, list[int]]:
    requests: dict[str, list[int]] = {}
    for pattern, _, value in (item.rpartition("=") for item in items):
        requests.setdefault(pattern or "*", []).append(number(value))
    return requests


def _blobs(items: Iterable[str]) -> list[tuple[str, Any]]:
    return [(key, whole_file(path)) for key, path in pairs(items)]


def join_compression(options: dict[str, Any]) -> None:
    """Joins the three flags into the one keyword that Python takes."""
    level = options.pop("compress_level")
    patterns = options.pop("compress_only")
    if options["compress"] or level is not None or patterns:
        options["compress"] = dict.fromkeys(patterns or ["*"], True if level is None else level)
    else:
        options["compress"] = None  # so that a file which grows stays as it is


engine = click.option("--engine", type=click.Choice(ENGINES), help="Run tasks on threads, or on MPI ranks.")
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


def data_with(missing_ids: Decorator) -> Decorator:
    return together(
        click.option(
            "--node-data",
            multiple=True,
            metavar="[NAME=]FILE",
            help="Node data: .npy, .npz, Parquet, or a text table with ids.",
        ),
        click.option(
            "--edge-data", multiple=True, metavar="[NAME=]FILE", help="Edge data, with a row per input record."
        ),
        click.option(
            "--id-column", metavar="COL", help="The id column of node tables, or `none` for rows in node order."
        ),
        choice("unknown_ids", "For a table's id that no edge has.  [default: error]"),
        missing_ids,
        choice("feature_dtype", "Cast data that is floating-point, or quantize it to 8 or 4 bits."),
        click.option(
            "--blob", "blobs", multiple=True, metavar="KEY=FILE", callback=parsed(_blobs), help="Store a file's bytes."
        ),
        click.option(
            "--metadata",
            multiple=True,
            metavar="KEY=VALUE",
            callback=parsed(lambda items: dict(pairs(items))),
            help="Store a text.",
        ),
    )


data = data_with(choice("missing_ids", "For a node that a table lacks.  [default: error]"))


def is_worker(engine: str | None) -> bool:
    """Whether this process is an MPI rank that only ran tasks, and so has nothing to report."""
    if engine != "mpi":
        return False
    from mpi4py import MPI

    return MPI.COMM_WORLD.rank != 0
