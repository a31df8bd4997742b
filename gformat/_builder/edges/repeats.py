"""Refuses a list of edges that the file already holds. `records/history.py` says what a file remembers for that."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial

import numpy as np
import xxhash

from gformat._builder.records.history import held_already
from gformat._builder.records.loaded import Loaded, LoadedInput
from gformat._builder.records.plan import BuildPlan
from gformat._builder.records.relations import EdgeList
from gformat._runtime.arrays import Array, as_bytes
from gformat._tasks.chain import Chain, Records, num_rows
from gformat._tasks.filtering import keep_rows
from gformat._tasks.gathering import gather
from gformat._tasks.workspace import Spill, Workspace

_MOST_SHARDS = 32  # that get a digest each, beside that of all, since a header must stay quick to open
_COMPARED_BYTES = 1 << 20  # at a time


def new_digests(plan: BuildPlan, sources: LoadedInput) -> set[str]:
    """Those to remember. Without `again`, it refuses a list whose digest is known."""
    graph = plan.graph
    lists = [loaded for loaded in map(sources.of, graph.edges) if loaded.count and loaded.source.num_records is None]
    if not lists or (graph.carried is not None and not graph.grows):  # a copy adds nothing
        return set()
    own_ids = sum(sources.of(nodes.ids).record_sum for nodes in graph.nodes.values() if nodes.ids) % 2**64
    whole = {_digest(lists, own_ids): ", ".join(loaded.source.name for loaded in lists[:3])}
    each = {_digest([loaded], own_ids): loaded.source.name for loaded in lists}
    for digest, name in (whole | each).items():
        if digest in plan.history.digests and not plan.options.again:
            raise held_already(name)
    return {*whole, *each} if len(lists) <= _MOST_SHARDS else set(whole)


def _digest(lists: Sequence[Loaded], own_ids: int) -> str:
    """Shards have the digest of the list that they make. The same pairs in another relation are other edges.

    `own_ids` stands for the ids of an input whose edges hold node numbers.
    """
    totals: dict[tuple[str, ...], tuple[int, int]] = {}
    for loaded in lists:
        src_type, name, dst_type = loaded.source.relation
        key = (src_type, "" if loaded.ids("relation") else name, dst_type)
        count, total = totals.get(key, (0, 0))
        totals[key] = count + loaded.count, (total + loaded.record_sum) % 2**64
    return xxhash.xxh3_128_hexdigest(json.dumps([own_ids, *sorted(totals.items())]).encode())


def refuse_earlier_run(workspace: Workspace, old: EdgeList, new: EdgeList, merges: bool) -> None:
    """Compares the new records with those of each run that has no digest. Both sides must have the same dtypes.

    Quantized values are rounded, merged weights have changed, and a ragged column holds only where its values lie.
    """
    stored = old.all_records[-1]
    for run in old.undigested:
        if len(run) != num_rows(new.records) or not run or "ids" not in stored:
            continue
        unequal = {name for name, meaning in old.meanings.items() if meaning.quantization or meaning.items}
        skipped = {"ids", *unequal, *(["weights"] if merges else [])}
        names = [name for name in new.records if name not in skipped]
        left = keep_rows(workspace, {name: stored[name] for name in ("ids", *names)}, partial(_is_of_run, run))
        rows = left["ids"].apply(partial(np.add, -run.start))
        pairs = ((left[name], gather(workspace, new.records[name], rows)) for name in names)
        if len(rows) and all(workspace.run("check ids", _are_equal, pair) for pair in pairs):
            raise held_already("this input")


def _is_of_run(run: range, records: Records) -> Array:
    ids = records["ids"].read()
    return (ids >= run.start) & (ids < run.stop)


def _are_equal(columns: tuple[Chain, Chain], spill: Spill) -> bool:
    step = max(1, _COMPARED_BYTES // max(columns[0].row_bytes, 1))
    pairs = zip(*(column.chunks(step) for column in columns))
    return all(np.array_equal(as_bytes(first.read()), as_bytes(second.read())) for first, second in pairs)
