"""Joins the sources of each relation to one list of records."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from gformat._builder.columns.endpoints import match_endpoints
from gformat._builder.columns.tables import add_table
from gformat._builder.columns.uses import Use, look_up, numbers_of
from gformat._builder.columns.values import ColumnTypes, value_columns
from gformat._builder.ids.batches import IdBatch, Ids
from gformat._builder.ids.ranking import rank_ids
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded, LoadedInput
from gformat._builder.records.owners import DataOwner, Nodes
from gformat._builder.records.relations import Base, EdgeList, Mirror
from gformat._formats.model import GraphInput, RelationKey, Table, endpoint_types
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, counter, sliced
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError, UsageError

MAX_RELATIONS = 50_000
_BYTES_PER_COLUMN = 1000  # of a relation's records, however few they are


def collect_edges(
    workspace: Workspace,
    graph: GraphInput,
    loaded: LoadedInput,
    nodes: Mapping[str, Nodes],
    base: Base,
    options: BuildOptions,
) -> Iterator[EdgeList]:
    """The records of each relation as they were read, with node numbers for ids."""
    by_key: dict[RelationKey, list[Loaded]] = {}
    for source in graph.edges:
        by_key.setdefault(source.relation, []).append(loaded.of(source))
    for key, sources in by_key.items():
        has_relations = any(each.ids("relation") for each in sources)
        old = DataOwner(count=0)
        for edges in base.relations.values() if has_relations else filter(None, [base.relations.get(key)]):
            old.meanings |= edges.meanings
        owner = _join_sources(workspace, sources, nodes, ColumnTypes(old.code_dtype, options.column_type, old.meanings))
        for table in graph.edge_tables.get(key, ()):
            if loaded.of(table).ids("src"):
                records = owner.data | {"ids": counter(owner.count)}
                match_endpoints(workspace, records, loaded.of(table), [nodes[name] for name in endpoint_types(key)])
            _add_edge_table(workspace, owner, loaded.of(table), options, old)
        if has_relations:
            yield from _split_by_relation(workspace, sources, owner)
        else:
            yield _one_relation(sources, owner)


def _join_sources(
    workspace: Workspace, sources: Sequence[Loaded], nodes: Mapping[str, Nodes], types: ColumnTypes
) -> DataOwner:
    records, meanings = value_columns(workspace, sources, types)
    src_type, _, dst_type = sources[0].source.relation
    for role, name in (("src", src_type), ("dst", dst_type)):
        chains = [numbers_of(loaded, role, nodes[name].count) for loaded in sources]
        records[role] = chains[0].like(part for chain in chains for part in chain.parts)
    return DataOwner(count=sum(loaded.count for loaded in sources), data=records, meanings=meanings)


def _add_edge_table(
    workspace: Workspace, owner: DataOwner, table: Loaded, options: BuildOptions, old: DataOwner
) -> None:
    if "ids" in owner.data:
        raise UsageError(f"{table.source.name} cannot be added while a .gf file is converted; use `gformat update`")
    if table.ids("ids"):
        look_up(workspace, owner, [Use(table, "ids")])
    elif table.count != owner.count and not (isinstance(table.source, Table) and table.source.covers_some):
        raise InputError(f"{table.source.name} has {table.count} rows, but there are {owner.count} edge records")
    add_table(workspace, owner, table, options, old)


def _one_relation(sources: Sequence[Loaded], owner: DataOwner) -> EdgeList:
    first = sources[0].source
    edges = EdgeList(first.relation, owner.data, owner.count, owner.meanings, first.mirrored)
    if len(sources) == 1:
        edges.reverse = first.reverse
    if first.num_records is not None:
        edges.num_records = first.num_records
    if "ids" in edges.records:
        edges.in_id_order = False
    else:
        edges.records["ids"] = counter(owner.count)
    start = 0
    for loaded in sources:
        if loaded.source.symmetric:
            edges.to_mirror.append(Mirror(start, start + loaded.count, loaded.source.negate_mirror))
        start += loaded.count
    return edges


def _split_by_relation(workspace: Workspace, sources: Sequence[Loaded], owner: DataOwner) -> Iterator[EdgeList]:
    """A list for each name in the records' relation column."""
    first = sources[0].source
    batches: list[IdBatch] = [batch for loaded in sources for batch in loaded.id_batches.pop("relation", [])]
    if sum(map(len, batches)) != owner.count:
        raise InputError(f"some of the inputs beside {first.name} have a relation column, and some have none")
    if len({(loaded.source.symmetric, loaded.source.negate_mirror) for loaded in sources}) > 1:
        raise InputError(f"some of the inputs beside {first.name} are symmetric, and some are not")
    names, owner.data["relation"] = rank_ids(workspace, batches, "text")
    if len(names) > MAX_RELATIONS:
        raise InputError(
            f"the relation column has {len(names)} values, above the limit of {MAX_RELATIONS}; is it the right one?"
        )
    workspace.require_room(len(names) * len(owner.data) * _BYTES_PER_COLUMN, f"listing {len(names)} relations")
    records = sort_records(workspace, owner.data, ["relation"], runs=True)
    ends = workspace.run("plan", partial(_relation_ends, names, records.pop("relation")), records.pop("ends"))
    src_type, _, dst_type = first.relation
    start = 0
    for name, stop in ends:
        count = stop - start
        share = sliced(records, start, stop) | {"ids": counter(count)}
        edges = EdgeList((src_type, name, dst_type), share, count, dict(owner.meanings))
        if first.symmetric:
            edges.to_mirror.append(Mirror(0, count, first.negate_mirror))
        yield edges
        start = stop


def _relation_ends(names: Ids, ranks: Chain, ends: Chain, spill: Spill) -> list[tuple[str, int]]:
    texts = names.read(0, len(names))
    assert isinstance(texts, Strings)
    last_ends = dict(zip(ranks.read().tolist(), ends.read().tolist()))  # a relation that spans buckets has several
    return [(texts.text(rank), end) for rank, end in last_ends.items()]
