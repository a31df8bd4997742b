"""A relation's records on their way to the file: split by relation, filtered, mirrored and merged."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from gformat._arrays import Array
from gformat._builder.merging import merge_parallel
from gformat._builder.numbering import DataOwner, Nodes, number_table_ids, numbers_of
from gformat._builder.options import BuildOptions
from gformat._builder.ranking import Ids, rank_ids
from gformat._builder.reading import Loaded, Meaning, value_columns
from gformat._builder.tables import add_table, cast_features
from gformat._graph.relations import RelationKey
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain, Records, counter, index_dtype, joined, num_rows, row_bytes, sliced
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Store, Workspace
from gformat.errors import InputError, UsageError

MAX_RELATIONS = 50_000


@dataclass
class EdgeList:
    """`records` has "src", "dst" and "ids", and maybe "weights" and data."""

    key: RelationKey
    records: Records
    num_records: int
    meanings: dict[str, Meaning] = field(default_factory=dict)
    mirrored: bool = False
    in_id_order: bool = True  # so a stable sort breaks ties by edge id
    symmetric: list[tuple[int, int, bool]] = field(default_factory=list)  # ranges to mirror, and whether to negate


def collect_edges(
    workspace: Workspace,
    sources: Sequence[Loaded],
    tables: Sequence[Loaded],
    nodes: Mapping[str, Nodes],
    options: BuildOptions,
) -> list[EdgeList]:
    """Joins the sources of one relation. Where their records name relations, there is a list for each name."""
    first = sources[0].source
    key, count = first.relation, sum(loaded.count for loaded in sources)
    records, meanings = value_columns(workspace, sources, np.int32)
    for role, name in (("src", key[0]), ("dst", key[2])):
        chains = [numbers_of(loaded, role, nodes[name].count) for loaded in sources]
        records[role] = chains[0].like(part for chain in chains for part in chain.parts)
    for table in tables:
        if "ids" in records:
            raise UsageError(f"{table.source.name} cannot be added while a .gf file is converted; use `gformat update`")
        if not table.ids("ids") and table.count != count:
            raise InputError(f"{table.source.name} has {table.count} rows, but there are {count} edge records")
        number_table_ids([(table, "ids")] if table.ids("ids") else [], count, workspace)
        add_table(workspace, DataOwner(count=count, data=records, meanings=meanings), table, options)
    names = [batch for loaded in sources for batch in loaded.ids("relation")]
    if names:
        if sum(batch["count"] for batch in names) != count:
            raise InputError(f"some of the inputs beside {first.name} have a relation column, and some have none")
        if len({(loaded.source.symmetric, loaded.source.negate_mirror) for loaded in sources}) > 1:
            raise InputError(f"some of the inputs beside {first.name} are symmetric, and some are not")
        shares = list(_by_relation(workspace, key, records, meanings, names))
        for share in shares if first.symmetric else ():
            share.symmetric = [(0, share.num_records, first.negate_mirror)]
        return shares
    edges = EdgeList(key, records, count if first.num_records is None else first.num_records, meanings, first.mirrored)
    edges.in_id_order = "ids" not in records
    records.setdefault("ids", counter(count))
    for loaded, stop in zip(sources, accumulate(loaded.count for loaded in sources)):
        if loaded.source.symmetric:
            edges.symmetric.append((stop - loaded.count, stop, loaded.source.negate_mirror))
    return [edges]


def _by_relation(
    workspace: Workspace, key: RelationKey, records: Records, meanings: dict[str, Meaning], batches: list[Any]
) -> Iterator[EdgeList]:
    names, ranks = rank_ids(workspace, batches, "text")
    if len(names) > MAX_RELATIONS:
        raise InputError(
            f"the relation column has {len(names)} values, above the limit of {MAX_RELATIONS}; is it the right one?"
        )
    records["relation"] = Chain(ranks, np.int32)
    records = sort_records(workspace, records, ["relation"], runs=True)
    start = 0
    for name, stop in workspace.run("plan", _relation_ends, (names, records.pop("relation"), records.pop("ends"))):
        share = sliced(records, start, stop) | {"ids": counter(stop - start)}
        yield EdgeList((key[0], name, key[2]), share, stop - start, meanings)
        start = stop


def _relation_ends(item: tuple[Ids, Chain, Chain], store: Store) -> list[tuple[str, int]]:
    names, ranks, ends = item
    texts = names.read(0, len(names))
    assert isinstance(texts, Strings)
    return [(texts.text(rank), end) for rank, end in dict(zip(ranks.read().tolist(), ends.read().tolist())).items()]


def prepare_edges(workspace: Workspace, edges: EdgeList, options: BuildOptions) -> list[EdgeList]:
    """Applies the options. A relation between two types comes back with its reverse, where that is asked for."""
    src_type, name, dst_type = edges.key
    cast_features(edges.records, options.feature_dtype)
    if src_type == dst_type:
        _filter_and_mirror(workspace, edges, options)
    if options.merge:
        record_count = edges.num_records if edges.mirrored else None
        edges.records = merge_parallel(workspace, edges.records, options.merge, record_count, edges.in_id_order)
        edges.in_id_order = False
    if src_type == dst_type or not options.undirected:
        return [edges]
    return [edges, replace(edges, key=(dst_type, f"rev_{name}", src_type), records=_swapped(edges.records))]


def _swapped(records: Records) -> Records:
    return records | {"src": records["dst"], "dst": records["src"]}


def _filter_and_mirror(workspace: Workspace, edges: EdgeList, options: BuildOptions) -> None:
    records, count = edges.records, num_rows(edges.records)
    ranges = edges.symmetric
    if options.undirected and not edges.mirrored:
        cuts = sorted({0, count, *(cut for start, stop, _ in ranges for cut in (start, stop))})
        ranges = [(start, stop, (start, stop, True) in ranges) for start, stop in pairwise(cuts)]
    mirrors = []
    edges.mirrored |= bool(ranges) or options.undirected
    records["ids"] = records["ids"].astype(index_dtype(edges.num_records << edges.mirrored))
    for start, stop, negate in ranges:
        mirror = _swapped(_without_loops(workspace, sliced(records, start, stop)))
        mirror["ids"] = mirror["ids"].apply(partial(np.add, edges.num_records))
        if negate and "weights" in mirror:
            mirror["weights"] = mirror["weights"].apply(_negated)
        mirrors.append(mirror)
    if options.drop_self_loops:
        records = _without_loops(workspace, records)
    edges.records = joined(records, [records, *mirrors]) if mirrors else records


def _negated(weights: Array) -> Array:
    result = weights.dtype.type(0) - weights if weights.dtype != bool else weights
    if weights.dtype.kind in "biu" and ((weights != 0) & ((result < 0) == (weights < 0))).any():
        raise UsageError(
            f"a skew-symmetric matrix needs weights that can be negated, which {weights.dtype} cannot hold"
        )
    return result


def _without_loops(workspace: Workspace, records: Records) -> Records:
    step = min(workspace.rows_per_task(row_bytes(records)), 1 << 20)
    chunks = [sliced(records, start, start + step) for start in range(0, num_rows(records), step)]
    results = workspace.map("filter", _filter_chunk, list(chunks))
    return joined(records, [result or chunk for result, chunk in zip(results, chunks)])


def _filter_chunk(records: Records, store: Store) -> dict[str, Any]:
    """Empty where the chunk has no self-loop, so that it need not be copied."""
    keep = records["src"].read() != records["dst"].read()
    return {} if keep.all() else {name: store(chain.read()[keep]) for name, chain in records.items()}
