"""MATLAB's `.mat` files up to version 7, through SciPy. They are loaded whole."""

from __future__ import annotations

import math
import warnings
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._arguments import import_extra
from gformat._arrays import Array
from gformat._formats import notes
from gformat._formats.guess.arrays import adjacency_key
from gformat._formats.model import DEFAULT_NODE_TYPE, GraphInput, Reading
from gformat._formats.numpy.arrays import choose_arrays, table
from gformat._formats.numpy.dense import read_dense
from gformat._formats.numpy.sparse import from_scipy
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Stream
from gformat.errors import InputError

MAX_BYTES = 1 << 30  # of the file, and of a sparse matrix of node data once it is made dense


def read_matlab(stream: Stream, options: ReadOptions) -> GraphInput:
    name = stream.name
    variables = _load(stream)
    shapes = {key: value.shape for key, value in variables.items()}
    sparse = [key for key, value in variables.items() if not isinstance(value, np.ndarray)]
    key = adjacency_key(name, shapes, sparse, options)
    matrix = variables.pop(key)
    if key in sparse:
        graph = from_scipy(matrix, options, f"{key!r} in {name}")
    else:
        graph = read_dense(f"{key!r} in {name}", matrix, options)
    variables, reading = choose_arrays(name, variables, options)
    reading = Reading("MATLAB", reading.columns, ["--variable", key])
    graph.edges = [replace(source, files=stream.files, reading=reading) for source in graph.edges]
    nodes = graph.nodes.get(DEFAULT_NODE_TYPE)
    for other, value in variables.items():
        rows = _node_rows(value, matrix.shape[0]) if nodes else None
        if nodes and rows is not None:
            nodes.tables.append(replace(table(f"{other!r} in {name}", {other: rows}), files=stream.files))
        else:
            notes.warn(name, f"left out {other!r}, of the shape {value.shape}, which is no node data of up to 1 GiB")
    return graph


def _load(stream: Stream) -> dict[str, Any]:
    """The arrays of real numbers, also those in a struct, such as `Problem.A` of the SuiteSparse collection."""
    io = import_extra("scipy.io", "scipy")
    advice = "save the matrix with SciPy or as Matrix Market"
    if stream.size > MAX_BYTES:
        raise InputError(f"{stream.name} is above the limit of {MAX_BYTES} bytes for a .mat file; {advice}")
    if stream.head(10) == b"MATLAB 7.3":
        raise InputError(f"{stream.name} is of MATLAB's version 7.3, which is HDF5; save it with -v7, or {advice}")
    damage = (io.matlab.MatReadError, ValueError, TypeError, IndexError, OSError, OverflowError, zlib.error)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            loaded = io.loadmat(stream.path, appendmat=False)
        for value in loaded.values():
            if hasattr(value, "check_format"):
                value.check_format()
    except (*damage, UnboundLocalError, ZeroDivisionError) as error:
        raise InputError(f"{stream.name} is cut off or damaged, or is no .mat file: {error}") from None
    variables: dict[str, Any] = {}
    for key, value in loaded.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            variables |= {f"{key}.{field}": value[field].item() for field in value.dtype.names}
        elif not key.startswith("__"):
            variables[key] = value
    numeric = {key: value for key, value in variables.items() if hasattr(value, "dtype") and value.dtype.kind in "biuf"}
    if len(numeric) < len(variables):
        notes.warn(stream.name, f"left out {sorted(set(variables) - set(numeric))}, which hold no real numbers")
    return numeric


def _node_rows(value: Any, num_nodes: int) -> Array | None:
    """MATLAB has no vectors, so a single row or column is one."""
    if not isinstance(value, np.ndarray):
        if value.shape[0] != num_nodes or math.prod(value.shape) * value.dtype.itemsize > MAX_BYTES:
            return None
        value.check_format()
        value = value.toarray()
    if value.shape in ((num_nodes, 1), (1, num_nodes)):
        return value.ravel()
    return value if value.shape[0] == num_nodes else None
