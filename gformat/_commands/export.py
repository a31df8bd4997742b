"""`export`: gives the nodes, or the edges in input order, to a writer of another format."""

from __future__ import annotations

import contextlib
import io
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import IO, Any

from gformat._commands.input_order import in_input_order
from gformat._files.locations import writable
from gformat._files.output import check_output, new_file
from gformat._formats.export.choice import can_hold, export_format
from gformat._formats.export.listing import Listing
from gformat._formats.export.matrix_market import write_matrix_market
from gformat._formats.export.npz import write_npz
from gformat._formats.export.parquet import edge_note, node_note, write_parquet
from gformat._formats.export.text import with_types, write_delimited
from gformat._formats.gf import open_checked
from gformat._graph.graph import GraphSource, open_own
from gformat._graph.tables.edges import EdgeTable
from gformat._graph.tables.nodes import NodeTable
from gformat._graph.tables.values import Cells, chosen_data
from gformat._runtime.arguments import PathLike, Size, as_path
from gformat._runtime.messages import file_errors
from gformat._runtime.threads import thread_count
from gformat._store.columns import StoredColumn
from gformat._store.nodes import NodeTypeStore
from gformat._store.relations import RelationKey, RelationStore
from gformat._store.store import Store
from gformat._tasks.engines import Engine
from gformat._tasks.job import start_job
from gformat._tasks.options import JobOptions
from gformat._tasks.progress import Progress
from gformat._tasks.workspace import Workspace
from gformat.errors import UsageError

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_TEXT_GROWTH = 8  # a number's text, with its offset, against its own size
_MAX_WINDOW_BYTES = 1 << 27
_WRITE_BACK_BYTES = 1 << 22
_log = logging.getLogger("gformat")


def export(
    path: GraphSource,
    output: PathLike,
    *,
    format: str | None = None,
    relation: RelationKey | str | None = None,
    nodes: bool = False,
    node_type: str | None = None,
    graphs: bool = False,
    columns: Sequence[str] | None = None,
    escape: bool = True,
    memory: Size | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes the edges, in input order, or the nodes as a table with the original ids.

    Args:
        path: A file, a URL, the parts of one graph, or an open graph.
        output: The file to write, as a path or URL. It appears whole or not at all.
        format: csv, tsv or parquet, and for edges also mtx or npz. By default, the output's extension tells.
        relation: Whose edges to write. A graph of one node type needs none: its table gets a column `relation`.
        nodes: Write the nodes: `id`, and then their data.
        node_type: Whose nodes to write, where there are several types.
        graphs: Write the graphs of a collection: `id`, and then their data. Its edges and nodes have a `graph_id`.
        columns: The names of the data to write; by default, all.
        escape: In text, put an apostrophe before an id or category that a spreadsheet would run as a formula. `convert`
            takes it off again.
        memory, temp_dir, threads, force, storage_options, progress: As for `convert`.

    Raises:
        UsageError: The options do not say which edges or nodes are meant, or do not suit the format.
        FormatError: The file is damaged.
        OutputExistsError: The output exists, and `force` is not set.

    Example:
        >>> import gformat
        >>> gformat.write("pair.gf", [0], [1], original_ids=["ann", "bo"], node_data={"age": [31, 45]})
        >>> gformat.export("pair.gf", "people.csv", nodes=True)
        >>> open("people.csv").read().split()
        ['id,age', 'ann,31', 'bo,45']
    """
    output = writable(output, storage_options)
    temp_dir = temp_dir and writable(temp_dir, storage_options)
    job = JobOptions(memory=memory, temp_dir=temp_dir, threads=threads, progress=progress)
    kind = export_format(as_path(output), format)
    _check_choice(kind, nodes, node_type, relation)
    if graphs and (nodes or relation is not None):
        raise UsageError("an export has either the graphs, the nodes or a relation's edges; leave out the others")
    check_output(output, force)
    with (
        open_own(path, "read", storage_options) as store,
        start_job(Engine(thread_count(threads)), output, job) as workspace,
    ):
        if store.graphs is not None and kind in ("mtx", "npz"):
            raise UsageError(f"{kind} cannot tell the graphs of a collection apart; export to csv, tsv or parquet")
        if nodes or graphs:
            chosen = store.graph_table() if graphs else _chosen_node_type(store, node_type)
            node_table = NodeTable(chosen, columns, graphs=None if graphs else store.graphs)
            _reserve_for_categories(workspace, node_table.data.values())
            _refuse_unfit(node_table.data.values(), kind)
            open_checked(store.parts)
            write = partial(_write_nodes, workspace, node_table)
        else:
            id_room = workspace.budget.working_bytes // 4  # no task runs while ids are read
            edge_table = EdgeTable(_chosen_relations(store, relation, kind), columns, id_room, graphs=store.graphs)
            data = [chosen_data(each.primary.data, columns, "edge data") for each in edge_table.relations]
            _reserve_for_categories(workspace, [column for each in data for column in each.values()])
            _refuse_unfit([column for each in data for column in each.values()], kind)
            open_checked(store.parts)
            write = partial(_write_edges, workspace, _listing(workspace, edge_table))
        with _new_stream(output, force) as stream:
            write(stream, kind, escape)


def _reserve_for_categories(workspace: Workspace, columns: Iterable[StoredColumn]) -> None:
    """Rows need them in any order, so they are held whole, with a size and an offset for each."""
    sizes = [column.category_sizes for column in columns]
    held = sum(int(each.sum()) + 2 * each.nbytes for each in sizes)
    workspace.reserve(held, f"a list of {sum(map(len, sizes)):,} categories, which --columns can leave out,")


def _check_choice(kind: str, nodes: bool, node_type: str | None, relation: RelationKey | str | None) -> None:
    if nodes and relation is not None:
        raise UsageError("an export has either the nodes or a relation's edges; leave out --nodes or --relation")
    if nodes and kind in ("mtx", "npz"):
        raise UsageError(f"nodes are exported as csv, tsv or parquet, not as {kind}")
    if node_type is not None and not nodes:
        raise UsageError("--node-type says whose nodes to export, so it needs --nodes")


def _refuse_unfit(columns: Iterable[StoredColumn], kind: str) -> None:
    for column in columns:
        if not can_hold(kind, column):
            raise UsageError(
                f"{kind} cannot hold the {column.kind} column {column.name!r}; "
                "export to Parquet, or name the other data with --columns, which is '' for none"
            )


def _chosen_node_type(store: Store, name: str | None) -> NodeTypeStore:
    if name is None and len(store.node_types) > 1:
        raise UsageError(f"this export takes one node type; pick one of {list(store.node_types)[:50]} with --node-type")
    return store.node_type(name)


def _chosen_relations(store: Store, name: RelationKey | str | None, kind: str) -> list[RelationStore]:
    if name is not None or len(store.relations) <= 1:
        return [store.relation(name)]
    if len(store.node_types) > 1 or kind == "mtx":
        names = [":".join(key) for key in store.relations]
        raise UsageError(f"this export takes one relation; pick one of {names[:50]} with --relation")
    return list(store.relations.values())


class _EagerFile(io.FileIO):
    """Has the system write to disk while the export goes on, so that the sync at the end has little to wait for."""

    _started = 0  # bytes that are on their way

    def write(self, data: Any) -> int:
        count = super().write(data)
        size = self.tell() - self._started
        if size >= _WRITE_BACK_BYTES and hasattr(os, "posix_fadvise"):
            os.posix_fadvise(self.fileno(), self._started, size, os.POSIX_FADV_DONTNEED)
            self._started += size
        return count


@contextlib.contextmanager
def _new_stream(output: PathLike, force: bool) -> Iterator[IO[bytes]]:
    with (
        new_file(output, force) as file,
        file_errors("write", output),
        io.BufferedWriter(_EagerFile(file.descriptor, "wb", closefd=False)) as stream,
    ):
        yield stream


def _write_nodes(workspace: Workspace, table: NodeTable, stream: IO[bytes], kind: str, escape: bool) -> None:
    step = max(1, min(workspace.task_bytes, _MAX_WINDOW_BYTES) // table.row_bytes)
    if kind == "parquet":
        write_parquet(stream, _node_windows(workspace, table, step), node_note(table))
    else:
        windows = _node_windows(workspace, table, max(1, step // _TEXT_GROWTH))
        write_delimited(stream, windows, table.num_rows, _SEPARATORS[kind], escape, workspace.budget.workers)


def _node_windows(workspace: Workspace, table: NodeTable, step: int) -> Iterator[dict[str, Cells]]:
    for number, window in enumerate(table.windows(step)):
        workspace.progress("write", number * step, table.node_type.num_nodes)
        yield window


def _listing(workspace: Workspace, table: EdgeTable) -> Listing:
    records = [in_input_order(workspace, table, relation) for relation in table.relations]
    return Listing(table, records, workspace.task_bytes, workspace.progress)


def _write_edges(workspace: Workspace, listing: Listing, stream: IO[bytes], kind: str, escape: bool) -> None:
    _warn_of_losses(listing, kind)
    if kind == "parquet":
        write_parquet(stream, listing.windows(), edge_note(listing))
    elif kind == "npz":
        write_npz(stream, listing)
    elif kind == "mtx":
        write_matrix_market(stream, listing)
    else:
        windows = with_types(listing.windows(), listing.key)
        write_delimited(stream, windows, listing.table.num_rows, _SEPARATORS[kind], escape, workspace.budget.workers)


def _warn_of_losses(listing: Listing, kind: str) -> None:
    node_types = list(listing.node_types.values())
    holds_nodes = kind == "npz" and len(node_types) == 1
    columns = [column for node_type in node_types for column in node_type.data.values()]
    names = [column.name for column in columns if not (holds_nodes and can_hold(kind, column))]
    if names:
        _log.warning("left out the node data %s; --nodes exports that", names)
    if kind == "mtx" and not listing.ids_are_numbers:
        _log.warning("the rows and columns of the matrix are node numbers; --nodes exports their ids, in that order")
