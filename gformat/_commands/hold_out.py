"""`hold_out`: stores the masks of a training, a validation and a test split, as an update."""

from __future__ import annotations

import bisect
import contextlib
import logging
from functools import partial
from itertools import pairwise
from numbers import Real

import numpy as np

from gformat._builder.options import BuildOptions
from gformat._commands.data_changes import DataEditor
from gformat._commands.split_keys import Owner, keys_of, pair_hashes, require_comparable
from gformat._commands.update import FileUpdate
from gformat._formats.splits import MASKS
from gformat._rows.reverses import reverses_of
from gformat._runtime.arguments import PathLike, Size, whole_number
from gformat._runtime.arrays import Array
from gformat._runtime.messages import nearest
from gformat._runtime.splitmix import mix
from gformat._runtime.threads import thread_count
from gformat._store.layouts import LayoutStore
from gformat._store.relations import RelationKey, RelationStore
from gformat._store.store import Store
from gformat._tasks.chain import Chain
from gformat._tasks.engines import Engine
from gformat._tasks.filtering import copy_rows
from gformat._tasks.job import start_job
from gformat._tasks.options import JobOptions
from gformat._tasks.progress import Progress
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError, NotFoundError, UsageError

_log = logging.getLogger("gformat")
_WINDOW = 1 << 17
_ABOVE_ALL = 1 << 64


def hold_out(
    path: PathLike,
    val: float = 0.1,
    test: float = 0.1,
    by: str | None = None,
    node_type: str | None = None,
    relation: RelationKey | str | None = None,
    seed: int = 0,
    *,
    memory: Size | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    wait: bool = False,
    progress: Progress | None = None,
) -> None:
    """Splits a file's edges or nodes, and stores `train_mask`, `val_mask` and `test_mask` in place of any that it has.

    An edge, its mirror and its reverse fall together. At random, so do all edges between the same two nodes. By time,
    so do rows of one time, in the later split. A deleted node, and a row without a value of `by`, is in no split.

    Args:
        path: A local file that holds a whole graph.
        val, test: The shares that are held out.
        by: By default the split is random. Data of times holds out the latest rows, and data of categories such as
            `train`, `valid` and `test` says where each row goes.
        node_type: Split the nodes of this type. A graph without types has the one type "node".
        relation: Split the edges of this relation and its reverse. Without either, all edges are split, or the graphs
            of a collection; or with `by`, whatever has that data.
        seed: Of the random split.
        memory, temp_dir, threads, wait, progress: As for `update`.

    Raises:
        UsageError: An option is wrong.
        NotFoundError: The graph lacks what is named.
        InputError: A split would be empty, or `by` would part an edge from its reverse.

    Example:
        >>> gformat.write("g.gf", [0, 1, 2, 3], [1, 2, 3, 0], edge_data={"time": [4, 1, 3, 2]})
        >>> gformat.hold_out("g.gf", val=0.25, test=0.25, by="time")
        >>> gformat.open("g.gf").edge_data["test_mask"][:].tolist()
        [True, False, False, False]
    """
    if not all(isinstance(share, Real) and share >= 0 for share in (val, test)) or val + test >= 1:
        raise UsageError(f"val and test must be shares from 0 that add up to less than 1, but are {val!r} and {test!r}")
    seed = whole_number("seed", seed, 0, _ABOVE_ALL - 1)
    job = JobOptions(memory, temp_dir, threads, progress=progress)
    with contextlib.ExitStack() as stack:
        file = FileUpdate(stack, path, wait)
        store = file.store
        workspace = stack.enter_context(start_job(Engine(thread_count(threads)), path, job))
        owners = _owners(store, by, node_type, relation)
        if by is not None:
            require_comparable([owner.data[by] for owner in owners])
        keys = {owner: copy_rows(workspace, {"key": keys_of(owner, by, seed)})["key"] for owner in owners}
        is_named = by is not None and owners[0].data[by].labels is not None
        limits, counts = _cut(workspace, list(keys.values()), None if is_named else (val, test))
        relations = [each for each in store.relations.values() if each.primary in keys]
        if by is not None:
            _require_together(store, relations, keys, limits, by)
        for each in relations:
            keys |= {each.layout(name): keys_of(each.layout(name), by, seed) for name in each.layouts[1:]}

        editor = DataEditor(workspace, store, file.header, BuildOptions())
        for owner, chain in keys.items():
            masks = [chain.apply(partial(_is_within, low, high), bool) for low, high in pairwise(limits)]
            editor.put_columns(owner, dict(zip(MASKS, masks)))
        file.commit(workspace, editor)
        noun = "edges" if relations else "graphs" if owners == [store.graphs] else "nodes"
    _log.info("%d %s are for training, %d for validation and %d for the test", counts[0], noun, *counts[1:])


def _owners(store: Store, by: str | None, node_type: str | None, relation: RelationKey | str | None) -> list[Owner]:
    """One table of nodes or graphs, or a layout of each of some relations."""
    if node_type is not None and relation is not None:
        raise UsageError("give node_type to split nodes, or relation to split edges, but not both")
    choices: list[list[Owner]]
    if node_type is not None:
        choices = [[store.node_type(node_type)]]
    elif relation is not None:
        choices = [[store.relation(relation).primary]]
    else:
        choices = [[store.graphs]] if store.graphs is not None else []
        choices.append([each.primary for each in store.relations.values()])
        if by is not None:
            choices.append(list(store.node_types.values()))
    having = ([owner for owner in choice if by is None or by in owner.data] for choice in choices)
    owners = next(filter(None, having), [])
    if not owners and by is None:
        raise UsageError(f"{store.name} has no edges to split; for its nodes, give node_type")
    if not owners:
        names = dict.fromkeys(name for choice in choices for owner in choice for name in owner.data)
        raise NotFoundError(f"by names {by!r}, but the data there is {nearest(str(by), names)}")
    if isinstance(owners[0], LayoutStore):
        return _with_reverses(store, owners, by)
    if len(owners) > 1:
        raise UsageError(f"{[owner.name for owner in owners]} all have {by!r}; choose one by node_type")
    return owners


def _with_reverses(store: Store, layouts: list[Owner], by: str | None) -> list[Owner]:
    chosen = dict.fromkeys(layouts)
    others = {key for key, relation in store.relations.items() if relation.primary not in chosen}
    for key in [key for key in store.relations if others and key not in others]:
        for reverse in reverses_of(store, key, others, probe=True):
            layout = store.relations[reverse].primary
            if by is not None and by not in layout.data:
                raise UsageError(f"{reverse} is the reverse of {key}, but lacks {by!r}; store that there too")
            chosen[layout] = None
    return list(chosen)


def _cut(workspace: Workspace, keys: list[Chain], shares: tuple[float, float] | None) -> tuple[list[int], list[int]]:
    """The first key of each split, and then an end; and the rows of each. Without shares, the keys are 1, 2 and 3."""
    ascending = sort_records(workspace, {"key": keys[0].like(keys)}, ["key"])["key"]

    def count_below(key: int) -> int:
        return bisect.bisect_left(range(len(ascending)), key, key=ascending.item)

    limits = [1, 2, 3, _ABOVE_ALL]
    if shares is not None:
        skipped = count_below(1)
        for number in (2, 1):
            share = shares[number - 1]
            first = count_below(limits[number + 1]) - max(round(share * (len(ascending) - skipped)), 1)
            limits[number] = ascending.item(first) if share and first >= skipped else limits[number + 1]
    counts = np.diff([count_below(limit) for limit in limits]).tolist()
    for name, count, share in zip(MASKS, counts, (1, *(shares or (0, 0)))):
        if share and not count:
            raise InputError(f"{name} would be empty, since too few of the {sum(counts)} rows can be told apart")
    return limits, counts


def _is_within(low: int, high: int, keys: Array) -> Array:
    return (keys >= low) & (keys < high)


def _require_together(
    store: Store, relations: list[RelationStore], keys: dict[Owner, Chain], limits: list[int], by: str
) -> None:
    """Refuses a relation and a reverse that have the same edges, but not in the same splits."""
    chosen = {relation.key: relation for relation in relations}
    for key, relation in chosen.items():
        for reverse in reverses_of(store, key, chosen, probe=False):
            if reverse < key:  # each pair once
                continue
            forward = _digests(relation.primary, keys[relation.primary], limits, reverse=False)
            backward = _digests(chosen[reverse].primary, keys[chosen[reverse].primary], limits, reverse=True)
            if forward[0] == backward[0] and forward[1] != backward[1]:
                raise InputError(f"{by!r} puts an edge of {key} and its reverse in different splits, which would leak")


def _digests(layout: LayoutStore, keys: Chain, limits: list[int], reverse: bool) -> list[int]:
    """Of the edges in any order: without their splits, and with them."""
    sums = np.zeros(2, np.uint64)
    for start, stop in layout.windows(_WINDOW):
        src, dst = layout.coo(start, stop)
        hashes = pair_hashes(dst, src) if reverse else pair_hashes(src, dst)
        window = keys[start:stop].read()
        splits = np.sum([window >= limit for limit in limits], axis=0, dtype=np.uint64)
        sums += np.stack([hashes, mix(hashes + splits)]).sum(axis=1)
    return sums.tolist()
