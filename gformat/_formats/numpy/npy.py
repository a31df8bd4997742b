"""An array of edges: 2 x E or E x 2, with weights as a third row or column."""

from __future__ import annotations

from typing import Any

from gformat._formats.guess.roles import assign_roles
from gformat._formats.model import EdgeSource
from gformat._formats.numpy.arrays import Column, edge_source
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

_MAX_COLUMNS = 8


def edge_columns(name: str, array: Column, options: ReadOptions) -> list[Column]:
    shape, axis = array.shape, options.edge_axis
    if len(shape) != 2:
        raise InputError(f"{name} must be 2 x E or E x 2, but has the shape {shape}")
    if axis is None:
        if shape[0] == shape[1] and 2 <= shape[0] <= _MAX_COLUMNS:
            raise InputError(
                f"{name} is {shape[0]} x {shape[1]}; pass --edge-axis 0 if each row is an edge, or 1 if each column is"
            )
        axis = int(shape[0] == 2 or (shape[1] != 2 and 2 <= shape[0] < shape[1]))
    if not 2 <= shape[1 - axis] <= _MAX_COLUMNS:
        raise InputError(
            f"{name} must be 2 x E or E x 2, but has the shape {shape}; save an adjacency matrix with SciPy"
        )
    if isinstance(array, NpyArray):
        return [array.select(1 - axis, index) for index in range(shape[1 - axis])]
    return list(array if axis else array.T)


def read_edge_array(name: str, array: Column, options: ReadOptions) -> EdgeSource:
    columns = edge_columns(name, array, options)
    kind: Any = "text" if array.dtype.kind in "USOT" else "number"
    roles = assign_roles(name, None, [kind] * len(columns), options)
    chosen = {"src": roles.src, "dst": roles.dst, "weights": roles.weight, "relation": roles.relation}
    return edge_source(
        name,
        {role: None if column is None else columns[column] for role, column in chosen.items()},
        {key: columns[column] for key, column in roles.data.items()},
        options.weight_dtype,
        relation=options.relation_key,
    )
