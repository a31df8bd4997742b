from __future__ import annotations

import json
from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import say, say_lines
from gformat._formats.model import GRAPHS
from gformat._tasks.progress_bar import progress_bar

_MARKS = {"added": "+", "removed": "-", "changed": "~"}


@click.command(short_help="Say whether two files hold the same graph, or how they differ.")
@click.argument("first")
@click.argument("second")
@click.option("--limit", type=int, metavar="N", help="Examples to list of each kind of difference.  [default: 5]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--memory", metavar="SIZE", help="Bound on the process's peak memory.  [default: from what is free]")
@click.option("--temp-dir", metavar="FOLDER", help="Where scratch files go.  [default: the system's folder]")
@shared.threads
@shared.storage_options
def command(first: str, second: str, as_json: bool, **options: Any) -> None:
    """Compare the nodes, edges and data of FIRST and SECOND by original id. Each is a file, URL or folder of parts.

    Partitions, layouts, compression and node numbers do not count. The exit status is 0 for the same graph, 1 for
    different ones, and 2 for an error.
    """
    with progress_bar() as progress:
        found = gformat.diff(first, second, progress=progress, **shared.given(options))
    if as_json:
        say_lines(json.dumps(found, indent=2))
    else:
        _print(found)
    if not found["same"]:
        raise SystemExit(1)


def _print(found: dict[str, Any]) -> None:
    if found["same"]:
        say("the same graph")
    for entry in found["nodes"]:
        _print_entry("graphs" if entry["node_type"] == GRAPHS else f"nodes of {entry['node_type']}", entry)
    for entry in found["edges"]:
        _print_entry(f"edges of {':'.join(entry['relation'])}", entry)
    for note in found["notes"]:
        say(f"note: {note}")


def _print_entry(title: str, entry: dict[str, Any]) -> None:
    facts = [f"{entry[kind]:,} {kind}" for kind in _MARKS if entry[kind]]
    if entry["only_in"]:
        facts.insert(0, f"only in the {entry['only_in']} file")
    say(f"{title}: {', '.join(facts) or 'other columns'}")
    for kind, names in entry["columns"].items():
        if names:
            say(f"  columns {kind}: {', '.join(names)}")
    for kind, examples in entry["examples"].items():
        for example in examples:
            ids = example if "relation" in entry else [example]
            say(f"  {_MARKS[kind]} {' -> '.join(map(str, ids))}")
