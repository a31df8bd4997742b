"""Puts collections one after another. The nodes, edges and graphs of each follow those of the one before."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from gformat._formats.model import (
    DATA,
    GRAPHS,
    EdgeBatch,
    EdgeSource,
    GraphInput,
    Meaning,
    NodeInput,
    RowBatch,
    Source,
    Table,
    counting_table,
    endpoint_types,
    with_batches,
)
from gformat._formats.shards import join_tables
from gformat._runtime.arrays import Array, starts_of
from gformat._store.ragged import Ragged
from gformat._tasks.chain import Chain
from gformat.errors import InputError

_Source = TypeVar("_Source", bound=Source)

_ADVICE = "convert each alone with the same options, and then join the .gf files"


def grown(old: GraphInput, new: GraphInput) -> GraphInput:
    """`old` has only ids and starts. Graphs that the builder has yet to find get their numbers there."""
    if not new.has_graph_ids():
        return concatenate([old, new])
    if not new.starts:  # a dry run
        return new
    _require_alike([old, new])
    nodes = {name: replace(own, tables=new.nodes[name].tables) for name, own in old.nodes.items()}
    return replace(new, nodes=nodes, starts=old.starts)


def _require_alike(inputs: Sequence[GraphInput]) -> None:
    first = inputs[0]
    if not all(each.starts for each in inputs):
        raise InputError("a collection can be joined only with other collections; --graph names a column of graph ids")
    for each in inputs:
        if each.starts.keys() != first.starts.keys():
            raise InputError(f"the collections have different node types: {list(first.starts)} and {list(each.starts)}")


def concatenate(inputs: Sequence[GraphInput]) -> GraphInput:
    """The first one's settings hold."""
    _require_alike(inputs)
    first = inputs[0]
    result = replace(inputs[-1], edges=[], nodes={}, edge_tables={}, starts={}, alignments=first.alignments)
    result.metadata = {key: value for each in reversed(inputs) for key, value in each.metadata.items()}
    result.defaults = {key: value for each in reversed(inputs) for key, value in each.defaults.items()}
    result.blobs = [blob for each in inputs for blob in each.blobs]
    result.stamp = "".join(each.stamp for each in inputs)
    firsts = {}
    for name in first.nodes:
        firsts[name] = list(accumulate((each.nodes[name].num_nodes or 0 for each in inputs), initial=0))
        result.nodes[name] = _nodes([each.nodes[name] for each in inputs], firsts[name])
        if name != GRAPHS:
            result.starts[name] = starts_of(np.concatenate([np.diff(each.starts[name]) for each in inputs]))
    for key in dict.fromkeys(source.relation for each in inputs for source in each.edges):
        src_type, dst_type = endpoint_types(key)
        of_inputs = []
        for each, first_src, first_dst in zip(inputs, firsts[src_type], firsts[dst_type]):
            shift = partial(_shifted, first_src, first_dst)
            if sources := [with_batches(source, shift) for source in each.edges if source.relation == key]:
                of_inputs.append(sources)
        sources = _with_common_codes(_with_following_ids(of_inputs))
        if len({source.reverse for source in sources}) > 1 or len(of_inputs) < sum(bool(each.edges) for each in inputs):
            sources = [replace(source, reverse=None) for source in sources]
        result.edges += sources
        if tables := _tables([each.edge_tables.get(key, []) for each in inputs]):
            result.edge_tables[key] = tables
    return result


def _nodes(given: Sequence[NodeInput], firsts: Sequence[int]) -> NodeInput:
    tables = [
        each.tables if each.ids else [with_batches(table, partial(_shifted_rows, first)) for table in each.tables]
        for each, first in zip(given, firsts)
    ]
    nodes = NodeInput(firsts[-1], numbered=True, bounds=given[0].bounds, tables=_tables(tables))
    if any(each.ids for each in given):
        ids = [each.ids or counting_table("the numbers", range(*own)) for each, own in zip(given, pairwise(firsts))]
        nodes.ids = replace(join_tables(ids), text_ids=any(table.text_ids for table in ids))
    return nodes


def _tables(of_inputs: Sequence[Sequence[Table]]) -> list[Table]:
    """The first tables of all inputs become one, then the second ones, and so on."""
    filled = [tables for tables in of_inputs if tables]
    if len({len(tables) for tables in filled}) > 1:
        raise InputError(f"the collections have different data; {_ADVICE}")
    return [join_tables(_with_common_codes(shards)) for shards in zip(*filled)]


def _shifted_rows(first: int, batch: RowBatch) -> RowBatch:
    """For a table whose ids, if it has any, are numbers."""
    return batch if batch.ids is None else replace(batch, ids=np.asarray(batch.ids, np.int64) + first)


def _shifted(first_src: int, first_dst: int, batch: EdgeBatch) -> EdgeBatch:
    return replace(
        batch, src=np.asarray(batch.src, np.int64) + first_src, dst=np.asarray(batch.dst, np.int64) + first_dst
    )


def _with_following_ids(of_inputs: list[list[EdgeSource]]) -> list[EdgeSource]:
    """Where records have ids already, those of each input follow the ones before."""
    if len({(first.num_records is None, first.mirrored) for first, *_ in of_inputs}) > 1:
        raise InputError(f"only some of the collections have edge ids, or were made undirected; {_ADVICE}")
    if of_inputs[0][0].num_records is None:
        return [source for sources in of_inputs for source in sources]
    firsts = list(accumulate((first.num_records or 0 for first, *_ in of_inputs), initial=0))
    return [
        with_batches(replace(source, num_records=firsts[-1]), partial(_moved_ids, first, end, firsts[-1]))
        for sources, first, end in zip(of_inputs, firsts, firsts[1:])
        for source in sources
    ]


def _moved_ids(first: int, end: int, total: int, batch: EdgeBatch) -> EdgeBatch:
    """A mirror's id is its record's plus the number of all records."""
    ids = np.asarray(batch.edge_ids, np.int64) + first
    return replace(batch, edge_ids=np.where(ids < end, ids, ids - end + first + total))


def _with_common_codes(sources: Sequence[_Source]) -> list[_Source]:
    """Those of `.gf` files have codes for their categories. The first keeps its own, and new categories follow."""
    result = list(sources)
    multihots = [{name: own.multihot for name, own in each.meanings.items() if own.multihot} for each in sources]
    if any(each != multihots[0] for each in multihots):
        raise InputError("the collections' multihot columns stand for different categories; join them as lists")
    coded = (name for each in sources for name, meaning in each.meanings.items() if meaning.categories is not None)
    for name in dict.fromkeys(coded):
        codes: dict[bytes, int] = {}
        for number, source in enumerate(result):
            categories = source.meanings.get(name, Meaning()).categories
            if categories is None:
                raise InputError(f"only some collections have categories in {name.removeprefix(DATA)!r}; {_ADVICE}")
            own = categories.read().tobytes().split(b"\0")[:-1]
            new_codes = [codes.setdefault(text, len(codes)) for text in own]
            if number:
                result[number] = with_batches(source, partial(_recoded, name, np.array([*new_codes, -1])))
        categories = Chain([np.frombuffer(b"".join(text + b"\0" for text in codes), np.uint8)], np.uint8)
        result = [replace(each, meanings=_with_categories(each.meanings, name, categories)) for each in result]
    return result


def _with_categories(meanings: Mapping[str, Meaning], name: str, categories: Chain) -> dict[str, Meaning]:
    return {**meanings, name: replace(meanings[name], categories=categories)}


def _recoded(role: str, codes: Array, batch: Any) -> Any:
    name = role.removeprefix(DATA)
    values = batch.data[name]
    if isinstance(values, Ragged):
        values = replace(values, data=codes[values.data].astype(values.data.dtype))
    else:
        values = codes[values].astype(values.dtype)
    return replace(batch, data={**batch.data, name: values})
