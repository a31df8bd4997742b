"""A TOML manifest (docs/converting.md). All of it is checked before any file is opened."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gformat._container.header import MAX_NODES
from gformat._files.urls import is_url
from gformat._formats import notes
from gformat._formats.find.streams import Stream
from gformat._formats.manifest.sections import EdgeSection, Entry, Manifest, NodeSection
from gformat._formats.manifest.toml import MAX_BYTES, parse, section
from gformat._formats.model import ForeignKey, endpoint_types, is_bipartite, reverse_key
from gformat._formats.options import ReadOptions
from gformat._formats.schema import DatabaseTable, Schema
from gformat._runtime.arguments import whole_number
from gformat.errors import InputError, UsageError

_LISTS = ("columns", "exclude_columns")
_FLAGS = ("header", "keep_columns", "quoting")
_FILE_OPTIONS = (
    "delimiter",
    "header",
    "comment",
    "encoding",
    "decimal",
    "skip_rows",
    "quoting",
    "time_format",
    *_LISTS,
)
_NODE_OPTIONS = ("id_column", *_FILE_OPTIONS)
_COLUMN_OPTIONS = ("src", "dst", "weight", "time", "keep_columns", "weight_dtype")
_EDGE_OPTIONS = (*_FILE_OPTIONS, "format", *_COLUMN_OPTIONS, "edge_axis", "variable")


def parse_manifest(stream: Stream, options: ReadOptions) -> Manifest:
    """A section's options override the caller's."""
    content = stream.head(MAX_BYTES + 1)
    document = parse(stream.name, content)
    try:
        manifest = _manifest(document, stream, replace(options, format=None))
    except UsageError as error:
        raise InputError(f"{stream.name}: {error}") from None
    manifest.stamp = content.hex()
    return manifest


def _manifest(document: Mapping[str, Any], stream: Stream, options: ReadOptions) -> Manifest:
    section(document, "the manifest", ("nodes", "edges", "tables", "metadata"))
    manifest = Manifest(stream.name, metadata=dict(section(document.get("metadata", {}), "[metadata]")))
    for name, value in section(document.get("nodes", {}), "[nodes]").items():
        entry = section(value, f"[nodes.{name}]", ("num_nodes", "data", *_NODE_OPTIONS))
        nodes = manifest.nodes[name] = NodeSection(data=_data(entry, stream, _options(entry, _NODE_OPTIONS, options)))
        if "num_nodes" in entry:
            nodes.num_nodes = whole_number("num_nodes", entry["num_nodes"], 0, MAX_NODES)
    keys = _add_tables(manifest, section(document.get("tables", {}), "[tables]"), stream, options)
    relations = document.get("edges", [])
    if not isinstance(relations, list) or not (relations or manifest.nodes):
        raise UsageError("the manifest needs an [[edges]] section for each relation, or [tables.NAME] for each table")
    manifest.edges = [_relation(value, stream, options) for value in relations]
    listed = [edges.relation for edges in manifest.edges]
    for key in keys:
        for relation in {key.relation, reverse_key(key.relation)}.intersection(listed):
            raise UsageError(f"the relation {relation} is that of the foreign key {key.column!r}; rename it")
    linked = {name for relation in (*listed, *(key.relation for key in keys)) for name in endpoint_types(relation)}
    if linked and (alone := manifest.nodes.keys() - linked):
        notes.warn(stream.name, f"no relation has the node type {min(alone)!r}")
    return manifest


def _relation(value: Any, stream: Stream, given: ReadOptions) -> EdgeSection:
    entry = section(value, "[[edges]]", ("relation", "files", "data", *_EDGE_OPTIONS))
    match entry:
        case {"relation": [str(src_type), str(name), str(dst_type)], "files": files}:
            relation = (src_type, name, dst_type)
        case _:
            raise UsageError('each [[edges]] needs files, and a relation such as ["author", "writes", "paper"]')
    options = _options(entry, _EDGE_OPTIONS, given)
    options = replace(options, bipartite=is_bipartite(relation) and options.format in ("matrix", "adjlist"))
    schema = Schema(endpoint_types=(src_type, dst_type), declares_time=entry.get("time", "none") != "none")
    edges = Entry(_paths(files, stream), options, schema=schema)
    data_options = replace(options.for_tables(), id_column=None, delimiter=options.delimiter, decimal=options.decimal)
    return EdgeSection(relation, edges, _data(entry, stream, data_options))


def _add_tables(
    manifest: Manifest, sections: Mapping[str, Any], stream: Stream, given: ReadOptions
) -> list[ForeignKey]:
    tables = {name: _database_table(f"[tables.{name}]", name, value) for name, value in sections.items()}
    keys = []
    for name, table in tables.items():
        if name in manifest.nodes:
            raise UsageError(f"[tables.{name}] and [nodes.{name}] both describe one node type; leave one out")
        for column, target in table.foreign_keys.items():
            subject = f"the foreign key {column!r} of [tables.{name}] refers to {target!r}"
            if target not in tables:
                raise UsageError(f"{subject}, but the tables are {list(tables)[:30]}")
            if tables[target].primary_key is None:
                raise UsageError(f"{subject}, which has no primary_key")
            keys.append(ForeignKey(name, column, target))
        options = _options(sections[name], _FILE_OPTIONS, given)
        # A database writes a header and no comments, so a line that starts with `#` is a row.
        options = replace(options, header=options.header is not False, comment=options.comment or "none")
        options = replace(options, id_column=table.primary_key or "none")
        rows = Entry(
            _paths(sections[name]["files"], stream),
            options,
            schema=Schema(database=table, declares_time=table.time is not None),
        )
        manifest.nodes[name] = NodeSection(rows=rows)
    return keys


def _database_table(where: str, name: str, value: Any) -> DatabaseTable:
    entry = section(value, where, ("files", "primary_key", "foreign_keys", "time", *_FILE_OPTIONS))
    if "files" not in entry:
        raise UsageError(f'{where} needs files, as in files = "{name}.parquet"')
    if isinstance(entry.get("primary_key"), list):
        raise UsageError(
            f"the primary_key of {where} must be one column; leave it out if no foreign key refers to this table"
        )
    for key in ("primary_key", "time"):
        if not isinstance(entry.get(key, ""), str):
            raise UsageError(f"the {key} of {where} must be a column's name in quotes, but is {entry[key]!r}")
    foreign_keys = section(entry.get("foreign_keys", {}), f"the foreign_keys of {where}")
    for column, target in foreign_keys.items():
        if not isinstance(target, str):
            raise UsageError(f"the foreign key {column!r} of {where} must name a table in quotes, but is {target!r}")
    own_lists = [key for key in _LISTS if key in entry]
    return DatabaseTable(
        entry.get("primary_key"), foreign_keys, entry.get("time"), entry.get("columns") != [], own_lists
    )


def _options(entry: Mapping[str, Any], names: tuple[str, ...], given: ReadOptions) -> ReadOptions:
    chosen = {key: value for key, value in entry.items() if key in names}
    for key, value in chosen.items():
        if key not in _LISTS and not isinstance(value, (str, int)):
            raise UsageError(f"{key} must be text, a whole number, true or false")
        if key in _FLAGS and not isinstance(value, bool):
            raise UsageError(f"{key} must be true or false, without quotes")
    return replace(given, **chosen)


def _data(entry: Mapping[str, Any], stream: Stream, options: ReadOptions) -> list[Entry]:
    """A section's `data`: files, each maybe under a name."""
    found = []
    for item in _as_list(entry.get("data", [])):
        for name, files in item.items() if isinstance(item, Mapping) else [(None, item)]:
            paths = _paths(files, stream)
            if len(paths) > 1:
                raise UsageError(f"the data {name or ''!r} lists several files; name its shards by a glob or folder")
            found.append(Entry(paths, options, name))
    return found


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _paths(value: Any, stream: Stream) -> list[str]:
    """They count from the manifest's folder, or from the current one if the manifest comes from a pipe."""
    files = _as_list(value)
    if not files or not all(isinstance(file, str) and file and "\0" not in file for file in files):
        raise UsageError(f"expected a path or a list of paths, but found {files!r}")
    if stream.origin and is_url(stream.origin):
        folder, _, _ = stream.origin.rpartition("/")
        return [file if is_url(file) else f"{folder}/{file}" for file in files]
    folder = os.path.dirname(stream.name) if stream.origin else ""
    return [file if is_url(file) else os.path.join(folder or os.curdir, file) for file in files]
