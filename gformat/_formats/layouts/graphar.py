"""Apache GraphAr: YAML files that describe chunks of vertices and of edges, and groups of their properties.

pyarrow reads the chunks, one at a time, since they may be ORC too, and since their types are declared.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset as ds

from gformat._formats.layouts.descriptions import description, node_count
from gformat._formats.manifest.sections import EdgeSection, Entry, Manifest, NodeSection
from gformat._formats.options import ReadOptions
from gformat._formats.read.arrow import Rows, arrow_table, table_batches
from gformat._formats.read.table import InputTable
from gformat._formats.schema import Schema
from gformat._runtime.messages import file_errors
from gformat.errors import InputError

_INDEX, _SOURCE, _TARGET = "_graphArVertexIndex", "_graphArSrcIndex", "_graphArDstIndex"
_MAX_CHUNKS = 1 << 20
_TYPES = {
    **{name: pa.type_for_alias(name) for name in ("bool", "int32", "int64", "float", "double", "string")},
    "date": pa.date32(),
    "timestamp": pa.timestamp("ms"),
}


class _Group(NamedTuple):
    """Some columns, which have files of their own."""

    folder: Path
    file_type: str
    types: Mapping[str, str]


class _Chunk(NamedTuple):
    name: str  # of its file in each group's folder
    first: int
    num_rows: int


def graphar_manifest(path: Path, options: ReadOptions) -> Manifest:
    manifest = Manifest(str(path))
    options = replace(options, format=None)
    with description(path) as graph:
        top = path.parent / graph.get("prefix", "")
        top = top if top.is_dir() else path.parent  # writers note an absolute path, which a copy no longer has
        for file in graph["vertices"]:
            with description(path.parent / file) as info:
                name = info.get("type") or info["label"]
                manifest.nodes[name] = _vertices(top / info.get("prefix", name), info, options)
                manifest.stamp += repr(info)
        for file in graph.get("edges") or ():
            with description(path.parent / file) as info:
                manifest.edges.append(_edges(top, info, manifest.nodes, options))
                manifest.stamp += repr(info)
    return manifest


def _vertices(folder: Path, info: Mapping[str, Any], options: ReadOptions) -> NodeSection:
    count = node_count(_count(folder / "vertex_count"))
    groups = _groups(folder, info)
    if info.get("labels") and (folder / "labels").is_dir():
        groups.append(_Group(folder / "labels", "parquet", dict.fromkeys(info["labels"], "bool")))
    if not groups or not count:
        return NodeSection(count, numbered=True)
    keys = [each["name"] for group in info["property_groups"] for each in group["properties"] if each.get("is_primary")]
    key = keys[0] if len(keys) == 1 else _INDEX
    table = _table(folder, groups, list(_chunks(folder, "", 0, count, info["chunk_size"])), has_index=key == _INDEX)
    entry = Entry([table], replace(options, id_column=key))
    return NodeSection(count, numbered=True, data=[entry], has_ids=key != _INDEX)


def _edges(top: Path, info: Mapping[str, Any], nodes: Mapping[str, NodeSection], options: ReadOptions) -> EdgeSection:
    src_type, name, dst_type = (info.get(f"{role}_type") or info[f"{role}_label"] for role in ("src", "edge", "dst"))
    listed, *_ = info["adj_lists"]  # any others hold the same edges in another order
    side = listed["aligned_by"]
    usual = ("ordered" if listed["ordered"] else "unordered") + ("_by_source" if side == "src" else "_by_dest")
    folder = top / info.get("prefix", f"{src_type}_{name}_{dst_type}") / listed.get("prefix", usual)
    endpoints = _Group(folder / "adj_list", listed["file_type"], {_SOURCE: "int64", _TARGET: "int64"})
    chunks: list[_Chunk] = []
    total = 0
    num_nodes = nodes[src_type if side == "src" else dst_type].num_nodes or 0
    for part, _ in enumerate(range(0, num_nodes, info[f"{side}_chunk_size"])):
        count = _count(folder / f"edge_count{part}")
        chunks += _chunks(endpoints.folder, f"part{part}/", total, count, info["chunk_size"])
        total += count
    table = _table(folder, [endpoints, *_groups(folder, listed), *_groups(folder, info)], chunks, has_index=False)
    options = replace(options, src=_SOURCE, dst=_TARGET, relation="none")
    entry = Entry([table], options, schema=Schema((src_type, dst_type)))
    return EdgeSection((src_type, name, dst_type), entry, symmetric=info.get("directed") is False)


def _count(path: Path) -> int:
    with file_errors("read", str(path)), path.open("rb") as file:
        data = file.read(9)
    if len(data) != 8:
        raise InputError(f"{path} must be a count in 8 bytes")
    return int.from_bytes(data, "little")


def _groups(folder: Path, info: Mapping[str, Any]) -> list[_Group]:
    groups = []
    for group in info.get("property_groups") or ():
        types = {each["name"]: each["data_type"] for each in group["properties"]}
        groups.append(_Group(folder / group.get("prefix", "_".join(types)), group["file_type"], types))
    return groups


def _chunks(folder: Path, part: str, first: int, count: int, size: int) -> Iterator[_Chunk]:
    if size < 1 or count > size * _MAX_CHUNKS:
        raise InputError(f"{folder} has {count} rows in chunks of {size}, above the limit of {_MAX_CHUNKS} chunks")
    for number, start in enumerate(range(0, count, size)):
        yield _Chunk(f"{part}chunk{number}", first + start, min(size, count - start))


def _table(folder: Path, groups: Sequence[_Group], chunks: Sequence[_Chunk], has_index: bool) -> InputTable:
    files = [str(group.folder / chunk.name) for chunk in chunks for group in groups]
    first = _read(groups, chunks[0] if chunks else None, has_index)
    rows = [Rows(chunk.first, partial(_batches, groups, chunk, has_index)) for chunk in chunks]
    fields = {"files": files or [str(folder)], "batch_memory": 2 * first.nbytes}
    return arrow_table(str(folder), first.schema, rows, format="GraphAr", source_fields=fields, has_exact_names=True)


def _batches(
    groups: Sequence[_Group], chunk: _Chunk, has_index: bool, names: Sequence[str], size: int
) -> Iterator[Any]:
    wanted = [group for group in groups if not group.types.keys().isdisjoint(names)]
    return table_batches(_read(wanted, chunk, has_index), names, size)


def _read(groups: Sequence[_Group], chunk: _Chunk | None, has_index: bool) -> Any:
    """The columns of the groups side by side. Without a chunk, they are empty."""
    columns = {_INDEX: np.arange(chunk.first, chunk.first + chunk.num_rows)} if chunk and has_index else {}
    for group in groups:
        types = {name: _TYPES.get(kind, pa.string()) for name, kind in group.types.items()}
        if chunk is None:
            columns |= {name: pa.array([], kind) for name, kind in types.items()}
            continue
        file = group.folder / chunk.name
        file_format = group.file_type
        if file_format == "csv":
            parsing = pa.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
            file_format = ds.CsvFileFormat(parsing, convert_options=pa.csv.ConvertOptions(column_types=types))
        try:
            table = ds.dataset(str(file), format=file_format).to_table(list(types), use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file} is missing or damaged, or lacks a declared property: {error}") from None
        if len(table) != chunk.num_rows:
            raise InputError(f"{file} has {len(table)} rows, but its count gives {chunk.num_rows}; is it cut off?")
        columns |= dict(zip(types, table.columns))
    return pa.table(columns).combine_chunks()
