"""Parquet and Arrow IPC files, read in small batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from gformat._formats.arrow.tables import ArrowInput, size_of, table_batches
from gformat._formats.locations import Keys
from gformat._formats.streams import Stream
from gformat.errors import InputError

_PIECE_ROWS = 1 << 21


def open_arrow(stream: Stream, kind: str, keys: Keys) -> ArrowInput:
    try:
        return replace(_open_parquet(stream) if kind == "parquet" else _open_ipc(stream), keys=keys)
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"{stream.name} has something that pyarrow cannot read: {error}") from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{stream.name} is cut off or damaged, or is no {kind.title()} file: {error}") from None


def _parquet_file(path: str) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True)


def _open_parquet(stream: Stream) -> ArrowInput:
    with _parquet_file(stream.path) as file:
        metadata, schema = file.metadata, file.schema_arrow
    counts = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    pieces: dict[int, tuple[int, list[int]]] = {}
    for group, start in enumerate(accumulate(counts[:-1], initial=0) if sum(counts) else ()):
        pieces.setdefault(start // _PIECE_ROWS, (start, []))[1].append(group)
    readers = [(start, partial(_parquet_batches, stream.path, groups)) for start, groups in pieces.values()]
    fields = {"files": stream.files, "size": 8 * sum(counts), "batch_memory": min(len(schema), 8) << 21}
    return ArrowInput(stream.name, schema, readers, fields)


def _parquet_batches(path: str, groups: list[int], names: Sequence[str], size: int) -> Iterator[Any]:
    with _parquet_file(path) as file:
        options = {"row_groups": groups, "columns": names, "use_threads": False}
        first = next(file.iter_batches(256, **options), None)  # stored sizes say little of decoded ones
        if first is not None:
            yield from file.iter_batches(max(1, size * len(first) // max(2 * size_of(first), 1)), **options)


def _open_ipc(stream: Stream) -> ArrowInput:
    """A batch that is not compressed can be of any size, since it is taken from a map, slice by slice."""
    with pa.memory_map(stream.path) as source:
        if source.read(6) != b"ARROW1":
            source.seek(0)
            reader = pa.ipc.open_stream(source)
            largest = max(map(size_of, reader), default=0)
            fields = {"files": stream.files, "batch_memory": 2 * largest}
            return ArrowInput(
                stream.name, reader.schema, [(0, partial(_stream_batches, stream.path))] * (largest > 0), fields
            )
        reader, before = pa.ipc.open_file(source), pa.total_allocated_bytes()
        count = reader.num_record_batches
        first = reader.get_batch(0) if count else None
        fields = {"files": stream.files, "batch_memory": 2 * max(pa.total_allocated_bytes() - before, 0)}
        if first is not None and count == 1 and not fields["batch_memory"]:
            starts = range(0, len(first), _PIECE_ROWS)
            readers = [
                (start, partial(_file_batches, stream.path, slice(start, start + _PIECE_ROWS))) for start in starts
            ]
        else:
            readers = [(0, partial(_file_batches, stream.path, slice(None)))] * (count > 0)
        return ArrowInput(stream.name, reader.schema, readers, fields)


def _stream_batches(path: str, names: Sequence[str], size: int) -> Iterator[Any]:
    with pa.OSFile(path) as source:
        for batch in pa.ipc.open_stream(source):
            batch.validate(full=True)
            yield from table_batches(batch, names, size)


def _file_batches(path: str, rows: slice, names: Sequence[str], size: int) -> Iterator[Any]:
    def mapped(number: int) -> Any:
        with pa.memory_map(path) as source:
            return pa.ipc.open_file(source).get_batch(number).select(names)

    with pa.OSFile(path) as source:
        count = pa.ipc.open_file(source).num_record_batches
    for number in range(count):
        batch = mapped(number)
        batch.validate()
        decoded = any(
            buffer is not None and buffer.is_mutable for column in batch.columns for buffer in column.buffers()
        )
        wanted = range(len(batch))[rows]
        step = max(1, size * len(batch) // max(2 * size_of(batch), 1))
        for start in range(wanted.start, max(wanted.stop, 1), step):
            part = (batch if decoded or not start else mapped(number)).slice(start, min(step, wanted.stop - start))
            part.validate(full=True)
            yield pa.record_batch(list(map(_unmapped, part.columns)), schema=part.schema)


def _unmapped(column: Any) -> Any:
    """A copy, which lets the map go. Arrow cannot take from views, and they are copied when they are read."""
    return column if "_view" in str(column.type) else column.take(np.arange(len(column)))
