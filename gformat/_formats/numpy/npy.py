"""An array of edges: 2 x E or E x 2, with weights as a third row or column."""

from __future__ import annotations

from functools import partial

import numpy as np

from gformat._formats.guess.cells import ColumnKind
from gformat._formats.model import EdgeSource, Reading
from gformat._formats.numpy.arrays import Column, edge_source
from gformat._formats.numpy.choice import MAX_EDGE_COLUMNS, edge_axis
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.roles.edges import assign_roles
from gformat._formats.types.values import holds_text
from gformat.errors import InputError

_SAMPLE_ROWS = 200


def edge_columns(name: str, array: Column, options: ReadOptions) -> list[Column]:
    wrong_shape = f"{name} must be 2 x E or E x 2, but has the shape {array.shape}"
    if len(array.shape) != 2:
        raise InputError(wrong_shape)
    axis = edge_axis(name, array.shape) if options.edge_axis is None else options.edge_axis
    column_axis = 1 - axis
    count = array.shape[column_axis]
    if not 2 <= count <= MAX_EDGE_COLUMNS:
        raise InputError(f"{wrong_shape}; for an adjacency matrix, pass --format matrix")
    if isinstance(array, NpyArray):
        return [array.select(column_axis, index) for index in range(count)]
    return list(array.T if column_axis == 1 else array)


def read_edge_array(name: str, array: Column, options: ReadOptions) -> EdgeSource:
    columns = edge_columns(name, array, options)
    kind: ColumnKind = "integer" if array.dtype.kind in "iu" else "number"
    kinds = ["text" if holds_text(array.dtype) else kind] * len(columns)
    table = InputTable(name, None, kinds, partial(_first_cells, columns))
    roles = assign_roles(table, options)
    chosen = {"src": roles.src, "dst": roles.dst, "weights": roles.weight, "relation": roles.relation}
    return edge_source(
        name,
        {role: columns[column] for role, column in chosen.items() if column is not None},
        {key: columns[column] for key, column in roles.data.items()},
        options.weight_dtype,
        relation=options.relation_key,
        reading=Reading("an array", table.uses(roles.by_column()), roles.settings(table)),
    )


def _first_cells(columns: list[Column], index: int) -> list[str]:
    return list(map(str, np.asarray(columns[index][:_SAMPLE_ROWS]).tolist()))
