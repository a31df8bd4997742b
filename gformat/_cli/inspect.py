from __future__ import annotations

import json
import logging
from typing import Any

import click

import gformat
from gformat._cli import options as shared
from gformat._cli.terminal import bar, printable, say, say_table
from gformat._graph.views import store_of
from gformat._messages import counted, format_size
from gformat._store.statistics import crossing_share, degree_histogram
from gformat._store.summary import summarize

_QUICK_EDGES = 1 << 22  # up to here, a pass over a local file's edges is too short to notice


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
def command(
    files: tuple[str, ...],
    as_json: bool,
    segments: bool,
    degrees: bool,
    crossing: bool | None,
    plot: str | None,
    force: bool,
    storage_options: Any,
) -> None:
    """Describe FILE, a URL, or the parts of one graph or their folder. By default only the header is read."""
    with gformat.open(list(files), access="read", storage_options=storage_options) as graph:
        summary = summarize(store_of(graph), segments or as_json)
        local = not any(container.source.remote for container in store_of(graph).parts.containers)
        if crossing or (
            crossing is None and local and graph.num_edges <= _QUICK_EDGES and 1 < graph.num_partitions <= 1024
        ):
            try:
                summary["crossing_share"] = crossing_share(store_of(graph))
            except gformat.FormatError as error:
                if crossing:
                    raise
                logging.getLogger("gformat").warning("%s", error)
        for key, relation in zip(graph.relations if degrees else (), summary["relations"]):
            layouts = {
                "in" if name == "csc" else "out": store_of(graph[key]).layout(name) for name in relation["layouts"]
            }
            relation["degrees"] = {side: degree_histogram(layout) for side, layout in layouts.items()}
        if plot:
            from gformat._cli.plot import draw

            draw(graph, summary, plot, force)
    if as_json:
        click.echo(json.dumps(summary, indent=1))
    else:
        _print(summary)


def _columns(data: dict[str, Any]) -> list[str]:
    notes = (("labels", "labels"), ("time_unit", "{} since 1970"), ("tag", "side file {}"))
    return [
        " ".join([printable(name), column["dtype"] + (str(list(column["row_shape"])) if column["row_shape"] else "")])
        + "".join(f" ({printable(text.format(column[key]))})" for key, text in notes if column[key])
        for name, column in data.items()
    ]


def _print(summary: dict[str, Any]) -> None:
    counts = (counted(summary[f"num_{noun}s"], noun) for noun in ("node", "edge", "partition"))
    say(f"{printable(summary['file'])}: {', '.join(counts)}")
    facts = [format_size(summary["file_bytes"]), "compressed" if summary["compressed"] else "raw"]
    facts += [f"format version {summary['format_version']}", f"generation {summary['generation']}"]
    say("  " + ", ".join(facts) + f", a part of {printable(summary['graph_id'])}" * bool(summary["graph_id"]))
    say(f"  {format_size(summary['indptr_bytes_saved'])} saved against globally sized indptrs")
    if "sparse-rows" in summary["features"]:
        saved = summary["sparse_rows_bytes_saved"]
        say(f"  {format_size(abs(saved))} {'more saved' if saved >= 0 else 'spent'} by sparse rows")
    if summary["features"]:
        say(f"  needs a reader with {', '.join(summary['features'])}")
    if summary["dead_bytes"]:
        say(f"  {format_size(summary['dead_bytes'])} of dead bytes, which `gformat convert` reclaims")
    if summary.get("crossing_share") is not None:
        say(f"  {summary['crossing_share']:.1%} of the edges cross partitions")
    for nodes in summary["node_types"]:
        facts = [counted(nodes["num_nodes"], "node"), f"{nodes['ids']} ids", *_columns(nodes["data"])]
        if nodes["num_retired"]:
            facts.insert(1, f"{nodes['num_retired']:,} of them retired")
        say(f"node type {printable(nodes['name'])}: {', '.join(facts)}")
    for relation in summary["relations"]:
        facts = [
            counted(relation["num_edges"], "edge"),
            " and ".join(relation["layouts"]),
            f"{relation['row_order']} order",
        ]
        facts += [fact.replace("_", " ") for fact in ("mirrored", "sparse_rows") if relation[fact]]
        facts += [f"{name} {relation[name]}" for name in ("indices", "weights", "edge_ids") if relation[name]]
        key = ":".join(printable(relation[name]) for name in ("src_type", "name", "dst_type"))
        say(f"relation {key}: {', '.join([*facts, *_columns(relation['data'])])}")
    for key, blob in summary["blobs"].items():
        say(f"blob {printable(key)}: {blob['dtype']}{list(blob['shape'])}")
    for key, value in summary["metadata"].items():
        say(f"metadata {printable(key)}: {printable(value[:200])}{'...' * (len(value) > 200)}")
    _print_tables(summary)


def _print_tables(summary: dict[str, Any]) -> None:
    total, most = max(summary["num_edges"], 1), max(1, *(row["num_edges"] for row in summary["partitions"]))
    say()
    rows = (
        (
            i,
            p["offset"],
            p["num_nodes"],
            p["num_edges"],
            f"{p['num_edges'] / total:.1%}",
            bar(p["num_edges"] / most) + " (absent)" * (not p["present"]),
        )
        for i, p in enumerate(summary["partitions"])
    )
    say_table(("partition", "offset", "nodes", "edges", "share", ""), rows, left=[5])
    for relation in summary["relations"]:
        for side, bins in relation.get("degrees", {}).items():
            say()
            most = max(1, *(row["nodes"] for row in bins))
            counts = (
                (f"{b['min']:,}" + f" to {b['max']:,}" * (b["max"] > b["min"]), b["nodes"], bar(b["nodes"] / most))
                for b in bins
            )
            say_table((f"{side}-degree in {printable(relation['name'])}", "nodes", ""), counts, left=[2])
    if "segments" in summary:
        say()
        fields = ("offset", "size", "plain_size", "alignment", "codec")
        listed = ([*(segment[name] for name in fields), ", ".join(segment["names"])] for segment in summary["segments"])
        say_table((*fields, "names"), listed, left=[4, 5])
