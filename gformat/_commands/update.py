"""`update`: appends data and a new header to a file, and commits them through its two slots (spec.md, section 9).

An update that deletes something copies the rest to a new file instead, which takes the name of the old one.
"""

from __future__ import annotations

import contextlib
import errno
import logging
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from gformat._builder.assembly.writing import write_plan
from gformat._builder.blob_erasing import detach
from gformat._builder.columns.values import require_column_types
from gformat._builder.options import BuildOptions, check_metadata
from gformat._commands.copying import Original, copy_arrays
from gformat._commands.data_changes import DataChange, DataEditor, require_names
from gformat._container.blobs import BlobContent, BlobLike, collect_blobs, write_blobs
from gformat._container.commit import appending, dead_bytes
from gformat._container.header import BLOB_PREFIX, COLUMN_KINDS, NONE, Header
from gformat._container.preamble import Slot
from gformat._container.storage import AlignOption, CompressOption, Storage, StoredAlignments
from gformat._container.writer import ContainerWriter
from gformat._files.output import Output, new_file, open_locked
from gformat._files.urls import is_url
from gformat._formats.find.locations import named_inputs
from gformat._formats.find.streams import Spool
from gformat._formats.find.watching import InputWatch
from gformat._formats.options import ColumnName, DataInput, ReadOptions
from gformat._formats.readers import InputReader
from gformat._formats.schema import Schema, stored_kinds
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
_Changed = DataInput | Iterator[ArrayLike] | None
DataChanges = DataInput | Sequence[DataInput] | Mapping[Any, _Changed | Mapping[str, _Changed]]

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
    column_type: Mapping[str, str] | None = None,
    align: AlignOption | None = None,
    compress: CompressOption | None = None,
    memory: Size | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    wait: bool = False,
    progress: Progress | None = None,
) -> None:
    """Adds, replaces or, where a value is None, removes data, blobs and metadata.

    Only the new arrays are written, unless something is removed or text is replaced: then the file is written anew,
    without those bytes. A failure leaves the file as it was, and open graphs keep what they opened.

    Args:
        path: A local file that holds a whole graph.
        node_data: As for `convert`: arrays in node order, files, or tables with ids. Or, by name, an iterator of
            blocks of rows in node order, which need not fit in memory together.
            With several node types, a mapping may give these by type, as in `{"user": {"x": array}}`.
        edge_data: Likewise, with a row per input record, in edge-id order. `Relation.edge_data` has that order, and
            `edges()` has not. The reverse relation that `undirected` made changes too.
        graph_data: For a collection: like node data, with a row per graph.
        blobs: Bytes or arrays, by key.
        metadata: Texts, by key.
        node_type: Whose node data it is, where there are several types.
        relation: Whose edge data it is: a key, or a name.
        id_column: The id column of node tables.
        unknown_ids: "drop" leaves out a table's rows whose ids the graph lacks.
        missing_ids: For the nodes that a table lacks, "keep" leaves the data as it is, and "fill" gives -1, NaT or 0.
        feature_dtype: Cast or quantize the new data that is floating-point.
        column_type: How to store some of the new data, by name: "text", "category", "bytes", "list" or "multihot".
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
        >>> gformat.update("g.gf", edge_data={"time": [20, 10]})
        >>> gformat.update("g.gf", edge_data={"train": gformat.open("g.gf").edge_data["time"] < 15})
    """
    if unknown_ids not in (None, "error", "drop"):
        raise UsageError("an update cannot add nodes, so unknown_ids is error or drop; `convert OLD NEW OUTPUT` can")
    keep_unlisted = one_of("missing_ids", missing_ids, (None, "error", "fill", "keep")) == "keep"
    if keep_unlisted:
        missing_ids = "error"  # for a column that is new, and so has nothing to keep
    given = {"ids": "keep", "unknown_ids": unknown_ids, "missing_ids": missing_ids, "feature_dtype": feature_dtype}
    options = take_options(BuildOptions, given | {"column_type": column_type})
    job = JobOptions(memory, temp_dir, threads, progress=progress)
    blobs = dict(blobs or {})
    metadata = dict(metadata or {})
    entries = check_metadata({key: value for key, value in metadata.items() if value is not None})
    contents = collect_blobs({key: blob for key, blob in blobs.items() if blob is not None})
    with contextlib.ExitStack() as stack:
        file = FileUpdate(stack, path, wait, align, compress)
        store = file.store
        header = file.header
        spool = stack.enter_context(contextlib.closing(Spool(job.spool_folder(file.container.location), None)))
        reader = InputReader(spool, stored_kinds(store) if keep_unlisted else None)
        plain = ReadOptions(id_column=id_column, column_type=column_type)
        of_nodes = {}
        for nodes, items in _by_owner(node_data, store.node_type, node_type, store.node_types).items():
            reading = replace(plain, ids="text" if nodes.ids.kind == "text" else None)
            of_nodes[nodes] = _read_change(reader, items, reading, "node")
            blobs = dict.fromkeys(detach(header.metadata, nodes.name, of_nodes[nodes].removed)) | blobs
        if named_inputs(graph_data):
            reading = replace(plain, ids="text" if store.graph_table().ids.kind == "text" else None)
            of_nodes[store.graph_table()] = _read_change(reader, graph_data, reading, "node", Schema(of_graphs=True))
        of_edges = {
            edges: _read_change(InputReader(spool), items, plain, "edge")
            for edges, items in _by_owner(edge_data, store.relation, relation, store.relations).items()
        }
        file.blobs = _untouched(file.blobs, blobs, "blob")
        header.metadata = _untouched(header.metadata, metadata, "metadata") | entries

        tables = [table for change in (*of_nodes.values(), *of_edges.values()) for table in change.tables]
        watch = InputWatch(tables)
        held = max((table.batch_memory for table in tables), default=0)
        for_values = max((table.value_memory for table in tables), default=0)
        engine = Engine(thread_count(threads))
        workspace = stack.enter_context(start_job(engine, path, job, batch_memory=held, value_memory=for_values))
        editor = DataEditor(workspace, store, header, options)
        for nodes, change in of_nodes.items():
            editor.change_nodes(nodes, change, keep_unlisted)
        for edges, change in of_edges.items():
            editor.change_edges(edges, change)
        require_column_types(column_type, editor.added)
        watch.check_read()
        file.commit(workspace, editor, contents, watch)


def _by_owner(
    given: object, find: Callable[[Any], _Value], default: object, keys: Collection[object]
) -> dict[_Value, list[tuple[str | None, Any]]]:
    """The changes of each node type or relation. One of several may be the key of its own changes."""
    changes: dict[_Value, list[tuple[str | None, Any]]] = {}
    for key, value in named_inputs(given):
        if isinstance(value, Mapping) or isinstance(key, tuple) or (default is None and len(keys) > 1 and key in keys):
            if value is None:
                raise UsageError(f"name the data of {key!r} that is to be removed, as in {{{key!r}: {{'x': None}}}}")
            changes.setdefault(find(key), []).extend(named_inputs(value))
        else:
            changes.setdefault(find(default), []).append((key, value))
    return changes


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
        self._stack = stack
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
        plan = editor.planner.plan
        new_blobs = new_blobs or {}

        def add_arrays(writer: ContainerWriter) -> None:
            write_plan(writer, plan, workspace.progress)
            write_blobs(writer, new_blobs)
            if watch is not None:
                watch.check_copied()

        workers = workspace.budget.workers
        if self._deletes(new_blobs):
            more = [(key, num_dims) for key, num_dims, _ in plan.outlines()]
            more += [(key, len(blob.shape)) for key, blob in new_blobs.items()]
            report = partial(workspace.progress, "copy")
            with new_file(container.name, True, self._stack) as output:
                writer = copy_arrays(
                    self._original, output, self.header, self.blobs, self._storage, more, workers, report
                )
                add_arrays(writer)
                writer.finish(self.header)
        else:
            writer = ContainerWriter(self._output, self._storage, container.slot.length, workers)
            self._original.carry(writer, self.header, self.blobs, lambda container, segment, key: writer.keep(segment))
            self._output.resize(container.slot.length)  # drops any tail that a crash left, so that padding is zeros
            with appending(self._output, container):
                add_arrays(writer)
            _note_dead_bytes(container.name, self.header, writer.finish(self.header, container))
        editor.planner.report_quantizing()

    def _deletes(self, new_blobs: Collection[str]) -> bool:
        """Whether something is removed, or text replaced. Appending would leave its bytes in the file."""
        old = self.container.header
        for before, after in zip(old.owners(), self.header.owners()):
            columns = {column.name: column for column in after.data}
            for column in before.data:
                is_text = column.labels != NONE or COLUMN_KINDS[column.kind] in ("text", "bytes")
                now = columns.get(column.name)
                if now is None or (is_text and not np.array_equal(now.entries, column.entries)):
                    return True
        if any("/multihot/" in key and self.header.metadata.get(key) != names for key, names in old.metadata.items()):
            return True
        blobs = {*self.blobs, *(key.removeprefix(BLOB_PREFIX) for key in new_blobs)}
        return not (blobs.issuperset(self._original.blobs) and self.header.metadata.keys() >= old.metadata.keys())


def _read_change(
    reader: InputReader, given: object, reading: ReadOptions, owner: str, schema: Schema | None = None
) -> DataChange:
    added: list[tuple[str | None, Any]] = []
    removed = []
    for name, value in named_inputs(given):
        if value is None:
            removed.append(str(name))
        elif isinstance(value, Iterator):
            added.append((name, reader.spool.rows(value, repr(name))))
        else:
            added.append((name, value))
    return DataChange(reader.tables(added, reading, owner, schema), removed)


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
