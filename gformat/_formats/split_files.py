"""`--split` and `--node-split`: a file of edges, or a list of nodes, for each split."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gformat._files.listing import identity
from gformat._formats.find.locations import as_paths, expand, is_paths
from gformat._formats.guess.names import is_id_header
from gformat._formats.manifest.sections import Manifest
from gformat._formats.model import EdgeBatch, GraphInput, RowBatch, Table, batch_length, with_batches
from gformat._formats.numpy import arrays
from gformat._formats.options import DOUBLE_COLON, ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.readers import InputReader, Opened
from gformat._formats.schema import Schema
from gformat._formats.shards import join_tables
from gformat._formats.splits import MASKS, SPLIT_NAMES, split_number
from gformat._formats.tables import data_table
from gformat._store.ragged import Ragged
from gformat._store.strings import Strings
from gformat.errors import InputError, UsageError

# The keys of the dicts in which OGB pickles the links of a split.
_OGB_COLUMNS = ({"src": "source_node", "dst": "target_node"}, {"src": "head", "dst": "tail", "relation": "relation"})


def read_splits(
    reader: InputReader,
    inputs: Any,
    options: ReadOptions,
    data_files: Collection[str],
    read_manifest: Callable[[Manifest, InputReader], GraphInput],
) -> GraphInput:
    """The edges of all splits, in the order given. The first may be a whole data set, whose nodes then hold for all."""
    splits = [(_number("split", name), value) for name, value in (options.split or {}).items()]
    _require_in_a_split(inputs, [value for _, value in splits], options, data_files)
    opened = [(number, each) for number, value in splits for each in reader.open(_as_edges(value), options)]
    number, first = opened[0]
    if not isinstance(first, Manifest):
        return _joined(reader, opened, options)
    graph = read_manifest(first, reader)
    relations = {source.relation for source in graph.edges}
    if len(relations) != 1:
        raise UsageError(f"{first.name} has several relations, so it cannot be one split; see `gformat hold-out`")
    graph.edges = [with_batches(source, partial(_marked, number)) for source in graph.edges]
    if opened[1:]:
        alike: dict[str, Any] = {"relation": graph.edges[0].relation, "symmetric": graph.edges[0].symmetric}
        graph.edges += [replace(source, **alike) for source in _joined(reader, opened[1:], options).edges]
    for tables in graph.edge_tables.values():
        tables[:] = [replace(table, covers_some=True) for table in tables]
    return graph


def _joined(reader: InputReader, opened: list[tuple[int, Opened]], options: ReadOptions) -> GraphInput:
    """The files are shards of one list, so they get the same roles and types."""
    numbers = [number for number, each in opened for _ in (each.edges if isinstance(each, GraphInput) else [each])]
    graph = reader.edges([each for _, each in opened], options)
    graph.edges = [with_batches(source, partial(_marked, number)) for number, source in zip(numbers, graph.edges)]
    return graph


def _number(option: str, name: object) -> int:
    number = split_number(str(name))
    if number is None:
        raise UsageError(f"{option} takes the names {SPLIT_NAMES}, as in train=FILE, but has {name!r}")
    return number


def _require_in_a_split(inputs: Any, splits: list[Any], options: ReadOptions, data_files: Collection[str]) -> None:
    """Other edges might be all of them, or only the training edges, and the wrong guess would leak."""

    def files(given: Any) -> list[str]:
        if not (is_paths(given) and given):
            return []
        return [name for each in as_paths(given) for name in expand(each, options.storage_options)]

    marked = [identity(name) for value in splits for name in files(value)]
    if len(set(marked)) < len(marked):
        raise UsageError("a file is named for two splits")
    others = [name for name in files(inputs) if identity(name) not in {*marked, *data_files}]
    if inputs is not None and not is_paths(inputs):
        others = ["the input"]
    if others:
        raise UsageError(f"{others[0]} is in no split; leave it out, or name it too, as in --split train=FILE")


def _as_edges(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    import pyarrow as pa

    if "edge" in value:
        return pa.table(dict(zip(("src", "dst"), np.asarray(value["edge"]).T)))
    for columns in _OGB_COLUMNS:
        if all(key in value for key in columns.values()) and "head_type" not in value:
            return pa.table({role: np.asarray(value[key]) for role, key in columns.items()})
    raise UsageError(f"a split is a file, an array, a table, or OGB's links of one node type, but has {list(value)}")


def _marked(number: int, batch: EdgeBatch | RowBatch) -> EdgeBatch | RowBatch:
    masks = {name: np.full(batch_length(batch), index == number) for index, name in enumerate(MASKS)}
    return replace(batch, data={**batch.data, **masks})


def node_masks(reader: InputReader, lists: list[tuple[str | None, Any]], options: ReadOptions) -> Table:
    """One table of all lists of one node type, so that a node in two of them is refused as any repeated id is."""
    tables = []
    for name, value in lists:
        number = _number("node_split", name)
        tables += [with_batches(table, partial(_marked, number)) for table in _id_lists(reader, value, options)]
    return replace(join_tables(tables), added=True, covers_some=True)


def _id_lists(reader: InputReader, value: Any, options: ReadOptions) -> list[Table]:
    if not isinstance(value, (str, os.PathLike)):
        return [arrays.table("the nodes of a split", {}, arrays.as_column(value))]
    plain = replace(options.for_tables(), header=False, comment="none", id_column=0, columns=(), exclude_columns=())
    opened = reader.open_data(value, plain, None, "node")
    texts = [each for each in opened if isinstance(each, InputTable) and each.is_text]
    if any(each.delimiter in (" ", DOUBLE_COLON) for each in texts):  # an id may hold these
        plain = replace(plain, delimiter="\t")
    if any(is_id_header(cell) for each in texts for cell in each.sample(0)[:1]):
        plain = replace(plain, header=True)
    tables = []
    for each in reader.open_data(value, plain, None, "node") if texts else opened:
        if not isinstance(each, InputTable):
            tables.append(with_batches(each, partial(_values_as_ids, each.name)))
        elif len(each.kinds) == 1:
            tables.append(data_table(each, plain, Schema(), None, "node"))
        else:
            raise InputError(f"{each.name} has several columns, but a split of nodes is one id a line")
    return tables


def _values_as_ids(file: str, batch: RowBatch) -> RowBatch:
    ids, *others = batch.data.values()
    if not isinstance(ids, Ragged):
        ids = np.asarray(ids)
    if others or not (
        isinstance(ids, Strings) or (isinstance(ids, np.ndarray) and ids.dtype.kind in "iu" and ids.ndim == 1)
    ):
        raise InputError(f"{file} must hold one list of ids; a mask goes with --node-data train_mask=FILE")
    return RowBatch({}, ids)
