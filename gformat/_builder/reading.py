"""The first step of a build: runs every source's pieces, and joins their batches into columns."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from gformat._arguments import valid_text
from gformat._arrays import Array, DType, is_float
from gformat._builder.keys import as_integers, distinct
from gformat._builder.ranking import IdBatch, Ids, rank_ids
from gformat._container.header import Quantization
from gformat._formats.model import DATA, EdgeBatch, NotSplittableError, RowBatch, Source
from gformat._store.strings import MAX_ID_BYTES, Strings
from gformat._tasks.chain import Chain, index_dtype
from gformat._tasks.workspace import Store, Workspace
from gformat.errors import InputError

MAX_BATCH_BYTES = 1 << 24


@dataclass(eq=False)
class Loaded:
    """A source's records. A batch has a "count", its "ids" by role, and its "values" by column."""

    source: Any
    batches: list[dict[str, Any]] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(batch["count"] for batch in self.batches)

    def ids(self, role: str) -> list[IdBatch]:
        return [batch["ids"][role] for batch in self.batches if role in batch["ids"]]

    def error(self, record: int, message: str) -> InputError:
        return InputError(f"{self.source.name}, {self.source.locate(record)}: {message}")


@dataclass
class Meaning:
    """What the header says of a data column, beyond its dtype."""

    labels: Chain | None = None
    time_unit: str = ""
    quantization: Quantization | None = None  # that of the .gf file from which the values come


def load_sources(workspace: Workspace, sources: Sequence[Source]) -> list[Loaded]:
    try:
        return _load(workspace, sources, [source.pieces for source in sources])
    except NotSplittableError:
        return _load(workspace, sources, [[source.unsplit] if source.unsplit else source.pieces for source in sources])


def _load(workspace: Workspace, sources: Sequence[Source], pieces: Sequence[Sequence[Any]]) -> list[Loaded]:
    results = [Loaded(source) for source in sources]
    read = partial(_read_piece, min(workspace.task_bytes, MAX_BATCH_BYTES))
    for local in sorted({source.local_only for source in sources}):
        work = [
            (owner, piece) for owner, own in zip(results, pieces) if owner.source.local_only == local for piece in own
        ]
        for number, batches in enumerate(workspace.stream("read", read, [piece for _, piece in work], local)):
            owner = work[number][0]
            for batch in batches:
                if "fault" in batch:
                    raise owner.error(owner.count + batch["fault"][0], batch["fault"][1])
                owner.batches.append(batch)
    for loaded in results:
        _check_columns(loaded)
        if loaded.source.check_count:
            loaded.source.check_count(loaded.count)
    return results


def _check_columns(loaded: Loaded) -> None:
    """The batches of one source can differ where it is a table in shards."""
    loaded.batches = [batch for batch in loaded.batches if batch["count"]] or loaded.batches[:1]
    columns = [{*batch["ids"], *batch["values"]} for batch in loaded.batches]
    if differing := next((first ^ other for first, other in pairwise(columns) if first != other), None):
        name = min(differing)
        what = f"the column {name.removeprefix(DATA)!r}" if name.startswith(DATA) else name
        raise InputError(f"{loaded.source.name} have different columns: only some have {what}")


def _read_piece(size: int, piece: Any, store: Store) -> list[dict[str, Any]]:
    batches: list[dict[str, Any]] = []
    for batch in piece(size):
        ids, values = _columns(batch)
        if fault := next(_faults(ids, values), None):
            return [*batches, {"fault": fault}]
        count = len(next(iter({**ids, **values}.values())))
        ids = {role: _store_ids(column, role != "relation", store) for role, column in ids.items()}
        for name, column in values.items():
            values[name] = _store_ids(column, False, store) if isinstance(column, Strings) else store(column)
        batches.append({"count": count, "ids": ids, "values": values})
    return batches


def _columns(batch: EdgeBatch | RowBatch) -> tuple[dict[str, Any], dict[str, Any]]:
    values: dict[str, Any] = {
        DATA + valid_text("the name of data", name): column for name, column in batch.data.items()
    }
    if isinstance(batch, EdgeBatch):
        ids = {"src": batch.src, "dst": batch.dst, "relation": batch.relation}
        values |= {"weights": batch.weights, "ids": batch.edge_ids}
    else:
        ids = {"ids": batch.ids}
    return {k: v for k, v in ids.items() if v is not None}, {k: v for k, v in values.items() if v is not None}


def _faults(ids: Mapping[str, Any], values: Mapping[str, Any]) -> Iterator[tuple[int, str]]:
    for name, column in {**ids, **values}.items():
        if not isinstance(column, Strings) or not len(column):
            continue
        what = "the relation" if name == "relation" else "an id" if name in ids else f"a label in {name[len(DATA) :]!r}"
        sizes = np.diff(column.offsets)
        if name in ids and not sizes.all():
            yield int(sizes.argmin()), f"{what} is empty"
        if sizes.max() > MAX_ID_BYTES:
            yield int(sizes.argmax()), f"{what} has {sizes.max()} bytes, above the limit of {MAX_ID_BYTES}"
        if (row := column.first_invalid()) is not None:
            yield row, f"{what} is not valid UTF-8: {column.text(row)!r}"
        if name in values and not column.data.all():
            yield int(column.offsets.searchsorted(column.data.argmin(), "right")) - 1, f"{what} holds a zero byte"


def _store_ids(ids: Array | Strings, numeric: bool, store: Store) -> IdBatch:
    if isinstance(ids, Strings):
        texts, codes = distinct(ids)
        integers = as_integers(texts) if numeric else "text"
        if isinstance(integers, str):
            return {"count": len(ids), "kind": integers, "texts": store(texts), "codes": store(codes)}
        ids = integers.take(codes)
    low, high = (int(ids.min()), int(ids.max())) if len(ids) else (0, -1)
    dtype = np.uint64 if high >= 2**63 else index_dtype(max(high, -low))
    return {"count": len(ids), "numbers": store(np.ascontiguousarray(ids, dtype)), "low": low, "high": high}


def value_columns(
    workspace: Workspace, sources: Sequence[Loaded], code_dtype: Any
) -> tuple[dict[str, Chain], dict[str, Meaning]]:
    """The values of some sources in turn, with texts as codes. It takes them out of the batches."""
    filled = [loaded for loaded in sources if loaded.count] or [loaded for loaded in sources if loaded.batches][:1]
    names = list(filled[0].batches[0]["values"]) if filled else []
    for loaded in filled:
        if differing := sorted(set(loaded.batches[0]["values"]).symmetric_difference(names)):
            raise InputError(
                f"{filled[0].source.name} and {loaded.source.name} have different columns: "
                f"only one has {differing[0].removeprefix(DATA)!r}"
            )
    columns, meanings = {}, {}
    for name in names:
        short = name.removeprefix(DATA) if name.startswith(DATA) else None
        what = f"{filled[0].source.name}: the column {short or name!r}"
        parts = [batch["values"].pop(name) for loaded in filled for batch in loaded.batches]
        parts = [part for part in parts if (part["count"] if isinstance(part, dict) else len(part))] or parts[:1]
        described = {(s.source.time_units.get(short, ""), tuple(s.source.labels.get(short, ()))) for s in filled}
        if len(described) > 1 or len({isinstance(part, dict) for part in parts}) > 1:
            raise InputError(f"{what} holds different things in different inputs: numbers, dates or text")
        source = filled[0].source
        meaning = meanings[name] = Meaning(None, source.time_units.get(short, ""))
        if isinstance(parts[0], dict):
            columns[name], meaning.labels = _encode_labels(workspace, parts, code_dtype)
            continue
        columns[name] = _join_numbers(parts, what)
        if short in source.labels:
            labels = "".join(f"{label}\0" for label in source.labels[short]).encode()
            meaning.labels = Chain([np.frombuffer(labels, np.uint8)], np.uint8)
    return columns, meanings


def _join_numbers(parts: list[Any], what: str) -> Chain:
    dtypes, shapes = {part.dtype for part in parts}, {part.shape[1:] for part in parts}
    if len(shapes) > 1:
        raise InputError(f"{what} has rows of different shapes: {sorted(shapes)}")
    shape = shapes.pop()
    if len(dtypes) == 1:
        return Chain(parts, dtypes.pop(), shape)
    dtype = np.result_type(*(np.float32 if dtype.name == "bfloat16" else dtype for dtype in dtypes))
    exact = partial(_widen, dtype, what)
    return Chain(
        [p if p.dtype == dtype else Chain([p], p.dtype, shape).apply(exact, dtype) for p in parts], dtype, shape
    )


def _widen(dtype: DType, what: str, values: Array) -> Array:
    if (
        is_float(dtype)
        and values.dtype.kind in "iu"
        and values.size
        and max(int(values.max()), -int(values.min())) > 2**53
    ):
        raise InputError(f"{what} mixes fractions with integers above 2^53, which no dtype holds exactly")
    return values.astype(dtype)


def _encode_labels(workspace: Workspace, batches: list[IdBatch], dtype: Any) -> tuple[Chain, Chain]:
    texts, ranks = rank_ids(workspace, batches, "text")
    result = workspace.run("labels", partial(_terminate, workspace.task_bytes), texts)
    return Chain(ranks, dtype).apply(partial(np.add, -result["skipped"])), Chain(result["parts"], np.uint8)


def _terminate(task_bytes: int, texts: Ids, store: Store) -> dict[str, Any]:
    """Ends each label with a zero byte. The empty text, which sorts first, is no label: its code is -1."""
    assert texts.ends is not None
    skipped = int(texts.ends[:1].read().tolist() == [0])
    step = max(1, math.ceil(len(texts) * task_bytes / (len(texts.values) + 16 * len(texts) + 1) / 2))
    parts = []
    for start in range(skipped, len(texts), step):
        window = texts.read(start, min(start + step, len(texts)))
        assert isinstance(window, Strings)
        parts.append(store(np.insert(window.data, window.offsets[1:], 0)))
    return {"skipped": skipped, "parts": parts}
