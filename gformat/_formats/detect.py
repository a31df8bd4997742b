"""Tells each input file's format by its content, and has it read."""

from __future__ import annotations

import contextlib
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from gformat._arguments import as_path
from gformat._container.preamble import MAGIC
from gformat._container.sources import is_url
from gformat._formats import earlier
from gformat._formats.drop_lists import add_drop_lists
from gformat._formats.locations import as_paths, expand, folder_keys, is_paths, named_inputs
from gformat._formats.model import GraphInput, NodeInput, Table
from gformat._formats.numpy import arrays
from gformat._formats.numpy.npy import read_edge_array
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.numpy.npz import load_arrays, read_npz
from gformat._formats.objects.kinds import from_object, is_table
from gformat._formats.options import ReadOptions
from gformat._formats.shards import Shard, join_graphs, join_tables, read_shards
from gformat._formats.streams import Spool, Stream, unpacking, zip_members
from gformat._formats.text.dimacs import is_dimacs, read_dimacs
from gformat._formats.text.edge_list import read_edge_list
from gformat._formats.text.files import Head, Shards, read_head
from gformat._formats.text.konect import is_konect, read_konect
from gformat._formats.text.matrix_market import is_matrix_market, read_matrix_market
from gformat._formats.text.metis import is_metis, read_metis
from gformat._formats.text.ogb import ogb_folder, read_ogb
from gformat._formats.text.table import read_table
from gformat._store.store import open_store
from gformat.errors import InputError, UsageError

_MAGICS = {
    MAGIC: "gf",
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"\x93NUMPY": "npy",
    b"PK\3\4": "npz",
}
# A text format, what tells it from the first lines, and what reads it. The first that fits wins.
TEXT_FORMATS = {
    "mtx": (is_matrix_market, read_matrix_market),
    "konect": (is_konect, read_konect),
    "dimacs": (is_dimacs, read_dimacs),
    "metis": (is_metis, read_metis),
    "text": (lambda head: True, read_edge_list),
    "snap": (lambda head: False, read_edge_list),
}


@contextlib.contextmanager
def read_input(inputs: Any, options: ReadOptions, temp_dir: str) -> Iterator[GraphInput]:
    with contextlib.ExitStack() as stack:
        reader = InputReader(stack.enter_context(contextlib.closing(Spool(temp_dir, options.storage_options))))
        continued, inputs = earlier.split_inputs(inputs, options)
        if continued is None:
            graph = reader.edges(inputs, options)
        else:
            old = stack.enter_context(earlier.open_earlier(continued, options))
            graph = reader.edges(inputs, earlier.continued_reading(old, options))
            earlier.attach_earlier(graph, old, options)
        reader.add_data(graph, options)
        add_drop_lists(graph, reader, options)
        yield graph


class InputReader:
    def __init__(self, spool: Spool) -> None:
        self.spool = spool

    def edges(self, inputs: Any, options: ReadOptions) -> GraphInput:
        if inputs is earlier.NOTHING_NEW:
            return GraphInput()
        if is_paths(inputs):
            return self.files(as_paths(inputs), options)
        return from_object(inputs, options)

    def files(self, locations: Sequence[str], options: ReadOptions, manifests: bool = True) -> GraphInput:
        inputs: list[GraphInput | Shard] = []
        parts, files = [], {}
        for location in locations:
            if options.format in (None, "ogb") and not is_url(location) and (raw := ogb_folder(location)):
                inputs.append(read_ogb(raw, self.spool, options))
                continue
            if options.format == "ogb":
                raise InputError(
                    f"{location} is no OGB folder: it has no raw/edge.csv.gz with raw/num-node-list.csv.gz"
                )
            for name in expand(location, options.storage_options):
                if is_url(name) and (options.format == "gf" or name.split("?")[0].endswith(".gf")):
                    parts.append(name)
                    continue
                stream, kind = self._recognise(name, options.format)
                if kind == "gf":
                    parts.append(stream.path if stream.temporary else name)
                else:
                    files[len(inputs)] = location, name
                    inputs.append(Shard(stream, kind, {}))
        if parts:
            from gformat._formats.gf import open_checked, read_gf

            if inputs:
                raise UsageError(
                    "a .gf file cannot be converted together with other inputs, unless it comes first and grows"
                )
            return read_gf(open_checked(open_store(parts, storage_options=options.storage_options).parts), options)
        for place, keys in zip(files, folder_keys(list(files.values()))):
            inputs[place] = cast(Shard, inputs[place]).with_keys(keys)
        return join_graphs(read_shards(partial(self._read, options, manifests), inputs))

    def _recognise(self, location: str, forced: str | None) -> tuple[Stream, str | None]:
        """A binary format, or the forced one. None stands for text."""
        stream = self.spool.stream(location)
        start = stream.head(512)
        kind = next((kind for magic, kind in _MAGICS.items() if start.startswith(magic)), None)
        if start[257:262] == b"ustar":
            raise InputError(f"{stream.name} is a tar archive; unpack it, and convert the file inside")
        if kind == "parquet" and start[4:5] not in (b"\x15", b"") and not stream.name.endswith("parquet"):
            kind = None  # text that happens to start with PAR1, such as the name of a gene
        if kind == "npz":
            stream = self.spool.unpacked(stream)
            with unpacking(stream.name), zipfile.ZipFile(stream.path) as archive:
                members = [member.filename for member in zip_members(archive)]
            if len(members) == 1 and not members[0].endswith(".npy"):
                return replace(stream, compression="zip"), forced
            if not all(member.endswith(".npy") for member in members):
                raise InputError(
                    f"{stream.name} is an archive, workbook or pickle of several files, such as {members[0]!r}; "
                    "unpack it, or save it as CSV or .npz"
                )
        kind = forced or kind or ("gf" if stream.name.endswith(".gf") and (len(start) < 8 or 0 in start) else None)
        return (stream if kind in (None, "toml", *TEXT_FORMATS) else self.spool.unpacked(stream)), kind

    def _read(self, options: ReadOptions, manifests: bool, file: GraphInput | Shard, shards: Shards) -> GraphInput:
        if isinstance(file, GraphInput):
            return file
        stream, kind, keys = file
        if kind in ("parquet", "arrow"):
            from gformat._formats.arrow import files as arrow_files
            from gformat._formats.arrow import tables as arrow

            return arrow.read_edges(arrow_files.open_arrow(stream, kind, keys), options)
        if kind == "npy":
            return GraphInput([read_edge_array(stream.name, _npy(stream), options)])
        if kind == "npz":
            return read_npz(stream, self.spool, options)
        head = read_head(stream, options.encoding, shards)
        if kind == "toml" or (kind is None and _is_manifest(head)):
            from gformat._formats.manifest import read_manifest

            if not manifests:
                raise InputError(f"{stream.name} is a manifest, which another manifest cannot name")
            return read_manifest(stream, self, options)
        kind = kind or next(name for name, (fits, _) in TEXT_FORMATS.items() if fits(head))
        return TEXT_FORMATS[kind][1](head, options)

    def tables(self, given: Sequence[tuple[str | None, Any]], options: ReadOptions, owner: str) -> list[Table]:
        """Node or edge data from files or objects, each maybe with a name for it."""
        tables = []
        for name, value in given:
            if is_table(value := _as_frame(value, name) if owner == "node" else value):
                from gformat._formats.arrow import tables as arrow

                tables.append(arrow.read_table(arrow.from_table(value, owner == "node"), options, name, owner))
            elif isinstance(value, (str, os.PathLike)):
                names = expand(location := as_path(value), options.storage_options)
                keys = folder_keys([(location, each) for each in names])
                files = [Shard(*self._recognise(each, None), {}).with_keys(own) for each, own in zip(names, keys)]
                tables.append(join_tables(read_shards(partial(self._table, options, name, owner), files)))
            elif name is None:
                raise UsageError(f"an array of {owner} data needs a name, as in {owner}_data={{'x': array}}")
            else:
                tables.append(arrays.table(f"the {owner} data {name!r}", {name: arrays.as_column(value)}))
        return [replace(table, added=True) for table in tables]

    def _table(self, options: ReadOptions, name: str | None, owner: str, file: Shard, shards: Shards) -> Table:
        stream, kind, keys = file
        if kind in ("parquet", "arrow"):
            from gformat._formats.arrow import files as arrow_files
            from gformat._formats.arrow import tables as arrow

            return arrow.read_table(arrow_files.open_arrow(stream, kind, {} if name else keys), options, name, owner)
        if kind == "npy":
            return arrays.table(stream.name, {name or Path(stream.name).name.split(".")[0]: _npy(stream)})
        if kind == "npz":
            columns = load_arrays(stream, self.spool)
            ids = columns.pop(str(options.id_column or f"{owner}_ids"), None)
            return arrays.table(stream.name, columns, ids)
        return read_table(read_head(stream, options.encoding, shards), options, name, owner)

    def add_data(self, graph: GraphInput, options: ReadOptions) -> None:
        """The tables of `--node-data` and `--edge-data`.

        Options for the columns of the edge list do not apply to them.
        """
        plain = ReadOptions(
            id_column=options.id_column, encoding=options.encoding, storage_options=options.storage_options
        )
        for name, value in named_inputs(options.node_data):
            types = list(
                dict.fromkeys([*graph.nodes, *(name for source in graph.edges for name in source.relation[::2])])
            )
            node_type, _, rest = (name or "").partition(":")
            if node_type in types and (len(types) > 1 or rest):
                name = rest or None
            elif len(types) > 1:
                raise UsageError(
                    f"the graph has the node types {types}; say whose data this is, as in {types[0]}:x=FILE"
                )
            else:
                node_type = types[0]
            graph.nodes.setdefault(node_type, NodeInput()).tables += self.tables([(name, value)], plain, "node")
        if given := named_inputs(options.edge_data):
            if len(relations := {source.relation for source in graph.edges}) != 1:
                raise UsageError("edge data needs a graph with one relation; for several, use a manifest")
            graph.edge_tables.setdefault(relations.pop(), []).extend(
                self.tables(given, replace(plain, id_column=None), "edge")
            )


def _as_frame(value: Any, name: str | None) -> Any:
    """A pandas Series as a table, if its index may hold ids; anything else as it is."""
    if not (type(value).__module__.startswith("pandas") and hasattr(value, "to_frame") and hasattr(value, "index")):
        return value
    from gformat._formats.arrow.tables import counts_rows

    return value if counts_rows(value.index) else value.to_frame(name or value.name)


def _npy(stream: Stream) -> NpyArray:
    return NpyArray.open(stream.name, stream.path, stream.files, not stream.temporary)


def _is_manifest(head: Head) -> bool:
    first = next((line.text.strip() for line in head.lines if line.text.strip()[:1] not in ("", "#")), "")
    return re.match(r"\[\[edges\]\]|\[(?:nodes|metadata)[.\]]", first) is not None or head.file.name.endswith(".toml")
