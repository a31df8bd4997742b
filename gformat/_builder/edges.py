"""The third stage of a build: joins the records of each relation, and filters, mirrors and merges them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gformat._arrays import Array
from gformat._builder.id_batches import IdBatch, Ids
from gformat._builder.merging import merge_parallel
from gformat._builder.options import BuildOptions
from gformat._builder.owners import DataOwner, Nodes
from gformat._builder.ranking import rank_ids
from gformat._builder.reading import Loaded
from gformat._builder.tables import add_table
from gformat._builder.uses import Use, number_table_ids, numbers_of
from gformat._builder.values import cast_features, value_columns
from gformat._formats.model import GraphInput, Meaning, RelationKey, is_bipartite, reverse_key
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Records, counter, index_dtype, joined, num_rows, sliced
from gformat._tasks.filtering import keep_rows
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Store, Workspace
from gformat.errors import InputError, UsageError

MAX_RELATIONS = 50_000
_BYTES_PER_COLUMN = 1000  # of a relation's records, however few they are


class Mirror(NamedTuple):
    """Records that stand for their reverses too."""

    start: int
    stop: int
    negate: bool = False  # the reverse has the negated weight


@dataclass
class EdgeList:
    """One relation. `records` has "src", "dst" and "ids", and maybe "weights" and data."""

    key: RelationKey
    records: Records
    num_records: int
    meanings: dict[str, Meaning] = field(default_factory=dict)
    mirrored: bool = False
    in_id_order: bool = True  # so a stable sort breaks ties by edge id
    to_mirror: list[Mirror] = field(default_factory=list)
    earlier: dict[str, Records] = field(default_factory=dict)  # more records, sorted already for each layout

    @property
    def all_records(self) -> list[Records]:
        """Each edge once."""
        return [self.records, *list(self.earlier.values())[:1]]

    @property
    def num_edges(self) -> int:
        return sum(map(num_rows, self.all_records))

    @property
    def num_ids(self) -> int:
        return 2 * self.num_records if self.mirrored else self.num_records


def finish_edges(workspace: Workspace, collected: Iterable[EdgeList], options: BuildOptions) -> list[EdgeList]:
    """All relations, ready to be sorted."""
    relations: dict[RelationKey, EdgeList] = {}
    for edges in collected:
        cast_features(edges.records, options.feature_dtype)
        filter_and_mirror(workspace, edges, options.undirected, options.drop_self_loops)
        merge_edges(workspace, edges, options.merge)
        add_relation(relations, edges)
        if options.undirected and is_bipartite(edges.key):
            add_relation(relations, reverse_of(edges))
    return list(relations.values())


def add_relation(relations: dict[RelationKey, EdgeList], edges: EdgeList) -> None:
    if edges.key in relations:
        raise InputError(f"the relation {edges.key} arises twice; is the graph undirected already?")
    relations[edges.key] = edges


def collect_edges(
    workspace: Workspace,
    graph: GraphInput,
    loaded: Mapping[int, Loaded],
    nodes: Mapping[str, Nodes],
    options: BuildOptions,
) -> Iterator[EdgeList]:
    """The records of each relation as they were read, with node numbers for ids."""
    by_key: dict[RelationKey, list[Loaded]] = {}
    for source in graph.edges:
        by_key.setdefault(source.relation, []).append(loaded[id(source)])
    for key, sources in by_key.items():
        owner = _join_sources(workspace, sources, nodes)
        for table in graph.edge_tables.get(key, ()):
            _add_edge_table(workspace, owner, loaded[id(table)], options)
        if any(each.ids("relation") for each in sources):
            yield from _split_by_relation(workspace, sources, owner)
        else:
            yield _one_relation(sources, owner)


def _join_sources(workspace: Workspace, sources: Sequence[Loaded], nodes: Mapping[str, Nodes]) -> DataOwner:
    records, meanings = value_columns(workspace, sources, DataOwner.code_dtype)
    src_type, _, dst_type = sources[0].source.relation
    for role, name in (("src", src_type), ("dst", dst_type)):
        chains = [numbers_of(loaded, role, nodes[name].count) for loaded in sources]
        records[role] = chains[0].like(part for chain in chains for part in chain.parts)
    return DataOwner(count=sum(loaded.count for loaded in sources), data=records, meanings=meanings)


def _add_edge_table(workspace: Workspace, owner: DataOwner, table: Loaded, options: BuildOptions) -> None:
    if "ids" in owner.data:
        raise UsageError(f"{table.source.name} cannot be added while a .gf file is converted; use `gformat update`")
    if table.ids("ids"):
        number_table_ids([Use(table, "ids")], owner.count, workspace)
    elif table.count != owner.count:
        raise InputError(f"{table.source.name} has {table.count} rows, but there are {owner.count} edge records")
    add_table(workspace, owner, table, options)


def _one_relation(sources: Sequence[Loaded], owner: DataOwner) -> EdgeList:
    first = sources[0].source
    edges = EdgeList(first.relation, owner.data, owner.count, owner.meanings, first.mirrored)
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


def _relation_ends(names: Ids, ranks: Chain, ends: Chain, store: Store) -> list[tuple[str, int]]:
    texts = names.read(0, len(names))
    assert isinstance(texts, Strings)
    last_ends = dict(zip(ranks.read().tolist(), ends.read().tolist()))  # a relation that spans buckets has several
    return [(texts.text(rank), end) for rank, end in last_ends.items()]


def reverse_of(edges: EdgeList) -> EdgeList:
    return replace(edges, key=reverse_key(edges.key), records=_swapped(edges.records), meanings=dict(edges.meanings))


def _swapped(records: Records) -> Records:
    return records | {"src": records["dst"], "dst": records["src"]}


def merge_edges(workspace: Workspace, edges: EdgeList, rule: str | None) -> None:
    if rule:
        mirrored_records = edges.num_records if edges.mirrored else None
        edges.records = merge_parallel(workspace, edges.records, rule, mirrored_records, edges.in_id_order)
        edges.in_id_order = False


def filter_and_mirror(workspace: Workspace, edges: EdgeList, undirected: bool, drop_self_loops: bool) -> None:
    """Adds the reverses that the input or `undirected` asks for. A relation between two node types stays as it is."""
    if is_bipartite(edges.key):
        return
    records = edges.records
    mirrors = edges.to_mirror
    if undirected and not edges.mirrored:
        mirrors = _covering(mirrors, num_rows(records))
    if mirrors or undirected:
        edges.mirrored = True
    records["ids"] = records["ids"].astype(index_dtype(edges.num_ids))
    reverses = [_reverses(workspace, edges, mirror) for mirror in mirrors]
    if drop_self_loops:
        records = without_loops(workspace, records)
    if reverses:
        records = joined(records, [records, *reverses])
    edges.records = records
    edges.to_mirror = []


def _covering(mirrors: list[Mirror], count: int) -> list[Mirror]:
    """The given ranges, and plain ones for all records between them."""
    cuts = {0, count}
    for mirror in mirrors:
        cuts |= {mirror.start, mirror.stop}
    return [Mirror(start, stop, Mirror(start, stop, True) in mirrors) for start, stop in pairwise(sorted(cuts))]


def _reverses(workspace: Workspace, edges: EdgeList, mirror: Mirror) -> Records:
    records = _swapped(without_loops(workspace, sliced(edges.records, mirror.start, mirror.stop)))
    records["ids"] = records["ids"].apply(partial(np.add, edges.num_records))
    if mirror.negate and "weights" in records:
        records["weights"] = records["weights"].apply(_negated)
    return records


def _negated(weights: Array) -> Array:
    result = weights
    if weights.dtype != bool:
        result = weights.dtype.type(0) - weights
    if weights.dtype.kind in "biu":
        kept_their_sign = (weights != 0) & ((result < 0) == (weights < 0))
        if kept_their_sign.any():
            raise UsageError(
                f"a skew-symmetric matrix needs weights that can be negated, which {weights.dtype} cannot hold"
            )
    return result


def without_loops(workspace: Workspace, records: Records) -> Records:
    return keep_rows(workspace, records, _no_loop)


def _no_loop(records: Records) -> Array:
    return records["src"].read() != records["dst"].read()
