from __future__ import annotations

import json
from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import bar, say, say_table
from gformat._runtime.messages import counted, format_size
from gformat._store.summary import column_type

_Facts = dict[str, Any]
_LONGEST_VALUE = 200


@click.command(short_help="Describe a file.")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the segments.")
@click.option("--segments", is_flag=True, help="List the segments.")
@click.option("--degrees", is_flag=True, help="Add a histogram of the degrees. It reads each indptr.")
@click.option(
    "--crossing/--no-crossing",
    default=None,
    help="Add the share of edges between partitions. It reads all edges.  [default: for small local files]",
)
@click.option(
    "--plot", metavar="OUT.png", help="Draw the partitions' balance, the degrees and the adjacency's density."
)
@shared.storage_options
@shared.force
def command(files: tuple[str, ...], as_json: bool, segments: bool, **options: Any) -> None:
    """Describe FILE, a URL, or the parts of one graph or their folder. By default only the header is read."""
    summary = gformat.inspect(files, segments=segments or as_json, **options)
    if as_json:
        click.echo(json.dumps(summary, indent=1))
        return
    _say_file(summary)
    if graphs := summary["graphs"]:
        columns = [_column(name, column) for name, column in graphs["data"].items()]
        say(", ".join([f"a collection: {counted(graphs['num_graphs'], 'graph')}", f"{graphs['ids']} ids", *columns]))
    for node_type in summary["node_types"]:
        _say_node_type(node_type)
    for relation in summary["relations"]:
        _say_relation(relation)
    for key, blob in summary["blobs"].items():
        say(f"blob {key}: {blob['dtype']}{list(blob['shape'])}")
    for key, value in summary["metadata"].items():
        if len(value) > _LONGEST_VALUE:
            value = value[:_LONGEST_VALUE] + "..."
        say(f"metadata {key}: {value}")
    if summary["build"] and summary["build"]["options"]:
        settings = ", ".join(f"{name}={value}" for name, value in summary["build"]["options"].items())
        say(f"built with {settings}")
    _say_partitions(summary["partitions"])
    for relation in summary["relations"]:
        for side, bins in relation.get("degrees", {}).items():
            _say_degrees(f"{side}-degree in {relation['name']}", bins)
    if segments:
        _say_segments(summary["segments"])


def _say_file(summary: _Facts) -> None:
    counts = [counted(summary[f"num_{noun}s"], noun) for noun in ("node", "edge", "partition")]
    say(f"{summary['file']}: {', '.join(counts)}")
    facts = [
        format_size(summary["file_bytes"]),
        "compressed" if summary["compressed"] else "raw",
        f"format version {summary['format_version']}",
        f"generation {summary['generation']}",
    ]
    if summary["graph_id"]:
        facts.append(f"a part of {summary['graph_id']}")
    say("  " + ", ".join(facts))
    if summary["indptr_bytes_saved"]:
        say(f"  {format_size(summary['indptr_bytes_saved'])} saved against globally sized indptrs")
    if "sparse-rows" in summary["features"]:
        saved = summary["sparse_rows_bytes_saved"]
        effect = "more saved" if saved >= 0 else "spent"
        say(f"  {format_size(abs(saved))} {effect} by sparse rows")
    if summary["features"]:
        say(f"  needs a reader with {', '.join(summary['features'])}")
    if summary["dead_bytes"]:
        say(f"  {format_size(summary['dead_bytes'])} of dead bytes, which `gformat convert` reclaims")
    if summary.get("crossing_share") is not None:
        say(f"  {summary['crossing_share']:.1%} of the edges cross partitions")


def _say_node_type(node_type: _Facts) -> None:
    facts = [counted(node_type["num_nodes"], "node")]
    if node_type["num_retired"]:
        facts.append(f"{node_type['num_retired']:,} of them retired")
    facts.append(f"{node_type['ids']} ids")
    facts += [_column(name, column) for name, column in node_type["data"].items()]
    say(f"node type {node_type['name']}: {', '.join(facts)}")


def _say_relation(relation: _Facts) -> None:
    facts = [
        counted(relation["num_edges"], "edge"),
        " and ".join(relation["layouts"]),
        f"{relation['row_order']} order",
    ]
    if relation["mirrored"]:
        facts.append("mirrored")
    if relation["reverse"] == relation["name"] and relation["src_type"] == relation["dst_type"]:
        facts.append("symmetric")
    elif relation["reverse"]:
        facts.append(f"the reverse of {relation['reverse']}")
    if relation["sparse_rows"]:
        facts.append("sparse rows")
    facts += [f"{name} {relation[name]}" for name in ("indices", "weights", "edge_ids") if relation[name]]
    facts += [_column(name, column) for name, column in relation["data"].items()]
    key = ":".join(relation[name] for name in ("src_type", "name", "dst_type"))
    say(f"relation {key}: {', '.join(facts)}")


def _column(name: str, column: _Facts) -> str:
    text = f"{name} {column_type(column)}"
    if column["is_time"]:
        text += " (the time)"
    if column["tag"]:
        text += f" (side file {column['tag']})"
    return text


def _say_partitions(partitions: list[_Facts]) -> None:
    all_edges = [partition["num_edges"] for partition in partitions]
    total = max(sum(all_edges), 1)
    most = max(1, *all_edges)
    rows = []
    for number, partition in enumerate(partitions):
        edges = partition["num_edges"]
        picture = bar(edges / most)
        if not partition["present"]:
            picture += " (absent)"
        rows.append((number, partition["offset"], partition["num_nodes"], edges, f"{edges / total:.1%}", picture))
    say()
    say_table(("partition", "offset", "nodes", "edges", "share", ""), rows, left=[5])


def _say_degrees(title: str, bins: list[_Facts]) -> None:
    most = max([1, *(each["nodes"] for each in bins)])
    rows = []
    for each in bins:
        span = f"{each['min']:,}"
        if each["max"] > each["min"]:
            span += f" to {each['max']:,}"
        rows.append((span, each["nodes"], bar(each["nodes"] / most)))
    say()
    say_table((title, "nodes", ""), rows, left=[2])


def _say_segments(segments: list[_Facts]) -> None:
    fields = ("offset", "size", "plain_size", "alignment", "codec")
    rows = [[*(segment[name] for name in fields), ", ".join(segment["names"])] for segment in segments]
    say()
    say_table((*fields, "names"), rows, left=[4, 5])
