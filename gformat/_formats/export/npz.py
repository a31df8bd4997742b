"""NumPy's `.npz`: an array for each column of the edges and, with one node type, of the nodes."""

from __future__ import annotations

import logging
import math
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from gformat._formats.export.choice import can_hold
from gformat._formats.export.listing import Listing
from gformat._graph.tables.nodes import NodeTable
from gformat._graph.tables.values import Cells
from gformat._runtime.arrays import Array, DType, as_bytes
from gformat._runtime.messages import format_size
from gformat._store.strings import Strings
from gformat.errors import InputError

_PADDED_WINDOW_BYTES = 1 << 22
# NumPy gives every text the width of the longest, at 4 bytes a character. Past both of these, that is a waste.
_WASTEFUL_FACTOR = 32
_WASTEFUL_BYTES = 1 << 20
_log = logging.getLogger("gformat")


class _Member(NamedTuple):
    windows: Callable[[], Iterator[Cells]]  # starts a pass
    num_rows: int


def write_npz(file: IO[bytes], listing: Listing) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in _counts(listing).items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as stream:
                np.lib.format.write_array(stream, array, allow_pickle=False)
        for name, member in (_edge_members(listing) | _node_members(listing)).items():
            first = next(member.windows())
            if isinstance(first, Strings):
                _write_texts(archive, name, member)
            else:
                _write_numbers(archive, name, member, first)


def _counts(listing: Listing) -> dict[str, Array]:
    arrays = {}
    if len(listing.node_types) > 1:
        arrays["node_types"] = np.array(list(listing.node_types))
    if listing.ids_are_numbers:
        arrays["num_nodes"] = np.array([each.num_nodes for each in listing.node_types.values()]).squeeze()
    return arrays


def _edge_members(listing: Listing) -> dict[str, _Member]:
    members = {}
    for name, field in listing.table.fields.items():
        key = "weights" if name == "weight" else name
        if field.data_name is not None:
            key = f"edge_data/{field.data_name}"
        members[key] = _Member(partial(listing.column, name), listing.table.num_rows)
    return members


def _node_members(listing: Listing) -> dict[str, _Member]:
    if len(listing.node_types) > 1:
        return {}
    (node_type,) = listing.node_types.values()
    table = NodeTable(node_type, [name for name, column in node_type.data.items() if can_hold("npz", column)])
    step = max(1, listing.window_bytes // table.row_bytes)

    def windows(read: Callable[[int, int], Cells]) -> Iterator[Cells]:
        return (read(start, stop) for start, stop in table.ranges(step))

    readers = {f"node_data/{name}": partial(table.cells, name) for name in table.data}
    if not listing.ids_are_numbers:
        readers["node_ids"] = partial(table.ids)
    return {key: _Member(partial(windows, read), table.num_rows) for key, read in readers.items()}


def _write_header(stream: IO[bytes], dtype: DType, shape: tuple[int, ...]) -> None:
    header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)


def _write_numbers(archive: zipfile.ZipFile, name: str, member: _Member, first: Array) -> None:
    dtype = first.dtype
    if dtype.name == "bfloat16":
        dtype = np.dtype(np.float32)
    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as stream:
        _write_header(stream, dtype, (member.num_rows, *first.shape[1:]))
        for window in member.windows():
            stream.write(as_bytes(np.asarray(window, dtype)).data)


def _write_texts(archive: zipfile.ZipFile, name: str, member: _Member) -> None:
    longest = 1
    text_bytes = member.num_rows
    for texts in _text_windows(member):
        longest = max(longest, int(np.diff(texts.offsets).max(initial=0)))
        text_bytes += len(texts.data)
    dtype = np.dtype(f"U{longest}")
    padded_bytes = member.num_rows * dtype.itemsize
    entry = zipfile.ZipInfo(f"{name}.npy")
    if padded_bytes > max(_WASTEFUL_FACTOR * text_bytes, _WASTEFUL_BYTES):
        entry.compress_type = zipfile.ZIP_DEFLATED
        _log.warning(
            "%r will take %s when it is loaded, since NumPy pads each text to the longest; Parquet does not",
            name,
            format_size(padded_bytes),
        )
    step = math.ceil(_PADDED_WINDOW_BYTES / dtype.itemsize)
    with archive.open(entry, "w", force_zip64=True) as stream:
        _write_header(stream, dtype, (member.num_rows,))
        for texts in _text_windows(member):
            for start in range(0, len(texts), step):
                objects = texts[start : start + step].to_arrow().to_numpy(zero_copy_only=False)
                stream.write(objects.astype(dtype).tobytes())


def _text_windows(member: _Member) -> Iterator[Strings]:
    for texts in member.windows():
        assert isinstance(texts, Strings)
        if not texts.data.all():
            raise InputError("an id or text holds a zero byte, which a .npz file cannot keep; export to Parquet")
        yield texts
