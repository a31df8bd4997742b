"""`update`: appends data and a new header to a file, and commits them through its two slots (spec.md, section 9)."""

from __future__ import annotations

import contextlib
import errno
import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gformat._arguments import PathLike, Size, as_path
from gformat._arrays import Array
from gformat._builder.array_plan import Plan
from gformat._builder.build import sources_of
from gformat._builder.merging import record_of
from gformat._builder.nodes import IN_NODE_ORDER, build_nodes
from gformat._builder.options import BuildOptions, check_metadata
from gformat._builder.owners import DataOwner, Nodes
from gformat._builder.reading import load_sources
from gformat._builder.tables import add_table
from gformat._builder.uses import Use, number_table_ids
from gformat._builder.values import cast_features
from gformat._commands.copying import Original
from gformat._container import header as model
from gformat._container.blobs import BlobLike, collect_blobs, write_blobs
from gformat._container.commit import appending, dead_bytes
from gformat._container.header import Column
from gformat._container.output import Output, open_locked
from gformat._container.preamble import Slot
from gformat._container.storage import AlignOption, CompressOption, Storage, stored_alignments
from gformat._container.urls import is_url
from gformat._container.writer import ContainerWriter
from gformat._formats.detect import InputReader
from gformat._formats.gf import node_input
from gformat._formats.locations import named_inputs
from gformat._formats.model import GraphInput, Table
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Spool
from gformat._graph.graph import open as open_graph
from gformat._graph.nodes import NodeType
from gformat._graph.relations import Relation, RelationKey
from gformat._jit.threads import thread_count
from gformat._messages import file_errors, format_size
from gformat._store.columns import StoredColumn
from gformat._tasks.chain import Chain
from gformat._tasks.engines import Engine
from gformat._tasks.gathering import gather
from gformat._tasks.job import JobOptions, start_job
from gformat._tasks.progress import Progress
from gformat._tasks.workspace import Workspace
from gformat.errors import FileError, InputError, NotFoundError, UsageError

_log = logging.getLogger("gformat")
_NOTABLE_DEAD_BYTES = 1 << 18
_JOIN_FIRST = "update the whole graph, or join the parts with `fetch` or `convert` first"


def update(
    path: PathLike,
    *,
    node_data: Any = None,
    edge_data: Any = None,
    blobs: Mapping[str, BlobLike | None] | None = None,
    metadata: Mapping[str, str | None] | None = None,
    node_type: str | None = None,
    relation: RelationKey | str | None = None,
    id_column: str | int | None = None,
    unknown_ids: str | None = None,
    missing_ids: str | None = None,
    feature_dtype: Any = None,
    align: AlignOption | None = None,
    compress: CompressOption | None = None,
    memory: Size | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    wait: bool = False,
    progress: Progress | None = None,
) -> None:
    """Adds, replaces or, where a value is None, removes data, blobs and metadata. Only the new bytes are written.

    Data is as for `convert`: arrays, files or tables. Edge data has a row per input record, in edge-id order. With
    several types or relations, `node_type` and `relation` say whose it is. Open graphs keep what they opened. While
    another update runs, this one is refused, or with `wait` takes its turn.
    """
    options = BuildOptions(ids="keep", unknown_ids=unknown_ids, missing_ids=missing_ids, feature_dtype=feature_dtype)
    if unknown_ids == "add":
        raise UsageError("an update cannot add nodes; convert the edges again with this table")
    job = JobOptions(memory, temp_dir, threads, progress=progress)
    blobs = dict(blobs or {})
    metadata = dict(metadata or {})
    entries = check_metadata({key: value for key, value in metadata.items() if value is not None})
    contents = collect_blobs({key: blob for key, blob in blobs.items() if blob is not None})
    with contextlib.ExitStack() as stack:
        output = stack.enter_context(_locked(path, wait))
        graph = stack.enter_context(open_graph(path, access="read"))
        container = graph._parts.containers[0]
        original = Original([container])
        header = original.header()
        if header.graph_id or not header.present.all():
            raise UsageError(f"{container.name} is a part; {_JOIN_FIRST}")
        storage = Storage.parse(original.segment_alignment, align, compress)
        storage = replace(storage, earlier_alignment=stored_alignments(container.header))
        kept_blobs = _without(original.blobs, blobs, "blob")
        header.metadata = _without(header.metadata, metadata, "metadata") | entries

        spool = stack.enter_context(contextlib.closing(Spool(job.spool_folder(container.location), None)))
        read = partial(InputReader(spool).tables, options=ReadOptions(id_column=id_column))
        changes = []
        if nodes := named_inputs(node_data):
            changes.append(_Change.of(graph._node_type if node_type is None else graph[node_type], nodes, read))
        if edges := named_inputs(edge_data):
            changes.append(_Change.of(graph._named_relation(relation), edges, read))
        workspace = stack.enter_context(start_job(Engine(thread_count(threads)), path, job))
        plan = Plan(header.present, options.feature_dtype)
        added = [pair for change in changes for pair in change.apply(workspace, header, plan, options)]

        writer = ContainerWriter(output, storage, container.slot.length, threads)
        original.carry(writer, header, kept_blobs, lambda container, segment, key: writer.keep(segment))
        for owner, columns in added:
            owner.data += columns
        output.resize(container.slot.length)  # drops any tail that a crash left, so that padding is zeros
        with appending(output, container):
            plan.write(writer, workspace.progress)
            write_blobs(writer, contents)
        slot = writer.finish(header, container)
        _note_dead_bytes(container.name, header, slot)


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


def _note_dead_bytes(name: str, header: model.Header, slot: Slot) -> None:
    """Space is never reused, since a reader may still have an earlier generation open."""
    dead = dead_bytes(header, slot)
    if dead > max(slot.length // 2, _NOTABLE_DEAD_BYTES):
        _log.warning(
            "earlier generations take %s of the %s in %s; `gformat convert FILE FILE --force` compacts it",
            format_size(dead),
            format_size(slot.length),
            name,
        )


def _without(present: Mapping[str, Any], changes: Mapping[str, Any], what: str) -> dict[str, Any]:
    if unknown := [key for key, value in changes.items() if value is None and key not in present]:
        raise NotFoundError(f"there is no {what} named {unknown[0]!r} to remove; there are: {list(present)[:50]}")
    return {key: value for key, value in present.items() if key not in changes}


@dataclass
class _Change:
    """New and removed data of one node type or relation."""

    owner: NodeType | Relation
    tables: list[Table]
    removed: list[str]

    @staticmethod
    def of(owner: NodeType | Relation, given: list[tuple[str | None, Any]], read: Any) -> _Change:
        tables = read(
            [pair for pair in given if pair[1] is not None], owner="node" if isinstance(owner, NodeType) else "edge"
        )
        return _Change(owner, tables, [str(name) for name, value in given if value is None])

    def apply(
        self, workspace: Workspace, header: model.Header, plan: Plan, options: BuildOptions
    ) -> Iterator[tuple[model.NodeType | model.Layout, list[Column]]]:
        """Takes the old columns out of the header, plans the new arrays, and yields their columns with their owners."""
        owner, number = self.owner, self.owner._number
        new: DataOwner
        if isinstance(owner, NodeType):
            new, prefix = self._node_data(workspace, owner, options), f"nodes/{number}"
            yield self._swap(header.node_types[number], plan.data(prefix, prefix, new.data, new.meanings, owner.bounds))
            return
        new, prefix = self._edge_data(workspace, owner, options), f"edges/{number}"
        for name, stored in header.relations[number].layouts.items():
            layout, columns = owner._layout(name, ""), {}
            for key, values in new.data.items():
                assert layout._edge_ids is not None
                ids = Chain([_Stored(layout._edge_ids, range(owner.num_edges))], np.int64)
                columns[key] = gather(workspace, values, ids.apply(partial(record_of, len(values))))
            added = plan.data(f"{prefix}/{name}", prefix, columns, new.meanings, layout._starts)
            if layout._row_order == "time" and "time" in (*self.removed, *(column.name for column in added)):
                stored.row_order = model.ROW_ORDERS.index("unspecified")
            yield self._swap(stored, added)

    def _swap(self, owner: Any, added: list[Column]) -> tuple[Any, list[Column]]:
        changes = dict.fromkeys(self.removed) | {column.name: column for column in added}
        owner.data = list(_without({column.name: column for column in owner.data}, changes, "data").values())
        return owner, added

    def _node_data(self, workspace: Workspace, node_type: NodeType, options: BuildOptions) -> Nodes:
        loaded = {id(each.source): each for each in load_sources(workspace, self.tables)}
        given = replace(node_input(node_type), tables=list(self.tables))
        if not any(table.ids("ids") for table in loaded.values()):
            given.ids = None
            if node_type.ids.kind != "kept" and self.tables:
                logging.getLogger("gformat").warning(IN_NODE_ORDER)
        graph = GraphInput(nodes={node_type.name: given})
        missing = [source for source in sources_of(graph) if id(source) not in loaded]
        loaded |= {id(each.source): each for each in load_sources(workspace, missing)}
        return build_nodes(workspace, graph, node_type.name, loaded, options)

    def _edge_data(self, workspace: Workspace, relation: Relation, options: BuildOptions) -> DataOwner:
        header, result = relation._header, DataOwner(count=0)
        if self.tables and relation.partitions._edge_ids is None:
            raise UsageError("edge data is given in edge-id order, but the file has no edge ids; convert with the data")
        for table in load_sources(workspace, self.tables):
            if not table.ids("ids") and table.count not in (header.num_records, header.num_records << header.mirrored):
                mirrors = f", or {2 * header.num_records} with their reverses" * header.mirrored
                raise InputError(
                    f"{table.source.name} has {table.count} rows, "
                    f"but there are {header.num_records} edge records{mirrors}"
                )
            result.count = header.num_records if table.ids("ids") else table.count
            number_table_ids([Use(table, "ids")] if table.ids("ids") else [], result.count, workspace)
            add_table(workspace, result, table, options)
        cast_features(result.data, options.feature_dtype)
        return result


@dataclass(frozen=True)
class _Stored:
    """Some rows of a file's column, as a part of a chain."""

    column: StoredColumn
    rows: range

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> _Stored:
        return _Stored(self.column, self.rows[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.column.read(self.rows.start, self.rows.stop).astype(dtype or self.column.dtype, copy=False)

    def take(self, rows: Array) -> Array:
        return self.column.take(rows + self.rows.start)
