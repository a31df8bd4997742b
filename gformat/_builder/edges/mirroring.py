"""Adds the reverses of the records of a relation, and leaves out its self-loops."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from gformat._builder.records.relations import EdgeList, Mirror
from gformat._formats.model import RelationKey, is_bipartite, reverse_key
from gformat._runtime.arrays import Array, starts_of
from gformat._runtime.splitmix import mix
from gformat._store.data_columns import runs_within
from gformat._tasks.chain import Chain, Records, chunked, index_dtype, joined, num_rows, read_all, row_bytes, sliced
from gformat._tasks.filtering import keep_rows
from gformat._tasks.runs import read_runs
from gformat._tasks.workspace import Spill, Workspace
from gformat._validation.digests import row_hashes
from gformat.errors import UsageError

_HASHED_BYTES = 1 << 19


def reverse_of(edges: EdgeList, key: RelationKey | None = None) -> EdgeList:
    """The same records the other way round. From here on, the two name each other."""
    edges.reverse = key or reverse_key(edges.key)
    records = _swapped(edges.records)
    return replace(edges, key=edges.reverse, reverse=edges.key, records=records, meanings=dict(edges.meanings))


def _swapped(records: Records) -> Records:
    return records | {"src": records["dst"], "dst": records["src"]}


def filter_and_mirror(workspace: Workspace, edges: EdgeList, undirected: bool, drop_self_loops: bool) -> None:
    """Adds the reverses that the input or `undirected` asks for. A relation between two node types stays as it is."""
    if is_bipartite(edges.key):
        return
    records = edges.records
    mirrors = edges.to_mirror
    if undirected and not edges.mirrored:
        mirrors = _covering(mirrors, num_rows(records))
    are_all_mirrored = sum(mirror.stop - mirror.start for mirror in mirrors) == num_rows(records)
    are_plain = bool(mirrors) and not any(mirror.negate for mirror in mirrors)
    ragged = {name: meaning.items.values for name, meaning in edges.meanings.items() if meaning.items}
    if are_all_mirrored and are_plain and workspace.run("check ids", partial(_has_all_reverses, ragged), dict(records)):
        # One record of each pair stays, and its mirror replaces the other, so edge ids mean what they always do.
        records = edges.records = keep_rows(workspace, records, _ascends)
        mirrors = [Mirror(0, num_rows(records))]
    if mirrors or undirected:
        if not edges.mirrored:
            edges.reverse = edges.key if are_all_mirrored else None
        edges.mirrored = True
    records["ids"] = records["ids"].astype(index_dtype(edges.num_ids))
    reverses = [_reverses(workspace, edges, mirror) for mirror in mirrors]
    if drop_self_loops:
        records = without_loops(workspace, records)
        edges.presorted = {name: without_loops(workspace, each) for name, each in edges.presorted.items()}
    if reverses:
        records = joined(records, [records, *reverses])
    edges.records = records
    edges.to_mirror = []


def _has_all_reverses(ragged: dict[str, Chain], records: Records, spill: Spill) -> bool:
    """Whether the records, with their weights and data, are the same when each is turned round.

    `ragged` has the values of the columns that hold runs.
    Both sides are compared by a sum of 64-bit hashes, which needs no sort. The plain sums tell most lists apart.
    """
    src_sum, dst_sum = (sum(int(window.sum()) for window in records[role].windows()) for role in ("src", "dst"))
    if (src_sum - dst_sum) % 2**64:
        return False
    difference = 0
    for chunk in chunked(records, max(_HASHED_BYTES // row_bytes(records), 1)):
        columns = read_all(chunk)
        src, dst, _ = (columns.pop(role).astype(np.uint64) for role in ("src", "dst", "ids"))
        rest = np.zeros(len(src), np.uint64)
        for name, values in columns.items():
            rest = mix(rest + (_run_hashes(ragged[name], values) if name in ragged else row_hashes(values)))
        difference += int((mix(mix(rest + src) + dst) - mix(mix(rest + dst) + src)).sum())
    return difference % 2**64 == 0


def _run_hashes(values: Chain, runs: Array) -> Array:
    windows = runs_within(starts_of(runs[:, 1] * values.row_bytes), _HASHED_BYTES)
    return np.concatenate([row_hashes(read_runs(values, runs[first:end])) for first, end in windows])


def _ascends(records: Records) -> Array:
    return records["src"].read() <= records["dst"].read()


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
