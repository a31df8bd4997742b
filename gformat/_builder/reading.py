"""The first stage of a build: runs every source's pieces, and keeps their batches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from gformat._arguments import valid_text
from gformat._builder.id_batches import IdBatch, as_batch
from gformat._formats.model import DATA, EdgeBatch, NotSplittableError, RowBatch, Source, Table
from gformat._store.strings import MAX_ID_BYTES, Strings
from gformat._tasks.chain import Chain
from gformat._tasks.journal import task_result
from gformat._tasks.workspace import Store, Workspace
from gformat.errors import InputError

MAX_BATCH_BYTES = 1 << 24
FOREIGN_KEY = "key/"  # before its column's name: among the ids for its values, and among the values for which are there

_Piece = Callable[[int], Iterator[Any]]


@task_result
@dataclass(frozen=True)
class StoredBatch:
    count: int
    ids: dict[str, IdBatch]  # by role: "src", "dst" and "relation" for edges, and "ids" for a table
    values: dict[str, Any]  # by column: "weights", "ids", and data. Texts are `TextIds`


@task_result
@dataclass(frozen=True)
class BadRecord:
    """It ends a piece's batches. The task cannot raise, since it does not know how many records came before."""

    row: int  # in the batch that would have been next
    message: str


@dataclass(eq=False)
class Loaded:
    """A source's records, column by column. Later stages take out what they use, so that its memory is freed."""

    source: Any
    count: int = 0
    id_batches: dict[str, list[IdBatch]] = field(default_factory=dict)  # by role
    values: dict[str, list[Any]] = field(default_factory=dict)  # the batches of each column
    numbers: dict[str, Chain] = field(default_factory=dict)  # by role, once the ids are numbered
    beside: list[Loaded] = field(default_factory=list)  # more columns of the same rows

    def ids(self, role: str) -> list[IdBatch]:
        return self.id_batches.get(role, [])

    def error(self, record: int, message: str) -> InputError:
        return InputError(f"{self.source.name}, {self.source.locate(record)}: {message}")

    def add(self, batch: StoredBatch) -> None:
        """An empty batch counts only while there is no other: it tells the dtypes of a source without records."""
        if self.count:
            if not batch.count:
                return
            self._require_same_columns(batch)
        elif batch.count or not (self.id_batches or self.values):
            self.id_batches = {role: [] for role in batch.ids}
            self.values = {name: [] for name in batch.values}
        else:
            return
        self.count += batch.count
        for role, ids in batch.ids.items():
            self.id_batches[role].append(ids)
        for name, values in batch.values.items():
            self.values[name].append(values)

    def _require_same_columns(self, batch: StoredBatch) -> None:
        """The batches of one source can differ where it is a table in shards."""
        differing = {*self.id_batches, *self.values} ^ {*batch.ids, *batch.values}
        if differing:
            what = min(differing)
            if what.startswith(DATA):
                what = f"the column {what.removeprefix(DATA)!r}"
            raise InputError(f"{self.source.name} have different columns: only some have {what}")


def load_sources(workspace: Workspace, sources: Sequence[Source]) -> list[Loaded]:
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
    for local in (False, True):
        group = [loaded for loaded in everything if loaded.source.local_only == local]
        if group:
            _run_pieces(workspace, group, split, local)
    for loaded in results:
        if loaded.source.check_count:
            loaded.source.check_count(loaded.count)
    return results


def _run_pieces(workspace: Workspace, group: list[Loaded], split: bool, local: bool) -> None:
    owners = []
    work = []
    for loaded in group:
        source = loaded.source
        pieces = source.pieces if split or not source.unsplit else [source.unsplit]
        owners += [loaded] * len(pieces)
        work += [(piece, source.text_ids) for piece in pieces]
    read = partial(_read_piece, min(workspace.task_bytes, MAX_BATCH_BYTES))
    for number, batches in enumerate(workspace.stream("read", read, work, local)):
        owner = owners[number]
        for batch in batches:
            if isinstance(batch, BadRecord):
                raise owner.error(owner.count + batch.row, batch.message)
            owner.add(batch)


def _read_piece(size: int, work: tuple[_Piece, bool], store: Store) -> list[StoredBatch | BadRecord]:
    piece, text_ids = work
    batches: list[StoredBatch | BadRecord] = []
    for batch in piece(size):
        ids, values = _columns(batch)
        bad_record = next(_bad_records(ids, values), None)
        if bad_record:
            return [*batches, bad_record]
        count = len(next(iter({**ids, **values}.values())))
        for role, column in ids.items():
            ids[role] = as_batch(column, store, keep_text=text_ids or role == "relation")
        for name, column in values.items():
            if isinstance(column, Strings):
                values[name] = as_batch(column, store, keep_text=True)
            else:
                values[name] = store(column)
        batches.append(StoredBatch(count, ids, values))
    return batches


def _columns(batch: EdgeBatch | RowBatch) -> tuple[dict[str, Any], dict[str, Any]]:
    """A batch's ids by role, and its values by column."""
    values: dict[str, Any] = {DATA + valid_text("the name of data", name): data for name, data in batch.data.items()}
    if isinstance(batch, EdgeBatch):
        ids = {"src": batch.src, "dst": batch.dst, "relation": batch.relation}
        values |= {"weights": batch.weights, "ids": batch.edge_ids}
    else:
        ids = {"ids": batch.ids}
        for name, key in batch.keys.items():
            ids[FOREIGN_KEY + name] = key.ids
            values[FOREIGN_KEY + name] = key.present
    return _present(ids), _present(values)


def _present(columns: dict[str, Any]) -> dict[str, Any]:
    return {name: column for name, column in columns.items() if column is not None}


def _bad_records(ids: dict[str, Any], values: dict[str, Any]) -> Iterator[BadRecord]:
    for role, column in ids.items():
        if isinstance(column, Strings) and len(column):
            what = "the relation" if role == "relation" else "an id"
            sizes = np.diff(column.offsets)
            if not sizes.all():
                yield BadRecord(int(sizes.argmin()), f"{what} is empty")
            yield from _bad_texts(column, what)
    for name, column in values.items():
        if isinstance(column, Strings) and len(column):
            what = f"a label in {name.removeprefix(DATA)!r}"
            yield from _bad_texts(column, what)
            if not column.data.all():
                row = int(column.offsets.searchsorted(column.data.argmin(), "right")) - 1
                yield BadRecord(row, f"{what} holds a zero byte")


def _bad_texts(texts: Strings, what: str) -> Iterator[BadRecord]:
    sizes = np.diff(texts.offsets)
    if sizes.max() > MAX_ID_BYTES:
        yield BadRecord(int(sizes.argmax()), f"{what} has {sizes.max()} bytes, above the limit of {MAX_ID_BYTES}")
    row = texts.first_invalid()
    if row is not None:
        yield BadRecord(row, f"{what} is not valid UTF-8: {texts.text(row)!r}")
