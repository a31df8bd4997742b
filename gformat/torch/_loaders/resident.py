"""Keeps a file's node features on a device, so that a batch sends only node numbers and the rows that are not there."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch

from gformat._rows.rows import take
from gformat._runtime.arrays import Array
from gformat._runtime.messages import format_size
from gformat._store.columns import QuantizedColumn, StoredColumn
from gformat._store.layouts import LayoutStore
from gformat.sampling._reader import Allocate, Reader
from gformat.torch._loaders.device import Transfer
from gformat.torch._tensors import as_tensor

SHARE = 0.25  # of the device's free memory, at a loader's first pass
_UPLOAD_BYTES = 32 << 20

_log = logging.getLogger("gformat")
_shared: weakref.WeakValueDictionary[Hashable, ResidentRows] = weakref.WeakValueDictionary()


class ResidentRows:
    """Some rows of a column, as they are stored. `nodes` ascends, and None stands for all."""

    def __init__(self, column: StoredColumn, nodes: Array | None, transfer: Transfer) -> None:
        self.plan = column.parts.plan  # its id is in the key of `_shared`, so it must not be freed first
        self._transfer = transfer
        self._row_bytes = column.stored.row_bytes
        # Rows move as the widest words that divide them: every operation takes those, and is quicker on fewer items.
        self._word = np.dtype(next(f"i{size}" for size in (8, 4, 2, 1) if self._row_bytes % size == 0))
        self._dtype = as_tensor(column.empty()).dtype
        self._slots: Array | None = None
        if nodes is None:
            nodes = np.arange(len(column))
        else:
            self._slots = np.full(len(column), -1, np.int32 if len(nodes) < 2**31 else np.int64)
            self._slots[nodes] = np.arange(len(nodes))
        like = self._words(column.stored.empty())
        step = max(_UPLOAD_BYTES // self._row_bytes, 1)
        with transfer.on_side_stream():
            self._rows = like.new_empty((len(nodes), like.shape[1]), device=transfer.device)
            for start in range(0, len(nodes), step):
                self._rows[start : start + step] = self._words(take(column.stored, nodes[start : start + step]))
            self._decoding = _Decoding(column, transfer.device) if isinstance(column, QuantizedColumn) else None

    def _words(self, rows: Array) -> torch.Tensor:
        return torch.from_numpy(rows.ravel().view(self._word).reshape(-1, self._row_bytes // self._word.itemsize))

    def take(self, column: StoredColumn, nodes: Array, allocate: Allocate) -> torch.Tensor:
        """The values of some nodes, on the device. They are ready when the side stream is."""
        column.parts.require_open()
        device = self._transfer.device
        missing = nodes[:0]
        slots = nodes
        if self._slots is not None:
            slots = self._slots.take(nodes)
            missing = np.flatnonzero(slots < 0)
            slots[missing] = 0
        with self._transfer.on_side_stream():
            words = self._rows.index_select(0, torch.from_numpy(slots).to(device))
            if len(missing):
                read = self._words(take(column.stored, nodes[missing], allocate))
                words.index_copy_(0, torch.from_numpy(missing).to(device), read.to(device))
            values = words.view(self._dtype) if self._decoding is None else self._decoding(words.view(torch.uint8))
            return values.reshape(len(nodes), *column.row_shape)


class _Decoding:
    """Looks each code up in a table for its channel, so that values have the same bits as on the host."""

    def __init__(self, column: QuantizedColumn, device: torch.device) -> None:
        self._bits = column.decoder.bits
        codes = np.arange(1 << self._bits, dtype=np.uint8)
        if self._bits == 4:
            codes |= codes << 4
        values = column.decoder.decode(codes[:, None].repeat(column.stored.row_bytes, axis=1)).reshape(len(codes), -1)
        self._table = torch.from_numpy(values.T.flatten()).to(device)
        self._firsts = torch.arange(0, values.size, len(codes), dtype=torch.int32, device=device)

    def __call__(self, codes: torch.Tensor) -> torch.Tensor:
        if self._bits == 4:
            codes = torch.stack([codes & 15, codes >> 4], dim=2).flatten(1)[:, : len(self._firsts)]
        return self._table.index_select(0, (codes + self._firsts).flatten())


class ResidentReader(Reader):
    """Gives tensors on the device for the node data that has several numbers in a row, and arrays for all else.

    layouts: those that are sampled. A node is taken to be wanted as often as their rows list it.
    """

    def __init__(self, columns: Sequence[StoredColumn], layouts: Sequence[LayoutStore], transfer: Transfer) -> None:
        self._resident: dict[Hashable, ResidentRows] = {}
        new = {}
        for column in filter(_is_features, columns):
            key = id(column.parts.plan), column.key, transfer.device  # loaders of one file have one plan
            rows = _shared.get(key)
            if rows is None:
                new[key] = column
            else:
                self._resident[column.key] = rows
        size = sum(len(column) * column.stored.row_bytes for column in new.values())
        room = int(SHARE * transfer.free_bytes())
        for key, column in new.items():
            count = len(column) * min(room, size) // size
            if count:
                nodes = None if count == len(column) else _most_wanted(column, layouts, count)
                self._resident[column.key] = _shared[key] = ResidentRows(column, nodes, transfer)
        if size and room:
            _log.info(
                "keeping %s of %s of features on %s", format_size(min(room, size)), format_size(size), transfer.device
            )

    def __bool__(self) -> bool:
        return bool(self._resident)

    def take(self, columns: Sequence[StoredColumn], rows: Array, allocate: Allocate = np.empty) -> list[Any]:
        return [
            self._resident[column.key].take(column, rows, allocate)
            if column.key in self._resident
            else take(column, rows, allocate)
            for column in columns
        ]


def _is_features(column: StoredColumn) -> bool:
    is_dense = column.stored.key.role == "data" and column.key.owner.layout is None and len(column.pieces) == 1
    if not is_dense or not len(column) or not column.parts.present.all() or not column.is_at_hand:
        return False
    return column.row_bytes > column.dtype.itemsize


def _most_wanted(column: StoredColumn, layouts: Sequence[LayoutStore], count: int) -> Array:
    listings = np.zeros(len(column), np.int64)
    for layout in layouts:
        if layout.neighbors.number == column.key.owner.number:
            for start, stop in layout.windows():
                np.add.at(listings, layout.checked_indices(layout.indices.read(start, stop)), 1)
    return np.sort(listings.argpartition(-count)[-count:])
