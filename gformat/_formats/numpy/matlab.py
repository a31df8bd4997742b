"""MATLAB's `.mat` files up to version 7, through SciPy. They are loaded whole."""

from __future__ import annotations

import io
import os
import subprocess
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from gformat._formats.find.streams import Stream
from gformat._formats.model import GraphInput, Reading
from gformat._formats.numpy import matlab_unpacking
from gformat._formats.numpy.arrays import Column, choose_arrays, table
from gformat._formats.numpy.choice import adjacency_key
from gformat._formats.numpy.dense import read_dense
from gformat._formats.numpy.leftovers import DenseRows, keep_with_graph
from gformat._formats.numpy.matlab_unpacking import DENSE, OTHER, SPARSE_PARTS
from gformat._formats.numpy.sparse import from_scipy
from gformat._formats.options import ReadOptions
from gformat._runtime.arguments import import_extra
from gformat.errors import InputError

MAX_BYTES = 1 << 30


def read_matlab(stream: Stream, options: ReadOptions) -> GraphInput:
    name = stream.name
    variables = _load(stream)
    shapes = {key: value.shape for key, value in variables.items() if value.dtype.kind in "biuf"}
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
    for other, value in variables.items():
        rows = DenseRows.of(name, other, value) if other in sparse else value
        owners = [(nodes, own) for nodes in graph.nodes.values() if (own := _rows(rows, nodes.num_nodes)) is not None]
        if len(owners) == 1:
            ((nodes, rows),) = owners
            nodes.tables.append(replace(table(f"{other!r} in {name}", {other: rows}), files=stream.files))
        else:
            keep_with_graph(graph, name, other, rows)
    return graph


def _load(stream: Stream) -> dict[str, Any]:
    """A variable that holds neither real numbers nor texts is an array of None."""
    sparse = import_extra("scipy.sparse", "scipy")
    variables = {}
    with np.load(io.BytesIO(_unpacked(stream))) as members:
        for member in members.files:
            part, _, key = member.partition("/")
            if part == OTHER:
                variables[key] = np.array(None)
            elif part == DENSE:
                variables[key] = members[member]
            elif key not in variables:
                data, indices, indptr, shape = (members[f"{each}/{key}"] for each in SPARSE_PARTS)
                variables[key] = sparse.csc_matrix((data, indices, indptr), tuple(shape))
    return variables


def _unpacked(stream: Stream) -> bytes:
    advice = "save the matrix with SciPy or as Matrix Market"
    if stream.size > MAX_BYTES:
        raise InputError(f"{stream.name} is above the limit of {MAX_BYTES} bytes for a .mat file; {advice}")
    if stream.head(10) == b"MATLAB 7.3":
        raise InputError(f"{stream.name} is of MATLAB's version 7.3, which is HDF5; save it with -v7, or {advice}")
    # The program looks for modules where this process does, and not in the folder of the user's data.
    command = [sys.executable, "-m", matlab_unpacking.__name__, os.path.abspath(stream.path)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    result = subprocess.run(command, capture_output=True, env=environment, cwd=sys.prefix)
    if result.returncode:
        *_, cause = ["its reader crashed", *result.stderr.decode(errors="replace").splitlines()]
        raise InputError(f"{stream.name} is cut off or damaged, or is too large to load: {cause[:200]}")
    return result.stdout


def _rows(value: Column, num_nodes: int | None) -> Column:
    """None unless it has a row per node. MATLAB has no vectors, so a single row or column is one."""
    if value.shape in ((num_nodes, 1), (1, num_nodes)):
        return np.asarray(value).ravel()
    is_table_of_texts = value.dtype.kind == "U" and len(value.shape) > 1
    return value if value.shape[:1] == (num_nodes,) and not is_table_of_texts else None
