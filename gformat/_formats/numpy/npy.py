"""Edges in arrays: 2 x E or E x 2, or one array for each column.

They get their roles as any table does. They have their types already, and stay out of Arrow, which lacks some dtypes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._formats.guess.cells import ColumnKind
from gformat._formats.model import EdgeSource, GraphInput, Reading
from gformat._formats.numpy.arrays import Column, edge_source
from gformat._formats.numpy.choice import MAX_EDGE_COLUMNS, edge_axis
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.roles.edges import Roles, assign_roles
from gformat.errors import InputError

_SAMPLE_ROWS = 200
_KINDS: dict[str, ColumnKind] = {"i": "integer", "u": "integer", "M": "date", **dict.fromkeys("USOT", "text")}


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


def read_edge_array(name: str, array: Column, options: ReadOptions) -> GraphInput:
    columns = edge_columns(name, array, options)
    table = as_table(name, None, columns)
    roles = assign_roles(table, options)
    reading = Reading("an array", table.uses(roles.by_column()), roles.settings(table))
    return GraphInput([source_of(name, columns, roles, {}, options, relation=options.relation_key, reading=reading)])


def as_table(name: str, header: list[str] | None, columns: list[Column]) -> InputTable:
    """For choosing roles."""

    def sample(index: int) -> list[str]:
        return list(map(str, np.asarray(columns[index][:_SAMPLE_ROWS]).tolist()))

    kinds = [_KINDS.get(column.dtype.kind, "number") for column in columns]
    return InputTable(name, header, kinds, sample, has_exact_names=True)


def source_of(
    name: str, columns: list[Column], roles: Roles, more_data: dict[str, Column], options: ReadOptions, **fields: Any
) -> EdgeSource:
    chosen = {"src": roles.src, "dst": roles.dst, "weights": roles.weight, "relation": roles.relation}
    own = {role: columns[column] for role, column in chosen.items() if column is not None}
    data = {key: columns[column] for key, column in roles.data.items()} | more_data
    return edge_source(name, own, data, options.weight_dtype, **fields)
