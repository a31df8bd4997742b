"""Opens the files or the object of an input, each by the reader of its format."""

from __future__ import annotations

import copy
import importlib
import os
import zipfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gformat._files.listing import identity
from gformat._files.urls import is_url
from gformat._formats import notes
from gformat._formats.concatenation import concatenate
from gformat._formats.find.lakes import Constants, Logged
from gformat._formats.find.locations import Found, as_paths, find_files, is_paths
from gformat._formats.find.streams import Spool, Stream, unpacking, zip_members
from gformat._formats.gf import is_whole_collection, open_checked, read_gf
from gformat._formats.guess import content
from gformat._formats.layouts.folders import folder_manifest
from gformat._formats.manifest.parsing import parse_manifest
from gformat._formats.manifest.sections import Manifest
from gformat._formats.model import GraphInput, Table
from gformat._formats.numpy import arrays
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.numpy.npz import read_npz, read_npz_data
from gformat._formats.objects.kinds import open_object
from gformat._formats.options import ReadOptions
from gformat._formats.read import workbooks
from gformat._formats.read.composite_ids import with_composite_ids
from gformat._formats.read.delimited import open_data
from gformat._formats.read.frames import as_frame, is_table, open_frame
from gformat._formats.read.header_files import header_lines, with_header
from gformat._formats.read.table import InputTable
from gformat._formats.roles.shards import EdgeShards, refuse_strangers
from gformat._formats.schema import Schema, StoredKind
from gformat._formats.shards import join_graphs, join_tables
from gformat._formats.tables import data_table, edge_graph, slab_width
from gformat._formats.text.files import Head, ShardHeaders, read_head
from gformat._runtime.arguments import as_path
from gformat._store.store import Store, open_store
from gformat.errors import InputError, UsageError

Opened = InputTable | GraphInput | Manifest  # what a reader of edges returns

_Result = TypeVar("_Result")

# Each takes the file's head and the options. They are imported when they are used, since most need pyarrow.
_TEXT_READERS = {
    "text": "read.delimited.open_edge_list",
    "snap": "read.delimited.open_edge_list",
    "jsonl": "read.json_lines.open_json_lines",
    "konect": "graph_texts.konect.read_konect",
    "mtx": "graph_texts.matrix_market.read_matrix_market",
    "metis": "graph_texts.metis.read_metis",
    "dimacs": "graph_texts.dimacs.read_dimacs",
    "adjlist": "graph_texts.adjacency_list.read_adjacency_list",
    "matrix": "graph_texts.matrix.read_matrix",
    "json": "documents.json_graph.read_json",
    "graphml": "documents.graphml.read_graphml",
    "gexf": "documents.gexf.read_gexf",
    "gml": "documents.gml.read_gml",
    "networkx": "documents.edgelist.read_edgelist",
    "pajek": "documents.pajek.read_pajek",
    "ntriples": "documents.ntriples.read_ntriples",
}
_TEXT_FORMATS = (None, "toml", *_TEXT_READERS)


class _File(NamedTuple):
    stream: Stream
    format: str | None  # None stands for text whose lines have to tell
    keys: Constants  # the columns that it has beside those it stores
    logged: Logged | None = None
    header: bytes | None = None  # from a file of its own


def _function(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"gformat._formats.{module}"), name)


class InputReader:
    """`stored` has the kinds of the "node" and "edge" data of the file that grows."""

    def __init__(self, spool: Spool, stored: Mapping[str, Mapping[str, StoredKind]] | None = None) -> None:
        self.spool = spool
        self._stored = stored or {}

    def open(self, given: Any, options: ReadOptions, skipped: Collection[str] = ()) -> list[Opened]:
        """An input of edges: locations, or an object. Files whose `identity` is in `skipped` are no shards."""
        if not is_paths(given):
            return [given if isinstance(given, InputTable) else open_object(given, options)]
        locations = as_paths(given)
        manifests = {location: folder_manifest(location, self.spool, options) for location in locations}
        found = find_files([each for each in locations if not manifests[each]], options.storage_options)
        names = [each for each in found if len(found) == 1 or identity(each.name) not in skipped]
        if found and not names:
            raise UsageError("all the input's files are given as node or edge data, so none is left for the edges")
        # A remote .gf file is read in place, and not downloaded.
        parts = [each.name for each in names if is_url(each.name) and _is_named_gf(each.name, options)]
        files = self._files([each for each in names if each.name not in parts], options, options.format)
        parts += [_gf_location(file.stream) for file in files if file.format == "gf"]
        if not parts:
            return [
                *filter(None, manifests.values()),
                *_open_shards(partial(self._open_edges, options), files, options),
            ]
        if len(parts) < len(names) or any(manifests.values()):
            raise UsageError(
                "a .gf file cannot be converted together with other inputs, unless it comes first and grows"
            )
        return [read_gf(open_checked(store.parts), options) for store in _open_stores(parts, options)]

    def edges(self, opened: Sequence[Opened], options: ReadOptions, schema: Schema | None = None) -> GraphInput:
        """The shards of one list of edges."""
        schema = replace(schema or Schema(), stored=self._stored.get("edge", {}))
        tables = [each for each in opened if isinstance(each, InputTable) and each.kinds]
        refuse_strangers(tables, options)
        shards = EdgeShards()
        graphs = []
        for each in opened:
            if isinstance(each, Manifest):
                raise InputError(f"{each.name} is a manifest, which another manifest cannot name")
            graphs.append(edge_graph(each, options, schema, shards) if isinstance(each, InputTable) else each)
        if len(graphs) > 1 and any(graph.starts for graph in graphs):
            return concatenate(graphs)
        are_empty = [isinstance(each, InputTable) and not each.kinds for each in opened]
        for filled in [graph for graph, is_empty in zip(graphs, are_empty) if graph.edges and not is_empty][:1]:
            for graph in compress(graphs, are_empty):  # an empty file has the node types of the others
                graph.edges = [replace(graph.edges[0], relation=filled.edges[0].relation)]
        return join_graphs(graphs)

    def tables(
        self, given: Sequence[tuple[str | None, Any]], options: ReadOptions, owner: str, schema: Schema | None = None
    ) -> list[Table]:
        """Node or edge data from files or objects, each maybe with a name for it."""
        schema = replace(schema or Schema(), stored=self._stored.get(owner, {}))
        tables = []
        with notes.gathered():
            for name, value in given:
                opened = self.open_data(value, options, name, owner)
                width = next((slab_width(each) for each in opened if isinstance(each, InputTable)), 0)
                shards = []
                for each in opened:
                    if isinstance(each, InputTable):
                        has_order = each.has_order or (options.id_column == "none" and len(opened) == 1)
                        each = data_table(each, options, schema, name, owner, 0 if each.is_text else width)
                        if not (has_order or schema.database):
                            _require_ids(each, owner)
                    elif schema.database:
                        raise InputError(
                            f"{each.name} holds arrays, but a database's table must be Parquet, Arrow or text"
                        )
                    shards.append(each)
                table = replace(join_tables(shards), added=True)
                if options.id_column == "none":
                    table = replace(table, without_ids="asked")
                elif name is None and isinstance(opened[0], InputTable):
                    table = replace(table, without_ids="table")
                tables.append(table)
        return tables

    def open_data(self, value: Any, options: ReadOptions, name: str | None, owner: str) -> list[InputTable | Table]:
        """The shards of one table. Arrays need neither roles nor types, so they are a `Table` already."""
        if isinstance(value, InputTable):
            return [value]
        if isinstance(value, (str, os.PathLike)):
            found = find_files([as_path(value)], options.storage_options)
            files = self._files([each._replace(keys={}) if name else each for each in found], options)
            return _open_shards(partial(self._open_data, options, name, owner), files, options)
        if owner == "node":
            value = as_frame(value, name)
        if is_table(value):
            return [open_frame(value, unnamed_index=owner == "node")]
        if name is None:
            raise UsageError(f"an array of {owner} data needs a name, as in {owner}_data={{'x': array}}")
        return [arrays.table(f"the {owner} data {name!r}", {name: arrays.as_column(value)})]

    def head(self, location: str, options: ReadOptions) -> tuple[Head, ReadOptions]:
        """The first lines of a text or a sheet, and the options that hold for it."""
        return _head(self._recognise(Found(location, {}, None)), options, ShardHeaders())

    def _files(self, found: Sequence[Found], options: ReadOptions, forced: str | None = None) -> list[_File]:
        headers = header_lines([each.name for each in found], self.spool, options.encoding)
        with_rows = [each for each in found if each.name not in headers or headers[each.name]]
        return [self._recognise(each, forced)._replace(header=headers.get(each.name)) for each in with_rows]

    def _recognise(self, found: Found, forced: str | None = None) -> _File:
        """Tells the binary formats, which are read at random, and so are unpacked first."""
        stream = self.spool.stream(found.name)
        kind = content.binary_format(stream.name, stream.head(content.START_BYTES))
        if kind == "npz":
            stream = self.spool.unpacked(stream)
            if workbooks.is_workbook(stream):
                kind = "xlsx"
            elif _is_zipped_file(stream):
                return _File(replace(stream, compression="zip"), forced, found.keys)
        if "xlsx" in (kind, forced):
            return _File(workbooks.sheet_as_text(self.spool.unpacked(stream), self.spool), "xlsx", found.keys)
        if (kind, forced) != ("npy", "matrix"):  # a matrix is text or an array
            kind = forced or kind
        return _File(stream if kind in _TEXT_FORMATS else self.spool.unpacked(stream), kind, found.keys, found.logged)

    def _open_edges(self, options: ReadOptions, file: _File, headers: ShardHeaders) -> Opened:
        stream, kind = file.stream, file.format
        if kind == "npy":
            return open_object(NpyArray.open(stream), options, stream.name)
        if kind == "npz":
            return read_npz(stream, self.spool, options)
        if kind == "mat":
            return _function("numpy.matlab.read_matlab")(stream, options)
        if kind in ("parquet", "arrow"):
            return _function("read.arrow_files.open_arrow")(stream, kind, file.logged)
        head, options = _head(file, options, headers)
        if kind == "xlsx":  # a sheet may hold a matrix too
            kind = options.format if options.format in ("matrix", "adjlist") else "text"
        kind = kind or content.text_format(head)
        if kind == "ntriples" and options.format is None and str(options.relation) == "1":
            kind = "text"  # whose columns the user has chosen
        if head.whole and not head.first_text() and kind in ("jsonl", "adjlist", "ntriples"):
            kind = "text"  # which knows an empty file
        return parse_manifest(stream, options) if kind == "toml" else _function(_TEXT_READERS[kind])(head, options)

    def _open_data(
        self, options: ReadOptions, name: str | None, owner: str, file: _File, headers: ShardHeaders
    ) -> InputTable | Table:
        stream, kind = file.stream, file.format
        if kind == "npy":
            stem, *_ = Path(stream.name).name.split(".")
            return arrays.table(stream.name, {name or stem: NpyArray.open(stream)})
        if kind == "npz":
            return read_npz_data(stream, self.spool, options, owner)
        if kind in ("parquet", "arrow"):
            return _function("read.arrow_files.open_arrow")(stream, kind, file.logged)
        if kind not in (None, "xlsx"):
            raise InputError(f"{stream.name} is a .{kind} file, which cannot be read as a table of {owner} data")
        head, options = _head(file, options, headers)
        if content.is_json_lines(head):
            return _function(_TEXT_READERS["jsonl"])(head, options)
        if content.is_json(head):
            return _function("documents.json_graph.open_json_table")(head, options)
        table = open_data(head, options, has_ids=owner == "node" and options.id_column != "none")
        if table.header is None and file.keys:
            raise InputError(
                f"{stream.name} has no header to put {list(file.keys)} of its folders in; name it as NAME=FILE"
            )
        return table


def _open_stores(files: Sequence[str], options: ReadOptions) -> list[Store]:
    """Several files are whole collections, or else the parts of one graph."""
    if len(files) > 1 and is_whole_collection(files[0], options):
        return [open_store(file, storage_options=options.storage_options) for file in files]
    return [open_store(files, storage_options=options.storage_options)]


def _open_shards(
    open_file: Callable[[_File, ShardHeaders], _Result], files: Sequence[_File], options: ReadOptions
) -> list[_Result]:
    """Starts again if a later file shows that an earlier one's first line was a header."""
    headers = ShardHeaders()
    earlier_notes = copy.copy(notes.current().held)
    opened = [open_file(file, headers) for file in files]
    if not headers.headers.isdisjoint(headers.first_rows):
        notes.current().held = earlier_notes
        headers = ShardHeaders(headers.headers)
        opened = [open_file(file, headers) for file in files]
    if headers.doubt and not options.has_known_ids:
        advice = "if it is not like the files beside it, give it as --node-data, or say in a manifest what each file is"
        raise InputError(f"{headers.doubt}; {advice}") if headers.headers else headers.doubt
    return list(map(_completed, opened, files))


def _completed(opened: Any, file: _File) -> Any:
    """With the columns that a table does not store."""
    if isinstance(opened, InputTable):
        if "_graphArSrcIndex" in opened.names:
            cause = "is a chunk of GraphAr, whose numbers count within a type"
            raise InputError(f"{opened.name} {cause}; name its .graph.yml")
        table = with_composite_ids(opened)
        return _function("read.constants.with_constants")(table, file.keys) if file.keys and table.kinds else table
    if not file.keys:
        return opened
    cause = "only tables get columns from the names of their folders; rename those, or save it as a table"
    raise InputError(f"{file.stream.name} would lack {list(file.keys)}: {cause}")


def _require_ids(table: Table, owner: str) -> None:
    if not any(column.role == "id" for column in table.reading.columns):
        advice = "name its ids with --id-column" if owner == "node" else "it needs a column `edge_id`"
        raise InputError(f"{table.name} is of a Delta table, whose rows have no order; {advice}")


def _head(file: _File, options: ReadOptions, headers: ShardHeaders) -> tuple[Head, ReadOptions]:
    """The first lines of a text, and the options that hold for it."""
    if file.format == "xlsx":
        options = workbooks.sheet_options(options)
    head = read_head(file.stream, options.encoding, headers, options.skip_rows or 0)
    content.refuse_code_fence(head)
    if file.header and options.header is not False:
        return with_header(head, file.header), replace(options, header=True)
    return head, options


def _is_named_gf(url: str, options: ReadOptions) -> bool:
    return options.format == "gf" or url.split("?")[0].endswith(".gf")


def _gf_location(stream: Stream) -> str:
    return stream.path if stream.temporary else stream.name


def _is_zipped_file(stream: Stream) -> bool:
    """Whether a zip archive holds one file, and is no `.npz`."""
    with unpacking(stream.name), zipfile.ZipFile(stream.path) as archive:
        members = [member.filename for member in zip_members(archive)]
    if all(member.endswith(".npy") for member in members):
        return False
    if len(members) == 1:
        return True
    if any(member.endswith("data.pkl") for member in members):  # as `torch.save` writes
        raise content.pickle_refusal(stream.name)
    raise InputError(f"{stream.name} is an archive of several files, such as {members[0]!r}; unpack it")
