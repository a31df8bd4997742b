"""The stage that runs every source's pieces, and keeps their batches."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gformat._builder.columns.ragged import keep_values
from gformat._builder.digests import sum_records
from gformat._builder.ids.batches import as_batch
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import GRAPH_ROLE, KeyColumn, Loaded, LoadedInput, StoredBatch
from gformat._builder.records.plan import BuildPlan
from gformat._container.header import MAX_VALUE_BYTES
from gformat._formats.find.streams import RemoteVersion
from gformat._formats.model import DATA, GRAPH_IDS, EdgeBatch, GraphInput, NotSplittableError, RowBatch, Source, Table
from gformat._formats.types.values import narrowed
from gformat._runtime.arguments import valid_text
from gformat._store.ragged import Ragged
from gformat._store.strings import MAX_ID_BYTES, Strings
from gformat._tasks.chain import Chain
from gformat._tasks.journal import task_result
from gformat._tasks.memory import release_arrow_memory
from gformat._tasks.runs import too_long
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import UsageError

MAX_BATCH_BYTES = 1 << 24
_JOINED_ID_BYTES = 3 * MAX_BATCH_BYTES  # the short ids of a whole piece of text, with their offsets
# Before the name of a foreign key: among the ids for its values, and among the values for which are there.
_FOREIGN_KEY = "key/"
_BYTES_PER_DROPPED = 96  # the lists of what is to be deleted are held in memory

_Piece = Callable[[int], Iterator[Any]]


@task_result
@dataclass(frozen=True)
class BadRecord:
    """It ends a piece's batches. The task cannot raise, since it does not know how many records came before."""

    row: int  # in the batch that would have been next
    message: str


def load_input(workspace: Workspace, plan: BuildPlan) -> LoadedInput:
    graph = plan.graph
    sources = {id(each.source): each for each in load_sources(workspace, graph.sources())}
    plan.watch.check_read()
    release_arrow_memory()
    dropped = sum(sources[id(source)].count for source in graph.drop_lists())
    workspace.reserve(dropped * _BYTES_PER_DROPPED, f"dropping {dropped} nodes or edges")
    return LoadedInput(sources, _take_key_columns(graph, sources, plan.options))


def _take_key_columns(graph: GraphInput, loaded: Mapping[int, Loaded], options: BuildOptions) -> list[KeyColumn]:
    """Takes the foreign keys out of their tables, which then hold node data alone."""
    if graph.foreign_keys and options.unknown_ids == "add":
        raise UsageError("the nodes of a database are its rows, so --unknown-ids add cannot make more; leave it out")
    columns = []
    for key in graph.foreign_keys:
        table = loaded[id(graph.nodes[key.table].rows)]
        name = _FOREIGN_KEY + key.column
        values = Loaded(table.source, table.count, {"ids": table.id_batches.pop(name, [])})
        columns.append(KeyColumn(key, values, Chain(table.values.pop(name, []), bool)))
    return columns


def load_sources(workspace: Workspace, sources: Sequence[Source]) -> list[Loaded]:
    """Where only some batches of a column fit float32, its sources are read again, and all stay float64."""
    results = _load_whole(workspace, sources)
    dtypes: dict[Any, set[str]] = {}
    for loaded in results:
        for name in loaded.source.narrow:
            dtypes.setdefault(_column_of(loaded, name), set()).update(
                part.dtype.name for part in loaded.values.get(name, ())
            )
    for position, loaded in enumerate(results):
        source = loaded.source
        narrow = [name for name in source.narrow if len(dtypes[_column_of(loaded, name)]) < 2]
        if len(narrow) < len(source.narrow):
            (results[position],) = _load_whole(workspace, [replace(source, narrow=narrow)])
            results[position].source = source
    return results


def _column_of(loaded: Loaded, name: str) -> tuple[object, str]:
    """The sources of one relation share their columns."""
    return getattr(loaded.source, "relation", loaded), name


def _load_whole(workspace: Workspace, sources: Sequence[Source]) -> list[Loaded]:
    try:
        return _load(workspace, sources, split=True)
    except NotSplittableError:
        return _load(workspace, sources, split=False)


def _load(workspace: Workspace, sources: Sequence[Source], split: bool) -> list[Loaded]:
    results = [Loaded(source) for source in sources]
    for loaded in results:
        if isinstance(loaded.source, Table):
            loaded.beside = [Loaded(table) for table in loaded.source.beside]
    everything = [each for loaded in results for each in (loaded, *loaded.beside)]
    everything.sort(key=lambda loaded: not loaded.source.value_memory)  # before others load Numba; see `plan_memory`
    for local in (False, True):
        group = [loaded for loaded in everything if _is_local(workspace, loaded.source) == local]
        if group:
            _run_pieces(workspace, group, split, local)
    for loaded in results:
        if loaded.source.check_count:
            loaded.source.check_count(loaded.count)
    return results


def _is_local(workspace: Workspace, source: Source) -> bool:
    """Workers whose scratch files are at a URL need not see any file of this machine."""
    is_in_store = bool(source.files) and all(isinstance(name, RemoteVersion) for name in source.files)
    return source.local_only or (workspace.is_remote and not is_in_store)


def _run_pieces(workspace: Workspace, group: list[Loaded], split: bool, local: bool) -> None:
    owners = []
    work = []
    for loaded in group:
        source = loaded.source
        pieces = source.pieces if split or not source.unsplit else [source.unsplit]
        owners += [loaded] * len(pieces)
        work += [(piece, source.text_ids, source.narrow) for piece in pieces]
    read = partial(_read_piece, workspace.task_bytes)
    for number, batches in enumerate(workspace.stream("read", read, work, local)):
        owner = owners[number]
        for batch in batches:
            if isinstance(batch, BadRecord):
                raise owner.error(owner.count + batch.row, batch.message)
            owner.add(batch)


def _read_piece(
    task_bytes: int, work: tuple[_Piece, bool, Collection[str]], spill: Spill
) -> list[StoredBatch | BadRecord]:
    piece, text_ids, narrow = work
    stored: list[StoredBatch | BadRecord] = []
    waiting: list[_Batch] = []
    id_bytes = 0  # of those that wait

    def store_waiting() -> None:
        if waiting:
            stored.append(_joined(waiting, text_ids, spill))
            waiting.clear()

    for ids, values in map(_columns, piece(min(task_bytes, MAX_BATCH_BYTES))):
        bad_record = next(_bad_records(ids, values), None)
        if bad_record:
            store_waiting()
            return [*stored, bad_record]
        count = len(next(iter({**ids, **values}.values())))
        for name, column in values.items():
            values[name] = keep_values(narrowed(column) if name in narrow else column, spill)
        batch = _Batch(count, ids, values)
        id_bytes += batch.id_bytes()
        if not waiting or id_bytes > min(task_bytes, _JOINED_ID_BYTES) or waiting[0].form() != batch.form():
            store_waiting()
            id_bytes = batch.id_bytes()
        waiting.append(batch)
        if not batch.has_wide_ids():
            store_waiting()
    store_waiting()
    return stored


@dataclass(frozen=True)
class _Batch:
    """Ranking takes each distinct id once for every batch that has it, so small batches of ids are joined first."""

    count: int
    ids: dict[str, Any]
    values: dict[str, Any]

    def form(self) -> object:
        """What batches must agree in to be joined."""
        kinds = {role: "text" if isinstance(ids, Strings) else ids.dtype.name for role, ids in self.ids.items()}
        return kinds, list(self.values), self.count == 0

    def id_bytes(self) -> int:
        return sum(ids.nbytes for ids in self.ids.values())

    def has_wide_ids(self) -> bool:
        """By the first few. Small integers are mostly kept as numbers, and joining them would only cost a copy."""
        return any(isinstance(ids, Strings) or int(ids[:64].max(initial=0)) >= 2**31 for ids in self.ids.values())


def _joined(batches: list[_Batch], text_ids: bool, spill: Spill) -> StoredBatch:
    first = batches[0]
    ids = {}
    for role, column in first.ids.items():
        if len(batches) > 1:
            parts = [batch.ids[role] for batch in batches]
            column = Strings.concatenate(parts) if isinstance(column, Strings) else np.concatenate(parts)
        ids[role] = as_batch(column, spill, keep_text=text_ids or role == "relation")
    values = {name: [batch.values[name] for batch in batches] for name in first.values}
    count = sum(batch.count for batch in batches)
    is_list_of_edges = "src" in ids and "ids" not in values  # the edges of a .gf file have ids
    is_list_of_ids = "ids" in ids and not values
    return StoredBatch(count, ids, values, sum_records(ids, values) if is_list_of_edges or is_list_of_ids else 0)


def _columns(batch: EdgeBatch | RowBatch) -> tuple[dict[str, Any], dict[str, Any]]:
    """A batch's ids by role, and its values by column."""
    values: dict[str, Any] = {DATA + valid_text("the name of data", name): data for name, data in batch.data.items()}
    if isinstance(batch, EdgeBatch):
        ids = {"src": batch.src, "dst": batch.dst, "relation": batch.relation}
        values |= {"weights": batch.weights, "ids": batch.edge_ids}
    else:
        ids = {"ids": batch.ids, **batch.endpoints}
        for name, key in batch.keys.items():
            ids[_FOREIGN_KEY + name] = key.ids
            values[_FOREIGN_KEY + name] = key.present
    ids[GRAPH_ROLE] = values.pop(DATA + GRAPH_IDS, None)
    return _present(ids), _present(values)


def _present(columns: dict[str, Any]) -> dict[str, Any]:
    return {name: column for name, column in columns.items() if column is not None}


def _bad_records(ids: dict[str, Any], values: dict[str, Any]) -> Iterator[BadRecord]:
    for role, column in ids.items():
        if isinstance(column, Strings) and len(column):
            what = "the relation" if role == "relation" else "an id"
            sizes = column.sizes
            if not sizes.all():
                yield BadRecord(int(sizes.argmin()), f"{what} is empty")
            if sizes.max() > MAX_ID_BYTES:
                problem = f"{what} has {sizes.max()} bytes, above the limit of {MAX_ID_BYTES}"
                yield BadRecord(int(sizes.argmax()), problem)
            yield from _bad_texts(column, what)
    for name, column in values.items():
        if isinstance(column, Ragged) and column.kind != "list" and len(column):
            sizes = column.sizes
            if sizes.max() > MAX_VALUE_BYTES:
                yield BadRecord(int(sizes.argmax()), too_long(name.removeprefix(DATA), int(sizes.max())))
        if isinstance(column, Strings):
            yield from _bad_texts(column, f"a text in {name.removeprefix(DATA)!r}")


def _bad_texts(texts: Strings, what: str) -> Iterator[BadRecord]:
    row = texts.first_invalid()
    if row is not None:
        yield BadRecord(row, f"{what} is not valid UTF-8: {texts.text(row)!r}")
