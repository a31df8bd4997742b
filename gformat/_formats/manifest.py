"""A TOML manifest of node types, relations and their files (docs/converting.md)."""

from __future__ import annotations

import dataclasses
import logging
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gformat._arguments import whole_number
from gformat._container.header import MAX_NODES
from gformat._container.sources import is_url
from gformat._formats.model import GraphInput, NodeInput
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Stream
from gformat.errors import InputError, UsageError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

if TYPE_CHECKING:
    from gformat._formats.detect import InputReader

_MAX_BYTES = 1 << 24
_LIST_OPTIONS = ("columns", "exclude_columns")
_TABLE_OPTIONS = (
    *("id_column", "delimiter", "header", "comment", "encoding", "decimal"),
    *("skip_rows", "quoting", "time_format", *_LIST_OPTIONS),
)
_EDGE_OPTIONS = (
    *_TABLE_OPTIONS[1:],
    "format",
    "src",
    "dst",
    "weight",
    "time",
    "keep_columns",
    "weight_dtype",
    "edge_axis",
    "variable",
)


def read_manifest(stream: Stream, reader: InputReader, options: ReadOptions) -> GraphInput:
    text = stream.head(_MAX_BYTES + 1)
    try:
        if len(text) > _MAX_BYTES:
            raise ValueError(f"it is longer than {_MAX_BYTES} bytes")
        manifest = tomllib.loads(text.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{stream.name} is not a valid TOML manifest: {error}") from None
    try:
        return _Manifest(stream, reader, dataclasses.replace(options, format=None)).read(manifest, text.hex())
    except UsageError as error:
        raise InputError(f"{stream.name}: {error}") from None


def _section(value: Any, where: str, keys: tuple[str, ...] | None = None) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise UsageError(f"{where} must be a table, but is {value!r}")
    if unknown := [key for key in value if keys and key not in keys]:
        raise UsageError(f"{where} has the unknown key {unknown[0]!r}; the keys are {', '.join(keys or ())}")
    return value


@dataclasses.dataclass(frozen=True)
class _Typed(ReadOptions):
    key: tuple[str, ...] = ()

    @property
    def end_types(self) -> tuple[str, ...]:
        return self.key[::2]


@dataclasses.dataclass
class _Manifest:
    stream: Stream
    reader: InputReader
    options: ReadOptions

    def read(self, manifest: Mapping[str, Any], stamp: str) -> GraphInput:
        _section(manifest, "the manifest", ("nodes", "edges", "metadata"))
        graph = GraphInput(metadata=dict(_section(manifest.get("metadata", {}), "[metadata]")), stamp=stamp)
        for name, entry in _section(manifest.get("nodes", {}), "[nodes]").items():
            _section(entry, f"[nodes.{name}]", ("num_nodes", "data", *_TABLE_OPTIONS))
            count = whole_number("num_nodes", entry["num_nodes"], 0, MAX_NODES) if "num_nodes" in entry else None
            graph.nodes[name] = NodeInput(
                count, tables=self.reader.tables(self._data(entry), self._options(entry), "node")
            )
        if not isinstance(edges := manifest.get("edges", []), list) or not (edges or graph.nodes):
            raise UsageError("the manifest needs an [[edges]] section for each relation")
        for entry in edges:
            self._add_edges(graph, _section(entry, "[[edges]]", ("relation", "files", "data", *_EDGE_OPTIONS)))
        linked = {name for source in graph.edges for name in source.relation[::2]}
        if linked and (alone := sorted(set(graph.nodes) - linked)):
            logging.getLogger("gformat").warning("%s: no relation has the node type %r", self.stream.name, alone[0])
        return graph

    def _add_edges(self, graph: GraphInput, entry: Mapping[str, Any]) -> None:
        key = entry.get("relation")
        if (
            not isinstance(key, list)
            or len(key) != 3
            or not all(isinstance(name, str) for name in key)
            or "files" not in entry
        ):
            raise UsageError('each [[edges]] needs files, and a relation such as ["author", "writes", "paper"]')
        relation = (key[0], key[1], key[2])
        options = dataclasses.replace(self._options(entry), bipartite=False, node_data=None, edge_data=None)
        part = self.reader.files(self._paths(entry["files"]), _Typed(**vars(options), key=relation), manifests=False)
        for source in part.edges:
            if source.symmetric and key[0] != key[2]:
                raise UsageError(f"{source.name} is symmetric, so it cannot link two node types")
            graph.edges.append(dataclasses.replace(source, relation=relation))
            for old, new in zip(source.relation[::2], relation[::2]):
                given, nodes = part.nodes.get(old, NodeInput()), graph.nodes.setdefault(new, NodeInput())
                if given.numbered and nodes.num_nodes not in (None, given.num_nodes):
                    raise UsageError(
                        f"{source.name} has {given.num_nodes} nodes of the type {new!r}, not {nodes.num_nodes}"
                    )
                if given.ids or given.tables or part.edge_tables or source.num_records is not None:
                    raise UsageError(f"{source.name} holds more than a list of edges, so a manifest cannot use it")
                if given.numbered:
                    nodes.num_nodes, nodes.numbered = given.num_nodes, True
        shared = {name: getattr(options, name) for name in ("delimiter", "decimal", "encoding", "storage_options")}
        tables = self.reader.tables(self._data(entry), ReadOptions(**shared), "edge")
        graph.edge_tables.setdefault(relation, []).extend(tables)

    def _options(self, entry: Mapping[str, Any]) -> ReadOptions:
        chosen = {key: value for key, value in entry.items() if key in _TABLE_OPTIONS + _EDGE_OPTIONS}
        if bad := [
            key for key, value in chosen.items() if key not in _LIST_OPTIONS and not isinstance(value, (str, int))
        ]:
            raise UsageError(f"{bad[0]} must be text, a whole number, true or false")
        if bad := [key for key in ("header", "keep_columns") if not isinstance(chosen.get(key, False), bool)]:
            raise UsageError(f"{bad[0]} must be true or false, without quotes")
        return dataclasses.replace(self.options, **chosen)

    def _data(self, entry: Mapping[str, Any]) -> list[tuple[str | None, str]]:
        data, found = entry.get("data", []), []
        for item in data if isinstance(data, list) else [data]:
            named = item.items() if isinstance(item, Mapping) else [(None, item)]
            if lists := [name for name, path in named if len(self._paths(path)) > 1]:
                raise UsageError(
                    f"the data {lists[0] or ''!r} lists several files; name its shards by a glob or folder"
                )
            found += [(name, self._paths(path)[0]) for name, path in named]
        return found

    def _paths(self, files: Any) -> list[str]:
        """Paths count from the manifest's folder."""
        files = files if isinstance(files, list) else [files]
        if not files or not all(isinstance(file, str) and file and "\0" not in file for file in files):
            raise UsageError(f"expected a path or a list of paths, but found {files!r}")
        if is_url(origin := self.stream.origin or ""):
            return [file if is_url(file) else f"{origin.rpartition('/')[0]}/{file}" for file in files]
        folder = os.path.dirname(self.stream.name) if origin else ""
        return [file if is_url(file) else os.path.join(folder or ".", file) for file in files]
