"""Parquet and Arrow IPC files, read in small batches."""

from __future__ import annotations

import contextlib
import inspect
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from gformat._container.header import MAX_VALUE_BYTES
from gformat._files.locations import RemotePath, open_file
from gformat._formats.arrow_arrays import from_numpy
from gformat._formats.find.lakes import Logged
from gformat._formats.find.streams import RemoteVersion, Stream
from gformat._formats.read.arrow import (
    PIECE_ROWS,
    Rows,
    arrow_table,
    halved,
    is_ragged,
    rows_within,
    size_of,
    table_batches,
)
from gformat._formats.read.table import InputTable
from gformat._runtime.arrays import Array
from gformat.errors import FileError, GFormatError, InputError

_BUFFER_BYTES = 1 << 20
_COLUMN_BYTES = 3 << 20  # that Parquet's reader holds at most: a buffer, a page and a dictionary
_TRIAL_ROWS = 256
# Where rows are longer than this on average, some may be far longer, so they are read a few at a time.
_SHORT_ROW_BYTES = 64
_LONG_ROWS = 64
_VALUE_COPIES = 3  # as it is stored, unpacked, and in its array
_LIST_ITEM_BYTES = 40  # measured: the reader also holds two levels for each, in buffers that grow by doubling
_LATEST_MILLISECOND = np.iinfo(np.int64).max // 10**6  # that a count of nanoseconds holds


def open_arrow(stream: Stream, kind: str, logged: Logged | None) -> InputTable:
    try:
        if logged:
            return replace(_open_parquet(stream, logged.deleted), has_order=False)
        return _open_parquet(stream) if kind == "parquet" else _open_ipc(stream)
    except GFormatError:
        raise
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"{stream.name} has something that pyarrow cannot read: {error}") from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{stream.name} is cut off or damaged, or is no {kind.title()} file: {error}") from None


@contextlib.contextmanager
def _parquet_file(stream: Stream, **options: Any) -> Iterator[Any]:
    import pyarrow.parquet as pq

    options |= {"pre_buffer": False, "buffer_size": _BUFFER_BYTES, "page_checksum_verification": True}
    # Arrow's own allocator holds on to the freed copies of a long value. Older releases offer no other here.
    if "memory_pool" in inspect.signature(pq.ParquetFile).parameters:
        options["memory_pool"] = pa.system_memory_pool()
    if not isinstance(stream.path, RemotePath):
        with pq.ParquetFile(stream.path, **options) as file:
            yield file
        return
    with open_file(stream.path) as source, pq.ParquetFile(source, **options) as file:
        yield file
    if RemoteVersion.of(stream.path) != stream.digest:
        raise FileError(f"{stream.name} changed while it was being read; run the command again")


def _footer(stream: Stream) -> tuple[Any, Any, frozenset[str]]:
    with _parquet_file(stream) as file:
        int96 = frozenset(column.path for column in file.schema if column.physical_type == "INT96")
        return file.metadata, file.schema_arrow, int96


def _open_parquet(stream: Stream, deleted: Array | None = None) -> InputTable:
    metadata, schema, int96 = stream.call(_footer, stream)
    pieces: list[tuple[int, list[int]]] = []  # each with its first row and its row groups
    ragged = _ragged_leaves(metadata.schema)
    largest = 0
    longest = 0  # that a value may be
    list_items = 0  # that some list is sure to have
    lists = [leaf for leaf in ragged if metadata.schema.column(leaf).max_repetition_level]
    row = 0
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        if not pieces or row // PIECE_ROWS > pieces[-1][0] // PIECE_ROWS:
            pieces.append((row, []))
        pieces[-1][1].append(number)
        largest = max(largest, group.total_byte_size)
        row += group.num_rows
        sizes = (group.column(leaf).total_uncompressed_size for leaf in ragged)
        longest = max([longest, *(size for size in sizes if size > _SHORT_ROW_BYTES * group.num_rows)])
        list_items = max([list_items, *(group.column(leaf).num_values // max(group.num_rows, 1) for leaf in lists)])
    parts = [Rows(start, _RowGroups(stream, groups, int96).batches) for start, groups in pieces if row]
    if deleted is not None and len(deleted):
        parts = [Rows(rows.first, partial(_without_deleted, rows, deleted)) for rows in parts]
    batch_memory = max(min(len(schema), 8) << 21, _LIST_ITEM_BYTES * list_items)
    fields = {"files": stream.files, "size": 8 * row, "batch_memory": batch_memory}
    fields["value_memory"] = _value_memory(longest)
    column_memory = min(3 * largest // max(len(schema), 1), _COLUMN_BYTES)
    return arrow_table(stream.name, schema, parts, format="Parquet", source_fields=fields, column_memory=column_memory)


def _ragged_leaves(schema: Any) -> list[int]:
    """The stored columns of texts, bytes or lists."""
    return [n for n, each in enumerate(schema) if each.physical_type == "BYTE_ARRAY" or each.max_repetition_level]


def _value_memory(longest: int) -> int:
    """A shorter value is covered by what any batch may take."""
    return _VALUE_COPIES * min(longest, MAX_VALUE_BYTES) if longest > _COLUMN_BYTES else 0


def _without_deleted(rows: Rows, deleted: Array, names: Sequence[str], size: int) -> Iterator[Any]:
    start = rows.first
    for batch in rows.read(names, size):
        low, high = deleted.searchsorted([start, start + len(batch)])
        is_kept = np.ones(len(batch), bool)
        is_kept[deleted[low:high] - start] = False
        start += len(batch)
        if is_kept.any() or start > deleted[-1]:  # the first batch is the sample, so it should have rows
            yield batch.filter(from_numpy(is_kept))


@dataclass(frozen=True)
class _RowGroups:
    stream: Stream
    groups: list[int]
    int96: frozenset[str]  # the columns of Spark's old timestamps

    def batches(self, names: Sequence[str], size: int) -> Iterator[Any]:
        first = []
        if self.stream.workers:  # the driver takes only a sample, but even that needs whole pages
            first = self.stream.call(lambda: list(islice(self._batches(names, size), 1)))
        yield from first
        yield from islice(self._batches(names, size), len(first), None)

    def _batches(self, names: Sequence[str], size: int) -> Iterator[Any]:
        with _parquet_file(self.stream) as file:
            row_bytes = self._stored_text_bytes(file, names)
            is_long = row_bytes > _SHORT_ROW_BYTES
            rows = min(size // 2 // row_bytes + 1, _LONG_ROWS) if is_long else self._rows_within(size // 2, file, names)
            batches = self._read(file, names, rows)
            old_times = [name for name in names if name in self.int96]
            if old_times:
                batches = self._within_range(batches, old_times, rows)
            yield from _joined(batches, size // 2) if is_long else batches

    def _stored_text_bytes(self, file: Any, names: Sequence[str]) -> int:
        """What a row has of one column of texts, bytes or lists, in the row group where that is most."""
        wanted = set(names)
        leaves = _ragged_leaves(file.schema)
        leaves = [n for n in leaves if {(path := file.schema.column(n).path), path.partition(".")[0]} & wanted]
        groups = [file.metadata.row_group(number) for number in self.groups]
        sizes = (group.column(n).total_uncompressed_size // max(group.num_rows, 1) for group in groups for n in leaves)
        return max(sizes, default=0)

    def _rows_within(self, size: int, file: Any, names: Sequence[str]) -> int:
        """Stored sizes say little of decoded ones, so it reads a few rows, unless the columns are plain numbers."""
        wanted = set(names)
        types = [field.type for field in file.schema_arrow if field.name in wanted]
        widths = [each.byte_width for each in types if pa.types.is_integer(each) or pa.types.is_floating(each)]
        all_found = len(types) == len(wanted)  # the name of a struct's member is no field of the schema
        all_numbers = len(widths) == len(types)
        if wanted and all_found and all_numbers:
            return max(1, size // sum(widths))
        first = next(self._read(file, names, _TRIAL_ROWS), None)
        if first is None:
            return _TRIAL_ROWS
        return rows_within(size, first)

    def _read(self, file: Any, names: Sequence[str], rows: int) -> Iterator[Any]:
        return file.iter_batches(rows, row_groups=self.groups, columns=names, use_threads=False)

    def _within_range(self, batches: Iterator[Any], names: list[str], rows: int) -> Iterator[Any]:
        """Arrow reads INT96 as nanoseconds, and lets a date overflow in silence. Milliseconds show where it did."""
        with _parquet_file(self.stream, coerce_int96_timestamp_unit="ms") as file:
            coarse_batches = self._read(file, names, rows)
            for batch in batches:
                self._check_range(next(coarse_batches, None))
                yield batch
            for coarse in coarse_batches:
                self._check_range(coarse)

    def _check_range(self, coarse: Any) -> None:
        for name in coarse.schema.names if coarse else ():
            counts = np.asarray(coarse.column(name).cast(pa.int64()).drop_null())
            beyond = counts[np.abs(counts) > _LATEST_MILLISECOND]
            if len(beyond):
                raise InputError(
                    f"{self.stream.name}: the column {name!r} has {beyond[0].astype('M8[ms]')}, but INT96 times are "
                    f"read from 1678 to 2261 only; save them as microseconds, "
                    f"or pass --exclude-columns {shlex.quote(name)}"
                )


def _joined(batches: Iterator[Any], size: int) -> Iterator[Any]:
    """Small batches as tables of about a size."""
    waiting: list[Any] = []
    held = 0
    for batch in batches:
        waiting.append(batch)
        held += batch.get_total_buffer_size()
        if held >= size:
            yield from halved(pa.Table.from_batches(waiting), size)
            waiting = []
            held = 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _open_ipc(stream: Stream) -> InputTable:
    with pa.memory_map(stream.path) as source:
        is_file = source.read(6) == b"ARROW1"
        source.seek(0)
        return _open_ipc_file(stream, source) if is_file else _open_ipc_stream(stream, source)


def _open_ipc_stream(stream: Stream, source: Any) -> InputTable:
    reader = pa.ipc.open_stream(source)
    largest = max(map(size_of, reader), default=0)
    parts = [Rows(0, partial(_stream_batches, stream.path))] if largest else []
    return arrow_table(
        stream.name,
        reader.schema,
        parts,
        format="Arrow",
        source_fields={"files": stream.files, "batch_memory": 2 * largest},
    )


def _open_ipc_file(stream: Stream, source: Any) -> InputTable:
    """A batch that is not compressed can be of any size, since it is taken from a map, slice by slice."""
    reader = pa.ipc.open_file(source)
    if not reader.num_record_batches:
        return arrow_table(stream.name, reader.schema, [], format="Arrow", source_fields={"files": stream.files})
    before = pa.total_allocated_bytes()
    first = reader.get_batch(0)
    decoded_bytes = max(pa.total_allocated_bytes() - before, 0)
    if reader.num_record_batches == 1 and not decoded_bytes:
        starts = range(0, len(first), PIECE_ROWS)
        parts = [Rows(at, partial(_file_batches, stream.path, slice(at, at + PIECE_ROWS))) for at in starts]
    else:
        parts = [Rows(0, partial(_file_batches, stream.path, slice(None)))]
    fields = {"files": stream.files, "batch_memory": 2 * decoded_bytes}
    sizes = (size_of(column) for column in first.columns if is_ragged(column.type))
    fields["value_memory"] = _value_memory(max((n for n in sizes if n > _SHORT_ROW_BYTES * len(first)), default=0))
    return arrow_table(stream.name, reader.schema, parts, format="Arrow", source_fields=fields)


def _stream_batches(path: str, names: Sequence[str], size: int) -> Iterator[Any]:
    with pa.OSFile(path) as source:
        for batch in pa.ipc.open_stream(source):
            batch.validate(full=True)
            yield from table_batches(batch, names, size)


def _file_batches(path: str, rows: slice, names: Sequence[str], size: int) -> Iterator[Any]:
    with pa.OSFile(path) as source:
        count = pa.ipc.open_file(source).num_record_batches
    for number in range(count):
        batch = _mapped_batch(path, number, names)
        batch.validate()
        buffers = [buffer for column in batch.columns for buffer in column.buffers() if buffer is not None]
        is_mapped = not any(buffer.is_mutable for buffer in buffers)
        wanted = range(len(batch))[rows]
        step = rows_within(size // 2, batch)
        for start in range(wanted.start, max(wanted.stop, 1), step):
            if is_mapped and start:  # a new map, so that the pages that were read do not pile up
                batch = _mapped_batch(path, number, names)
            part = batch.slice(start, min(step, wanted.stop - start))
            part.validate(full=True)
            for rows_now in halved(part, size // 2):
                yield pa.record_batch(list(map(_unmapped, rows_now.columns)), schema=part.schema)


def _mapped_batch(path: str, number: int, names: Sequence[str]) -> Any:
    with pa.memory_map(path) as source:
        return pa.ipc.open_file(source).get_batch(number).select(names)


def _unmapped(column: Any) -> Any:
    """A copy, which lets the map go. Arrow cannot take from views, and they are copied when they are read."""
    if "_view" in str(column.type):
        return column
    return column.take(from_numpy(np.arange(len(column))))
