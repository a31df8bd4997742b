"""`export`: puts the edges back in input order, with their original ids, for a writer of another format."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from gformat._arguments import as_path
from gformat._arrays import Array
from gformat._builder.reading import load_sources
from gformat._builder.values import value_columns
from gformat._container.output import check_output, new_file
from gformat._formats.exports import Listing, Windows, choose_writer
from gformat._formats.gf import edge_source, id_bytes, open_checked
from gformat._formats.model import DATA
from gformat._formats.options import ReadOptions
from gformat._graph.graph import Graph
from gformat._graph.nodes import NodeType
from gformat._graph.relations import Relation, RelationKey
from gformat._jit.threads import thread_count
from gformat._messages import file_errors
from gformat._store.columns import StoredColumn
from gformat._store.store import open_store
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Records, num_rows, row_bytes
from gformat._tasks.engines import Engine
from gformat._tasks.job import JobOptions, start_job
from gformat._tasks.progress import Progress
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Workspace
from gformat.errors import UsageError

_log = logging.getLogger("gformat")


def export(
    path: Any,
    output: Any,
    *,
    format: str | None = None,
    relation: RelationKey | str | None = None,
    escape: bool = True,
    memory: int | str | None = None,
    temp_dir: Any = None,
    threads: int | None = None,
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes the edges as csv, tsv, parquet, mtx or npz, by the output's extension unless `format` says.

    With several node types, `relation` picks one. In text, `escape` puts an apostrophe before an id or label that a
    spreadsheet would run as a formula; `convert` takes it off again.
    """
    job = JobOptions(memory, temp_dir, threads, progress=progress)
    kind, write = choose_writer(as_path(output), format, escape)
    check_output(output, force)
    parts = (
        path._parts.reopen("read")
        if isinstance(path, Graph)
        else open_store(path, storage_options=storage_options).parts
    )
    with open_checked(parts) as graph, start_job(Engine(thread_count(threads)), output, job) as workspace:
        relations = [graph[key] for key in graph.relations]
        if relation is not None or len(graph.node_types) > 1 or kind == "mtx" or not relations:
            if relation is None and len(relations) > 1:
                names = [":".join(key) for key in graph.relations[:50]]
                raise UsageError(f"this export takes one relation; pick one of {names} with --relation")
            relations = [graph._named_relation(relation)]
        listing = _listing(workspace, relations, numbers=kind == "mtx", named=relation is None)
        with (
            new_file(output, force) as file,
            file_errors("write", output),
            open(file.descriptor, "wb", closefd=False) as stream,
        ):
            write(stream, listing)


def _in_input_order(workspace: Workspace, relation: Relation) -> Records:
    (loaded,) = load_sources(workspace, [edge_source(relation, ReadOptions())])
    records, _ = value_columns(workspace, [loaded], np.int32)
    for role in ("src", "dst"):
        parts = [batch.numbers for batch in loaded.id_batches.pop(role)]  # type: ignore[union-attr]
        records[role] = Chain(parts, np.result_type(*(part.dtype for part in parts)))
    if "ids" not in records:
        _log.warning("%s has no edge ids, so the edges come in stored order", relation._parts.name)
        return records
    records = sort_records(workspace, records, ["ids"])
    del records["ids"]
    return records


def _schema(records: Records) -> dict[str, tuple[str, tuple[int, ...]]]:
    """The dtype and row shape of each column but the ends."""
    return {name: (each.dtype.name, each.row_shape) for name, each in records.items() if name not in ("src", "dst")}


def _listing(workspace: Workspace, relations: Sequence[Relation], numbers: bool, named: bool) -> Listing:
    first = relations[0]
    lists = [_in_input_order(workspace, relation) for relation in relations]
    if any(_schema(records) != _schema(lists[0]) for records in lists):
        raise UsageError("the relations have different columns, so export them one by one, with --relation")
    size = row_bytes(lists[0]) + 8 * (id_bytes(first._src) + id_bytes(first._dst))
    step = min(workspace.rows_per_task(size // 2), 1 << 20)

    def column(name: str, decode: Callable[[Relation, Array], Any], report: bool = False) -> Windows:
        def windows() -> Iterator[Any]:
            for relation, records in zip(relations, lists):
                for start in range(0, num_rows(records) or 1, step):
                    if report:
                        workspace.progress("write", start, num_rows(records))
                    yield decode(relation, records[name][start : start + step].read())

        return windows

    columns = {
        "src": column(
            "src", lambda relation, nodes: nodes if numbers else _original(relation._src, nodes), report=True
        ),
        "dst": column("dst", lambda relation, nodes: nodes if numbers else _original(relation._dst, nodes)),
    }
    if named and len(relations) > 1:
        columns["relation"] = column(
            "src", lambda r, rows: Strings.from_objects([r.key[1]]).take(np.zeros(len(rows), int))
        )
    if "weights" in lists[0]:
        columns["weight"] = column("weights", lambda _, weights: weights)
    data = {name: column(DATA + name, partial(_decode_edges, name)) for name in first.partitions._data}
    ends = {node_type.name: node_type for node_type in (first._src, first._dst)}
    listing = Listing(first.key, sum(map(num_rows, lists)), columns, data)
    listing.num_nodes = {name: node_type.num_nodes for name, node_type in ends.items()}
    listing.mapped = any(node_type.ids.kind != "kept" for node_type in ends.values())
    if len(ends) == 1:
        count = first._src.num_nodes
        listing.node_ids = partial(
            _ranges, count, step, lambda start, stop: first._src.ids._take(np.arange(start, stop))
        )
        for name, stored in first._src._data.items():
            rows = workspace.rows_per_task(stored.row_bytes + 64)
            listing.node_data[name] = partial(_ranges, count, rows, partial(_decode_nodes, stored))
    elif names := [name for node_type in ends.values() for name in node_type._data]:
        logging.getLogger("gformat").warning("left out the node data %s: the ends are of two node types", names)
    return listing


def _ranges(count: int, step: int, read: Callable[[int, int], Any]) -> Iterator[Any]:
    return (read(start, min(start + step, count)) for start in range(0, count or 1, step))


def _original(node_type: NodeType, nodes: Array) -> Array | Strings:
    if node_type.ids.kind in ("kept", "integer"):
        return node_type.ids._take(nodes.astype(np.int64))
    distinct, places = np.unique(nodes, return_inverse=True)
    texts = node_type.ids._take(distinct.astype(np.int64))
    assert isinstance(texts, Strings)
    return texts.take(places)


def _decode_edges(name: str, relation: Relation, values: Array) -> Any:
    return _decode(relation.partitions._data[name], values)


def _decode_nodes(column: StoredColumn, start: int, stop: int) -> Any:
    return _decode(column, column.read(start, stop))


def _decode(column: StoredColumn, values: Array) -> Any:
    """Labels for codes, and dates for counts."""
    if column.labels is not None and values.ndim == 1:
        return column.label_texts(values)
    return (
        values.astype(np.int64).view(f"M8[{column.time_unit}]")
        if column.time_unit and values.dtype.kind == "i"
        else values
    )
