"""Matrix Market: the edges of one relation as node numbers from 1, with their weights."""

from __future__ import annotations

from typing import IO

import numpy as np

from gformat._formats.export.listing import Listing
from gformat._formats.export.text import as_lines, weight_cells
from gformat._formats.guess.content import BIPARTITE_COMMENT
from gformat._runtime.arrays import is_float
from gformat._store.columns import StoredColumn


def write_matrix_market(file: IO[bytes], listing: Listing) -> None:
    (relation,) = listing.table.relations
    weights = relation.primary.weights
    file.write(f"%%MatrixMarket matrix coordinate {_value_type(weights)} general\n".encode())
    if len(listing.node_types) > 1:
        file.write(f"{BIPARTITE_COMMENT}\n".encode())
    file.write(f"{relation.src.num_nodes} {relation.dst.num_nodes} {relation.num_edges}\n".encode())
    names = ["src", "dst"]
    if weights is not None:
        names.append("weight")
    for _, stored in listing.stored(names):
        columns = [stored[role].astype(np.int64) + 1 for role in ("src", "dst")]
        if weights is not None:
            columns.append(weight_cells(stored["weight"]))
        file.write(as_lines(columns, " ", relation.num_edges))


def _value_type(weights: StoredColumn | None) -> str:
    if weights is None:
        return "pattern"
    if is_float(weights.dtype):
        return "real"
    return "integer"
