"""The lists of nodes and edges that a build deletes.

Nothing is guessed about a list of nodes: a first line that was taken for a header would leave a node in the graph.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from gformat._formats.locations import expand
from gformat._formats.model import GraphInput, Ids, NodeInput, RowBatch, Table
from gformat._formats.numpy import arrays
from gformat._formats.objects.kinds import from_object
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Stream
from gformat._runtime.arguments import as_path
from gformat._store.strings import Strings
from gformat.errors import InputError, UsageError

if TYPE_CHECKING:
    from gformat._formats.detect import InputReader

_BLANK_BYTES = 64  # a file of no more than this many blanks counts as empty
_ONE_COLUMN = "a list of nodes to drop has one column: an id a line, in double quotes if it holds a comma or a tab"


def add_drop_lists(graph: GraphInput, reader: InputReader, options: ReadOptions) -> None:
    for name, value in _by_name(options.drop_nodes).items():
        nodes = graph.nodes.setdefault(_node_type(graph, name), NodeInput())
        nodes.dropped += _node_lists(reader, value, options)
    plain = ReadOptions(encoding=options.encoding, storage_options=options.storage_options)
    for name, value in _by_name(options.drop_edges).items():
        for listed in _edge_lists(reader, value, plain):
            if any(nodes.ids for nodes in listed.nodes.values()):
                raise UsageError("the edges to drop must be a plain list of edges, with original ids")
            graph.dropped_edges += [(name, source) for source in listed.edges]


def _by_name(given: Any) -> Mapping[str | None, Any]:
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return given
    return {None: given}


def _node_type(graph: GraphInput, name: str | None) -> str:
    types = graph.node_types()
    if name is None and len(types) == 1:
        return types[0]
    if name is None or name not in types:
        raise UsageError(f"the graph has the node types {types}; say whose nodes to drop, as in {types[0]}=FILE")
    return name


def _streams(reader: InputReader, location: Any, options: ReadOptions) -> Iterator[Stream]:
    """Without the empty files, which a job that runs every night will often have."""
    for name in expand(as_path(location), options.storage_options):
        stream = reader.spool.stream(name)
        start = stream.head(_BLANK_BYTES + 1)
        if start.strip() or len(start) > _BLANK_BYTES:
            yield stream


def _edge_lists(reader: InputReader, value: Any, options: ReadOptions) -> list[GraphInput]:
    if isinstance(value, (str, os.PathLike)):
        return [reader.files([each.path], options, manifests=False) for each in _streams(reader, value, options)]
    if isinstance(value, (list, tuple)) and not value:
        return []
    return [from_object(value, options)]


def _node_lists(reader: InputReader, value: Any, options: ReadOptions) -> list[Table]:
    if not isinstance(value, (str, os.PathLike)):
        if isinstance(value, (set, frozenset, range)):
            value = list(value)
        return [arrays.table("the nodes to drop", {}, arrays.as_column(value))]
    tables = []
    for stream in _streams(reader, value, options):
        piece = partial(_batches, _read_ids(stream, options.encoding))
        tables.append(Table(name=stream.name, pieces=[piece], files=stream.files))
    return tables


def _batches(ids: Ids, size: int) -> Iterator[RowBatch]:
    step = max(1, len(ids) * size // max(ids.nbytes, 1))
    for start in range(0, len(ids), step):
        yield RowBatch({}, ids[start : start + step])


def _read_ids(stream: Stream, encoding: str | None) -> Ids:
    import pyarrow as pa

    try:
        table = _read_table(stream, encoding)
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"cannot read {stream.name} as Parquet or text ({_ONE_COLUMN}): {error!r}") from None
    if table.num_columns != 1:
        raise InputError(f"{stream.name} has {table.num_columns} columns, but {_ONE_COLUMN}")
    column = table.column(0)
    if column.null_count:
        raise InputError(f"{stream.name} has {column.null_count} missing ids")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return arrays.as_ids(column.to_numpy(), stream.name)
    try:
        return Strings.from_arrow(column)
    except pa.ArrowException:
        raise InputError(f"{stream.name} holds {column.type}, but ids are integers or text") from None


def _read_table(stream: Stream, encoding: str | None) -> Any:
    import pyarrow as pa
    from pyarrow import csv, parquet

    with stream.open() as file:
        data = pa.py_buffer(file.read())
    if data[:4].to_pybytes() == data[-4:].to_pybytes() == b"PAR1":
        return parquet.read_table(pa.BufferReader(data))
    first_line = data[: 1 << 16].to_pybytes().partition(b"\n")[0]
    return csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=["id"], encoding=encoding or "utf8"),
        csv.ParseOptions(delimiter="\t" if b"\t" in first_line else ","),
        csv.ConvertOptions(column_types={"id": pa.large_string()}),
    )
