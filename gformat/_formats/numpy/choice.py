"""Which arrays of a `.npz` or `.mat` file are the edges, and whose data the others are."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

from gformat._formats import notes
from gformat._formats.options import ReadOptions
from gformat._formats.read.table import InputTable
from gformat.errors import InputError, UsageError

EDGE_KEYS = ("edge_index", "edges", "edge_list", "edgelist")
MAX_EDGE_COLUMNS = 8
_NODE_KEY = re.compile(r"node_.*|x|y|attr|feat(?:ure)?s?|labels?|\w+_mask", re.IGNORECASE)
_ADJACENCY_KEY = re.compile(r"(?:problem\.)?a|w|g|adj.*|net|network|graph", re.IGNORECASE)
Shapes = Mapping[str, tuple[int, ...]]


def names_table(file: str, names: list[str]) -> InputTable:
    """Named arrays as the columns of a table, for the options that choose columns."""
    return InputTable(file, names, ["number"] * len(names))


def edge_axis(file: str, shape: tuple[int, ...]) -> int:
    """0 if each row is an edge, and 1 if each column is."""
    height, width = shape
    if height == width and 2 <= height <= MAX_EDGE_COLUMNS:
        advice = "pass --edge-axis 0 if each row is an edge, or 1 if each column is"
        raise InputError(f"{file} is {height} x {width}; {advice}, or --format matrix for an adjacency matrix")
    is_wide = height == 2 or (width != 2 and 2 <= height < width)
    return 1 if is_wide else 0


def data_owners(file: str, shapes: Shapes, num_nodes: int | None, num_edges: int) -> dict[str, str]:
    """For each array "node", "edge", or "graph" if it has a row for neither."""
    lengths = {key: shape[0] for key, shape in shapes.items() if shape}
    if num_nodes is None:
        num_nodes = _likely_node_count(lengths, num_edges)
    owners = {}
    for key, shape in shapes.items():
        fits_nodes = bool(shape) and lengths[key] == num_nodes
        fits_edges = bool(shape) and lengths[key] == num_edges
        if key.startswith("node_data/") or (fits_nodes and _NODE_KEY.fullmatch(key)):
            owners[key] = "node"
        elif fits_edges and (key.startswith("edge_") or not fits_nodes):
            owners[key] = "edge"
        elif fits_edges:
            raise InputError(
                f"{file}: {key!r} may belong to the nodes or the edges; start its name with node_ or edge_"
            )
        elif fits_nodes:
            owners[key] = "node"
        else:
            owners[key] = "graph"
    return owners


def _likely_node_count(lengths: Mapping[str, int], num_edges: int) -> int | None:
    """The length of an array that is named like node data, or else the commonest one beside the edges'."""
    for key, length in lengths.items():
        if _NODE_KEY.fullmatch(key) or key.startswith("node_data/"):
            return length
    return next((length for length, _ in Counter(lengths.values()).most_common() if length != num_edges), None)


def adjacency_key(file: str, shapes: Shapes, sparse: list[str], options: ReadOptions) -> str:
    """The only square matrix, or the only one of them with a usual name, or the only sparse matrix."""
    if options.variable is not None:
        if len(shapes.get(options.variable, ())) != 2:
            raise UsageError(f"--variable {options.variable} names no matrix of {file}; it has {dict(shapes)}")
        return options.variable
    squares = [key for key, shape in shapes.items() if len(shape) == 2 and shape[0] == shape[1] > 1]
    named = [key for key in squares if _ADJACENCY_KEY.fullmatch(key)]
    for candidates in (squares, named, [] if squares else sparse):
        if len(candidates) == 1:
            notes.note(file, f"took {candidates[0]!r} for the adjacency matrix; --variable names another")
            return candidates[0]
    raise InputError(f"{file} has {dict(shapes)}; name the adjacency matrix among them with --variable")
