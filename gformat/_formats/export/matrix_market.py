"""Matrix Market: the edges of one relation as node numbers from 1, with their weights."""

from __future__ import annotations

import logging
from typing import IO

import numpy as np

from gformat._formats.export.listing import Listing
from gformat._formats.export.text import as_lines, number_cells, weight_cells
from gformat._runtime.arrays import is_float
from gformat._store.columns import StoredColumn

_log = logging.getLogger("gformat")


def write_matrix_market(file: IO[bytes], listing: Listing) -> None:
    _warn_of_losses(listing)
    (relation,) = listing.table.relations
    weights = relation.primary.weights
    file.write(f"%%MatrixMarket matrix coordinate {_value_type(weights)} general\n".encode())
    file.write(f"{relation.src.num_nodes} {relation.dst.num_nodes} {relation.num_edges}\n".encode())
    names = ["src", "dst"]
    if weights is not None:
        names.append("weight")
    for _, stored in listing.stored(names):
        columns = [number_cells(stored[role].astype(np.int64) + 1) for role in ("src", "dst")]
        if weights is not None:
            columns.append(weight_cells(stored["weight"]))
        file.write(as_lines(columns, " "))


def _value_type(weights: StoredColumn | None) -> str:
    if weights is None:
        return "pattern"
    if is_float(weights.dtype):
        return "real"
    return "integer"


def _warn_of_losses(listing: Listing) -> None:
    lost = []
    if not listing.ids_are_numbers:
        lost.append("original ids")
    if any(field.data_name is not None for field in listing.table.fields.values()):
        lost.append("edge data")
    if lost:
        _log.warning("Matrix Market holds node numbers and weights only, so the %s are left out", " and ".join(lost))
