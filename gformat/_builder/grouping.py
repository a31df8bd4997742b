"""The stage that finds the graphs of tables with a column of graph ids. Each graph may have its own node ids.

Graphs follow any that the collection has already, in the order of their ids, and so do the nodes within each. A node is
a pair of a graph and an id, so the graphs' ids, the nodes' ids and then the pairs are ranked. Afterwards the input is
like any other collection: its edges hold node numbers, and it lists the ids that it has.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.columns.ragged import RaggedBatch, join_runs, keep_values
from gformat._builder.columns.stray_words import refuse_stray_words
from gformat._builder.columns.uses import Use, batches_of, hand_out, release_ids, shown_id
from gformat._builder.ids.batches import BYTES_PER_ID, IdBatch, Ids, as_batch, common_kind, show_id
from gformat._builder.ids.ranking import rank_ids
from gformat._builder.records.loaded import GRAPH_ROLE, Loaded, LoadedInput
from gformat._builder.records.owners import roles_of
from gformat._formats.model import DATA, GRAPHS, GraphInput, NodeInput, Table, endpoint_types
from gformat._runtime.arrays import Array, partition_of
from gformat._tasks.chain import Chain, Records, chunked, counter, read_all
from gformat._tasks.gathering import gather
from gformat._tasks.runs import gather_runs
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

_NODE_IDS = "node_id"
_IF_WORDS_ARE_IDS = "if they are ids, save the table as Parquet, which has types"
_BATCH_ROWS = 1 << 20  # at most
_WINDOW_ROWS = 1 << 16


def find_graphs(workspace: Workspace, graph: GraphInput, loaded: LoadedInput) -> None:
    if not graph.has_graph_ids():
        return
    graph_ids = _rank_graphs(workspace, graph, loaded)
    # The new starts, the old ones with them, and a copy on their way out of a task.
    workspace.reserve(3 * 8 * len(graph_ids) * len(graph.starts), f"listing {len(graph_ids)} graphs")
    _list_ids(workspace, graph.nodes[GRAPHS], loaded, graph_ids, "the graphs' ids")
    starts = {name: _number_nodes(workspace, graph, name, loaded, len(graph_ids)) for name in graph.starts}
    for source in (*graph.edges, *graph.tables()):
        loaded.of(source).numbers.pop(GRAPH_ROLE, None)
    for edges in map(loaded.of, graph.edges):
        endpoints = {role: edges.numbers.pop(role) for role in ("src", "dst")}
        if edges.source.graph_column is None:
            _refuse_crossing(workspace, edges, endpoints, starts, graph_ids)
    for name, old in graph.starts.items():
        starts[name] = np.concatenate([old[:-1], starts[name]])
    graph.make_collection(starts)


def _rank_graphs(workspace: Workspace, graph: GraphInput, loaded: LoadedInput) -> Ids:
    """Each row with a graph id gets its graph's number among the new ones."""
    sources = [*graph.edges, *(table for name in graph.starts for table in graph.nodes[name].tables)]
    uses = [Use(loaded.of(source), GRAPH_ROLE) for source in sources if source.graph_column is not None]
    refuse_stray_words(workspace, uses, _IF_WORDS_ARE_IDS)
    tables = list(map(loaded.of, graph.nodes[GRAPHS].tables))
    batches = batches_of([*uses, *(Use(table, "ids") for table in tables)])
    release_ids(uses)
    ids, ranks = rank_ids(workspace, batches, common_kind(batches))
    hand_out(uses, ranks)
    if not _count_up(workspace, ids):
        _require_ids(tables)
    return ids


def _require_ids(tables: Sequence[Loaded]) -> None:
    for table in tables:
        if table.count and not table.ids("ids"):
            name = table.source.name
            raise InputError(
                f"{name} needs a column of ids, since graphs and their nodes are put in the order of those"
            )


def _number_nodes(workspace: Workspace, graph: GraphInput, name: str, loaded: LoadedInput, num_graphs: int) -> Array:
    """Puts node numbers in place of one type's ids. Returns where each new graph starts, and where the last ends."""
    nodes = graph.nodes[name]
    first = int(graph.starts[name][-1])
    tables = list(map(loaded.of, nodes.tables))
    _require_ids(tables)
    endpoints = [Use(loaded.of(source), role) for source in graph.edges for role in roles_of(source.relation, name)]
    refuse_stray_words(workspace, endpoints, _IF_WORDS_ARE_IDS)
    rows = [Use(table, "ids") for table in tables]
    paired = [use for use in (*endpoints, *rows) if use.loaded.source.graph_column is not None]
    unpaired = [use for use in (*endpoints, *rows) if use not in paired]

    batches = batches_of([*paired, *unpaired])
    distinct, ranks = rank_ids(workspace, batches, common_kind(batches), len(batches_of(paired)))
    hand_out([*paired, *unpaired], ranks)
    keys = _rank_pairs(workspace, paired, num_graphs, len(distinct))
    starts = workspace.run("plan", partial(_graph_starts, num_graphs, len(distinct)), keys)
    id_ranks = keys.apply(partial(_remainder, len(distinct)))
    ids = _take_ids(workspace, distinct, id_ranks)

    # Ids that tell all nodes apart go into the id map. Others become data, unless they count from 0 in each graph.
    are_distinct = len(ids) == len(distinct)
    are_listed = are_distinct and not _count_up(workspace, ids)
    if not are_distinct and not _count_up(workspace, ids, starts):
        _add_as_data(workspace, nodes, loaded, ids)
    if are_listed or nodes.ids is not None:
        numbers = _numbers(first, first + len(ids))
        _list_ids(workspace, nodes, loaded, ids if are_listed else numbers, "the nodes' ids")

    renumbered = endpoints if are_listed else [*endpoints, *rows]  # a table finds listed ids by itself
    if unpaired := [use for use in unpaired if use in renumbered]:
        if not are_distinct:
            source = unpaired[0].loaded.source.name
            raise InputError(f"{source} needs the column of graph ids too, since several graphs have the same node ids")
        _number_by_id(workspace, unpaired, id_ranks)
    for source, role in renumbered:
        source.numbers[role] = source.numbers[role].astype(np.int64).apply(partial(np.add, first))
        source.id_batches[role] = _as_batches(workspace, Ids("int64", source.numbers[role]))
    for table in tables:
        del table.numbers["ids"]
    return starts + first


def _rank_pairs(workspace: Workspace, uses: Sequence[Use], num_graphs: int, num_ids: int) -> Chain:
    """Each use gets the ranks of its pairs. A pair's key is its graph's number times `num_ids`, plus its id's rank."""
    if num_graphs * num_ids >= 2**63:
        raise InputError(f"{num_graphs} graphs with {num_ids} node ids are more than 63 bits can tell apart")
    pairs = [{"graph": source.numbers[GRAPH_ROLE], "id": source.numbers[role]} for source, role in uses]
    chunks = [chunk for each in pairs for chunk in chunked(each, _batch_rows(workspace))]
    keys, ranks = rank_ids(workspace, workspace.map("pair ids", partial(_pair_keys, num_ids), chunks), "int64")
    hand_out(uses, ranks)
    return keys.values


def _pair_keys(num_ids: int, pairs: Records, spill: Spill) -> IdBatch:
    return as_batch(pairs["graph"].read().astype(np.int64) * num_ids + pairs["id"].read(), spill)


def _remainder(divisor: int, keys: Array) -> Array:
    return keys % divisor


def _graph_starts(num_graphs: int, num_ids: int, keys: Chain, spill: Spill) -> Array:
    starts = np.zeros(num_graphs + 1, np.int64)
    for window in keys.windows():
        np.add.at(starts, window // num_ids + 1, 1)
    return starts.cumsum(out=starts)


def _take_ids(workspace: Workspace, ids: Ids, positions: Chain) -> Ids:
    if ids.offsets is None:
        return Ids(ids.kind, gather(workspace, ids.values, positions))
    runs, _ = join_runs([RaggedBatch("text", ids.offsets, ids.values)])
    offsets, values = gather_runs(workspace, ids.values, gather(workspace, runs, positions), _NODE_IDS)
    return Ids(ids.kind, values, offsets)


def _count_up(workspace: Workspace, ids: Ids, starts: Array | None = None) -> bool:
    """Whether the ids count from 0: throughout, or anew from each of some starts."""
    task = partial(_differs_from_count, np.zeros(1, np.int64) if starts is None else starts)
    return ids.kind == "int64" and _first_row(workspace, task, {"id": ids.values, "row": counter(len(ids))}) is None


def _differs_from_count(starts: Array, window: Mapping[str, Array]) -> Array:
    return window["id"] != window["row"] - starts[starts.searchsorted(window["row"], "right") - 1]


def _first_row(workspace: Workspace, test: Callable[[Mapping[str, Array]], Array], records: Records) -> int | None:
    """The first that passes a test of many rows at once."""

    def search(records: Records, spill: Spill) -> int | None:
        for number, window in enumerate(chunked(records, _WINDOW_ROWS)):
            if (passes := test(read_all(window))).any():
                return number * _WINDOW_ROWS + int(passes.argmax())
        return None

    return workspace.run("check ids", search, records)


def _number_by_id(workspace: Workspace, uses: Sequence[Use], id_ranks: Chain) -> None:
    """For sources without graph ids, where each id has one node."""
    by_id = sort_records(workspace, {"id": id_ranks, "node": counter(len(id_ranks))}, ["id"])["node"]
    for source, role in uses:
        row = _first_row(workspace, lambda window: window["id"] < 0, {"id": source.numbers[role]})
        if row is not None:
            shown = shown_id(workspace, source, role, row)
            raise source.error(row, f"there is no column of graph ids, and the node {shown} is in no graph")
        source.numbers[role] = gather(workspace, by_id, source.numbers[role])


def _refuse_crossing(
    workspace: Workspace, edges: Loaded, endpoints: Records, starts: Mapping[str, Array], graph_ids: Ids
) -> None:
    graphs = {}
    for role, name in zip(("src", "dst"), endpoint_types(edges.source.relation)):
        graphs[role] = endpoints[role].apply(partial(partition_of, starts[name]))
    row = _first_row(workspace, lambda window: window["src"] != window["dst"], graphs)
    if row is None:
        return

    def show(graphs: Records, spill: Spill) -> list[str]:
        numbers = [own.item(row) for own in graphs.values()]
        return [show_id(graph_ids.read(number, number + 1), 0) for number in numbers]

    first, second = workspace.run("check ids", show, graphs)
    raise edges.error(row, f"an edge joins the graphs {first} and {second}")


def _list_ids(workspace: Workspace, nodes: NodeInput, loaded: LoadedInput, ids: Ids, name: str) -> None:
    """Puts the ids of new nodes or graphs after the old ones. Those that have none get their numbers."""
    count = nodes.num_nodes or 0
    old = _as_batches(workspace, _numbers(0, count)) if nodes.ids is None else loaded.of(nodes.ids).ids("ids")
    nodes.ids = Table(name=name, pieces=[])
    loaded.sources[id(nodes.ids)] = Loaded(nodes.ids, count + len(ids), {"ids": [*old, *_as_batches(workspace, ids)]})


def _add_as_data(workspace: Workspace, nodes: NodeInput, loaded: LoadedInput, ids: Ids) -> None:
    table = Table(name="the nodes' ids", pieces=[])
    nodes.tables.append(table)
    values = workspace.run("copy ids", partial(_each_window, keep_values, _batch_rows(workspace)), ids)
    loaded.sources[id(table)] = Loaded(table, len(ids), values={DATA + _NODE_IDS: values})


def _numbers(start: int, stop: int) -> Ids:
    return Ids("int64", counter(stop).astype(np.int64)[start:])


def _as_batches(workspace: Workspace, ids: Ids) -> list[IdBatch]:
    return workspace.run("copy ids", partial(_each_window, as_batch, _batch_rows(workspace)), ids)


def _each_window(keep: Callable[[Any, Spill], Any], rows: int, ids: Ids, spill: Spill) -> list[Any]:
    return [keep(window, spill) for _, window in ids.windows(rows * BYTES_PER_ID)]


def _batch_rows(workspace: Workspace) -> int:
    return min(workspace.rows_per_task(BYTES_PER_ID), _BATCH_ROWS)
