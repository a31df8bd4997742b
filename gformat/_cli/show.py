from __future__ import annotations

import base64
import json
import math
from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import say, say_lines
from gformat._runtime.messages import counted

_VALUES_SHOWN = 8  # of a list
_CHARACTERS_SHOWN = 256
_EMPTY_SHOWN_UP_TO = 8  # entries for a relation and direction; a knowledge graph has thousands, nearly all empty


@click.command(short_help="Print a node's data, degrees and first neighbours.")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.argument("id")
@click.option("--node-type", metavar="NAME", help="The node's type, where several have that id.")
@click.option("--graph", is_flag=True, help="ID is that of a graph in a collection.")
@click.option("--limit", type=int, metavar="N", help="Neighbours to list per relation and direction.  [default: 10]")
@click.option(
    "--scan/--no-scan",
    default=None,
    help="Pass over all edges for a direction whose layout is not stored.  [default: where that is quick]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every value in full.")
@shared.storage_options
def command(files: tuple[str, ...], id: str, as_json: bool, **options: Any) -> None:
    """Print what FILE, a URL or the parts of a graph hold for the node with the original id ID.

    Put -- before an id that starts with a hyphen.
    """
    node = gformat.show(list(files), id, **shared.given(options))
    if as_json:
        say_lines(json.dumps(_without_nans(node), indent=2))
    elif options["graph"]:
        _print_graph(node)
    else:
        _print(node)


def _without_nans(value: Any) -> Any:
    """JSON has no such numbers, so they become the texts "NaN", "Infinity" and "-Infinity". Bytes become Base64."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, dict):
        return {key: _without_nans(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nans(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value


def _print_row(title: str, row: dict[str, Any]) -> None:
    say(f"{title}, in partition {row['partition']}")
    for name, value in row["data"].items():
        say(f"  {name}: {_text(value)}")


def _print_graph(graph: dict[str, Any]) -> None:
    _print_row(f"graph {graph['id']}: number {graph['graph']}", graph)
    for entry in graph["nodes"]:
        say(f"{entry['node_type']}: {counted(entry['count'], 'node')} from number {entry['first']}")
    for entry in graph["edges"]:
        say(f"{':'.join(entry['relation'])}: {counted(entry['count'], 'edge')}")


def _print(node: dict[str, Any]) -> None:
    of_graph = f" of graph {node['graph']}" if "graph" in node else ""
    _print_row(f"{node['node_type']} {node['id']}{of_graph}: number {node['node']}", node)
    entries = node["edges"]
    if len(entries) > _EMPTY_SHOWN_UP_TO:
        entries = [entry for entry in entries if entry["degree"]]
    for entry in entries:
        _print_edges(entry)
    unknown = [entry["direction"] for entry in node["edges"] if entry["degree"] is None]
    if unknown:
        say(f"{unknown[0]}-edges are not stored by node; --scan finds them by a pass over the whole graph")


def _print_edges(entry: dict[str, Any]) -> None:
    if entry["degree"] is None:
        return
    say(f"{':'.join(entry['relation'])}: {counted(entry['degree'], entry['direction'] + '-edge')}")
    arrow = "<-" if entry["direction"] == "in" else "->"
    for neighbor in entry["neighbors"]:
        facts = [f"{name}={_text(value)}" for name, value in neighbor["data"].items()]
        if "weight" in neighbor:
            facts.insert(0, f"weight={_text(neighbor['weight'])}")
        name = "(its id is in another part)" if neighbor["id"] is None else neighbor["id"]
        say("  ".join([f"  {arrow} {name}", *facts]))
    unlisted = entry["degree"] - len(entry["neighbors"])
    if unlisted and entry["neighbors"]:
        say(f"  and {unlisted:,} more")


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, bytes):
        return f"{counted(len(value), 'byte')}, from {value[:_VALUES_SHOWN].hex(' ')} on"
    if isinstance(value, str) and len(value) > _CHARACTERS_SHOWN:
        return f"{value[:_CHARACTERS_SHOWN]}... {len(value):,} characters in all"
    if not isinstance(value, list):
        return str(value)
    items = [_text(item) for item in value[:_VALUES_SHOWN]]
    if len(value) > _VALUES_SHOWN:
        items.append(f"... {len(value):,} in all")
    return f"[{', '.join(items)}]"
