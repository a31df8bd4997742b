"""`update`: appends data and a new header to a file, and commits them through its two slots (spec.md, section 9)."""

from __future__ import annotations

import contextlib
import errno
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from numpy.typing import DTypeLike

from gformat._builder.assembly.writing import write_plan
from gformat._builder.options import BuildOptions, check_metadata
from gformat._commands.copying import Original
from gformat._commands.data_changes import DataChange, DataEditor, require_names
from gformat._container.blobs import BlobContent, BlobLike, collect_blobs, write_blobs
from gformat._container.commit import appending, dead_bytes
from gformat._container.header import Header
from gformat._container.preamble import Slot
from gformat._container.storage import AlignOption, CompressOption, Storage, StoredAlignments
from gformat._container.writer import ContainerWriter
from gformat._files.output import Output, open_locked
from gformat._files.urls import is_url
from gformat._formats.find.locations import named_inputs
from gformat._formats.find.streams import Spool
from gformat._formats.find.watching import InputWatch
from gformat._formats.options import ColumnName, DataInput, ReadOptions
from gformat._formats.readers import InputReader
from gformat._runtime.arguments import PathLike, Size, as_path, one_of
from gformat._runtime.arrays import ArrayLike
from gformat._runtime.messages import file_errors, format_size
from gformat._runtime.options import take_options
from gformat._runtime.threads import thread_count
from gformat._store.relations import RelationKey
from gformat._store.store import open_store
from gformat._tasks.engines import Engine
from gformat._tasks.job import start_job
from gformat._tasks.options import JobOptions
from gformat._tasks.progress import Progress
from gformat._tasks.workspace import Workspace
from gformat.errors import FileError, UsageError

_Value = TypeVar("_Value")
DataChanges = DataInput | Sequence[DataInput] | Mapping[str, DataInput | Iterator[ArrayLike] | None]

_log = logging.getLogger("gformat")
_NOTABLE_DEAD_BYTES = 1 << 18
_JOIN_FIRST = "update the whole graph, or join the parts with `fetch` or `convert` first"


def update(
    path: PathLike,
    *,
    node_data: DataChanges | None = None,
    edge_data: DataChanges | None = None,
    graph_data: DataChanges | None = None,
    blobs: Mapping[str, BlobLike | None] | None = None,
    metadata: Mapping[str, str | None] | None = None,
    node_type: str | None = None,
    relation: RelationKey | str | None = None,
    id_column: ColumnName = None,
    unknown_ids: Literal["error", "drop"] | None = None,
    missing_ids: Literal["error", "fill", "keep"] | None = None,
    feature_dtype: Literal["qint8", "qint4"] | DTypeLike | None = None,
    align: AlignOption | None = None,
    compress: CompressOption | None = None,
    memory: Size | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    wait: bool = False,
    progress: Progress | None = None,
) -> None:
    """Adds, replaces or, where a value is None, removes data, blobs and metadata. Only the new arrays are written.

    A failure leaves the file as it was, and open graphs keep what they opened.

    Args:
        path: A local file that holds a whole graph.
        node_data: As for `convert`: arrays in node order, files, or tables with ids. Or, by name, an iterator of
            blocks of rows in node order, which need not fit in memory together.
        edge_data: Likewise, with a row per input record, in edge-id order. The reverse relation that `undirected` made
            changes too.
        graph_data: For a collection: like node data, with a row per graph.
        blobs: Bytes or arrays, by key.
        metadata: Texts, by key.
        node_type: Whose node data it is, where there are several types.
        relation: Whose edge data it is: a key, or a name.
        id_column: The id column of node tables.
        unknown_ids: "drop" leaves out a table's rows whose ids the graph lacks.
        missing_ids: For the nodes that a table lacks, "keep" leaves the data as it is, and "fill" gives -1, NaT or 0.
        feature_dtype: Cast or quantize the new data that is floating-point.
        align: For the new arrays. By default each is aligned as the one that it replaces.
        compress: This, `memory`, `temp_dir`, `threads` and `progress` are as for `convert`.
        wait: While another update runs, wait for it, and do not refuse.

    Raises:
        InputError: The data does not fit the graph.
        NotFoundError: Something to remove does not exist.
        FileError: Another update is running, or the system refused.

    Example:
        >>> gformat.write("g.gf", [0, 1], [1, 2], node_data={"y": [7, 8, 9]})
        >>> gformat.update("g.gf", node_data={"x": [0.5, 1.5, 2.5], "y": None})
        >>> list(gformat.open("g.gf").node_data)
        ['x']
    """
    if unknown_ids not in (None, "error", "drop"):
        raise UsageError("an update cannot add nodes, so unknown_ids is error or drop; `convert OLD NEW OUTPUT` can")
    keep_unlisted = one_of("missing_ids", missing_ids, (None, "error", "fill", "keep")) == "keep"
    if keep_unlisted:
        missing_ids = "error"  # for a column that is new, and so has nothing to keep
    given = {"ids": "keep", "unknown_ids": unknown_ids, "missing_ids": missing_ids, "feature_dtype": feature_dtype}
    options = take_options(BuildOptions, given)
    job = JobOptions(memory, temp_dir, threads, progress=progress)
    blobs = dict(blobs or {})
    metadata = dict(metadata or {})
    entries = check_metadata({key: value for key, value in metadata.items() if value is not None})
    contents = collect_blobs({key: blob for key, blob in blobs.items() if blob is not None})
    with contextlib.ExitStack() as stack:
        file = FileUpdate(stack, path, wait, align, compress)
        store = file.store
        header = file.header
        file.blobs = _untouched(file.blobs, blobs, "blob")
        header.metadata = _untouched(header.metadata, metadata, "metadata") | entries

        spool = stack.enter_context(contextlib.closing(Spool(job.spool_folder(file.container.location), None)))
        has_text_ids = bool(named_inputs(node_data)) and store.node_type(node_type).ids.kind == "text"
        reading = ReadOptions(id_column=id_column, ids="text" if has_text_ids else None)
        of_nodes = _read_change(spool, node_data, reading, "node")
        of_edges = _read_change(spool, edge_data, reading, "edge")
        if named_inputs(graph_data):
            reading = replace(reading, ids="text" if store.graph_table().ids.kind == "text" else None)
        of_graphs = _read_change(spool, graph_data, reading, "node")
        tables = of_nodes.tables + of_edges.tables + of_graphs.tables
        watch = InputWatch(tables)
        held = max((table.batch_memory for table in tables), default=0)
        workspace = stack.enter_context(start_job(Engine(thread_count(threads)), path, job, batch_memory=held))
        editor = DataEditor(workspace, store, header, options)
        if of_nodes.tables or of_nodes.removed:
            editor.change_nodes(store.node_type(node_type), of_nodes, keep_unlisted)
        if of_edges.tables or of_edges.removed:
            editor.change_edges(store.relation(relation), of_edges)
        if of_graphs.tables or of_graphs.removed:
            editor.change_nodes(store.graph_table(), of_graphs, keep_unlisted)
        watch.check_read()
        file.commit(workspace, editor, contents, watch)


class FileUpdate:
    """A locked file, and the header and blobs of its next generation. `stack` closes it."""

    def __init__(
        self,
        stack: contextlib.ExitStack,
        path: PathLike,
        wait: bool,
        align: AlignOption | None = None,
        compress: CompressOption | None = None,
    ) -> None:
        self._output = stack.enter_context(_locked(path, wait))
        self.store = stack.enter_context(open_store(path))
        (self.container,) = self.store.parts.containers
        self._original = Original([self.container])
        self.header = self._original.header()
        self.blobs = self._original.blobs
        if self.header.graph_id or not self.header.present.all():
            raise UsageError(f"{self.container.name} is a part; {_JOIN_FIRST}")
        storage = Storage.parse(self._original.segment_alignment, align, compress)
        self._storage = replace(storage, earlier_alignment=StoredAlignments([self.container.header]))

    def commit(
        self,
        workspace: Workspace,
        editor: DataEditor,
        new_blobs: Mapping[str, BlobContent] | None = None,
        watch: InputWatch | None = None,
    ) -> None:
        container = self.container
        writer = ContainerWriter(self._output, self._storage, container.slot.length, workspace.budget.workers)
        self._original.carry(writer, self.header, self.blobs, lambda container, segment, key: writer.keep(segment))
        self._output.resize(container.slot.length)  # drops any tail that a crash left, so that padding is zeros
        with appending(self._output, container):
            write_plan(writer, editor.planner.plan, workspace.progress)
            write_blobs(writer, new_blobs or {})
            if watch is not None:
                watch.check_copied()
        slot = writer.finish(self.header, container)
        editor.planner.report_quantizing()
        _note_dead_bytes(container.name, self.header, slot)


def _read_change(spool: Spool, given: DataChanges | None, reading: ReadOptions, owner: str) -> DataChange:
    added: list[tuple[str | None, Any]] = []
    removed = []
    for name, value in named_inputs(given):
        if value is None:
            removed.append(str(name))
        elif isinstance(value, Iterator):
            added.append((name, spool.rows(value, repr(name))))
        else:
            added.append((name, value))
    return DataChange(InputReader(spool).tables(added, reading, owner), removed)


def _untouched(present: Mapping[str, _Value], changes: Mapping[str, object], what: str) -> dict[str, _Value]:
    require_names([key for key, value in changes.items() if value is None], present, what)
    return {key: value for key, value in present.items() if key not in changes}


@contextlib.contextmanager
def _locked(path: PathLike, wait: bool) -> Iterator[Output]:
    name = as_path(path)
    if is_url(name):
        raise UsageError("only a local file can be updated; fetch it first")
    if os.path.isdir(name):
        raise UsageError(f"{name} is a folder; {_JOIN_FIRST}")
    with file_errors("update", name):
        file = open_locked(name, wait=wait)
    if file is None:
        raise FileError(errno.EBUSY, f"another process is updating {name}; try again, or pass --wait")
    with contextlib.closing(file):
        yield Output(file.descriptor, name, name)


def _note_dead_bytes(name: str, header: Header, slot: Slot) -> None:
    """Space is never reused, since a reader may still have an earlier generation open."""
    dead = dead_bytes(header, slot)
    if dead > max(slot.length // 2, _NOTABLE_DEAD_BYTES):
        _log.warning(
            "earlier generations take %s of the %s in %s; `gformat convert FILE FILE --force` compacts it",
            format_size(dead),
            format_size(slot.length),
            name,
        )
