"""Hands a file to the reader of its format. Readers that need a heavy library are imported when they are used."""

from __future__ import annotations

import importlib
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from gformat._formats.guess.content import (
    START_BYTES,
    binary_format,
    is_json,
    is_json_lines,
    refuse_code_fence,
    text_format,
)
from gformat._formats.guess.shards import Shards
from gformat._formats.model import GraphInput, Table
from gformat._formats.numpy import arrays
from gformat._formats.numpy.dense import read_dense
from gformat._formats.numpy.npy import read_edge_array
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.numpy.npz import load_arrays, read_npz
from gformat._formats.options import ReadOptions
from gformat._formats.shards import Shard
from gformat._formats.streams import Spool, Stream, unpacking, zip_members
from gformat._formats.text.files import Head, read_head
from gformat.errors import InputError

# Each takes the file's head and the options.
_TEXT_READERS = {
    "text": "text.edge_list.read_edge_list",
    "snap": "text.edge_list.read_edge_list",
    "konect": "text.konect.read_konect",
    "mtx": "text.matrix_market.read_matrix_market",
    "metis": "text.metis.read_metis",
    "dimacs": "text.dimacs.read_dimacs",
    "adjlist": "text.adjacency_list.read_adjacency_list",
    "matrix": "text.matrix.read_matrix",
    "jsonl": "arrow.json_lines.read_json_lines",
    "json": "documents.json_graph.read_json",
    "graphml": "documents.graphml.read_graphml",
    "gexf": "documents.gexf.read_gexf",
    "gml": "documents.gml.read_gml",
    "pajek": "documents.pajek.read_pajek",
}


def _function(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"gformat._formats.{module}"), name)


def is_text(kind: str | None) -> bool:
    return kind in (None, "toml", *_TEXT_READERS)


def recognise(spool: Spool, location: str, forced: str | None = None) -> Shard:
    """Tells the binary formats, which are read at random, and so are unpacked first."""
    stream = spool.stream(location)
    kind = binary_format(stream.name, stream.head(START_BYTES))
    if kind == "npz":
        stream = spool.unpacked(stream)
        if _is_zipped_file(stream):
            return Shard(replace(stream, compression="zip"), forced, {})
    if (kind, forced) != ("npy", "matrix"):  # a matrix is text or an array
        kind = forced or kind
    if not is_text(kind):
        stream = spool.unpacked(stream)
    return Shard(stream, kind, {})


def _is_zipped_file(stream: Stream) -> bool:
    """Whether a zip archive holds one file, and is no `.npz`."""
    with unpacking(stream.name), zipfile.ZipFile(stream.path) as archive:
        members = [member.filename for member in zip_members(archive)]
    if all(member.endswith(".npy") for member in members):
        return False
    if len(members) == 1:
        return True
    raise InputError(
        f"{stream.name} is an archive, workbook or pickle of several files, such as {members[0]!r}; "
        "unpack it, or save it as CSV or .npz"
    )


def head_of(file: Shard, options: ReadOptions, shards: Shards) -> Head:
    head = read_head(file.stream, options.encoding, shards, options.skip_rows or 0)
    refuse_code_fence(head)
    return head


def format_of(file: Shard, head: Head) -> str:
    return file.kind or text_format(head)


def read_text_graph(head: Head, kind: str, options: ReadOptions) -> GraphInput:
    return _function(_TEXT_READERS[kind])(head, options)


def read_binary_graph(spool: Spool, file: Shard, options: ReadOptions, shards: Shards) -> GraphInput:
    stream = file.stream
    if file.kind == "npy" and options.format == "matrix":
        return read_dense(stream.name, _npy(stream), options)
    if file.kind == "npy":
        return GraphInput([read_edge_array(stream.name, _npy(stream), options)])
    if file.kind == "npz":
        return read_npz(stream, spool, options)
    if file.kind == "mat":
        from gformat._formats.numpy.matlab import read_matlab

        return read_matlab(stream, options)
    from gformat._formats.arrow.edges import read_edges
    from gformat._formats.arrow.files import open_arrow

    return read_edges(open_arrow(stream, str(file.kind), file.keys), options, shards)


def read_data(spool: Spool, options: ReadOptions, name: str | None, owner: str, file: Shard, shards: Shards) -> Table:
    """A file of node or edge data, maybe with the user's name for it."""
    stream = file.stream
    if options.schema is not None and file.kind in ("npy", "npz"):
        raise InputError(f"{stream.name} is a .{file.kind} file, but a database's table must be Parquet, Arrow or text")
    if file.kind == "npy":
        stem, *_ = Path(stream.name).name.split(".")
        return arrays.table(stream.name, {name or stem: _npy(stream)})
    if file.kind == "npz":
        columns = load_arrays(stream, spool)
        ids = columns.pop(str(options.id_column or f"{owner}_ids"), None)
        return arrays.chosen_table(stream.name, columns, ids, options)
    if file.kind in ("parquet", "arrow"):
        from gformat._formats.arrow.files import open_arrow

        arrow = open_arrow(stream, file.kind, {} if name else file.keys)
    elif not is_text(file.kind):
        raise InputError(f"{stream.name} is a .{file.kind} file, which cannot be read as a table of {owner} data")
    else:
        head = head_of(file, options, shards)
        if is_json_lines(head):
            arrow = _function("arrow.json_lines.open_json_lines")(head)
        elif is_json(head):
            arrow = _function("documents.json_graph.open_json_table")(head)
        else:
            return _function("text.table.read_table")(head, options, name, owner)
    return _function("arrow.tables.read_table")(arrow, options, name, owner, shards)


def _npy(stream: Stream) -> NpyArray:
    return NpyArray.open(stream.name, stream.path, stream.files, lasting=not stream.temporary)
