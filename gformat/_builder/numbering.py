"""Decides how the nodes of a type are numbered, and turns every id into a node number."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from gformat._arrays import Array
from gformat._builder.options import BuildOptions
from gformat._builder.ranking import IdBatch, Ids, batch_ids, common_kind, rank_ids
from gformat._builder.reading import Loaded, Meaning
from gformat._container.header import MAX_NODES
from gformat._formats.model import DEFAULT_NODE_TYPE, NodeInput
from gformat._store.strings import DECIMAL, Strings
from gformat._tasks.chain import Chain, Records, counter, index_dtype
from gformat._tasks.sorting import sort_records
from gformat._tasks.workspace import Store, Workspace
from gformat.errors import InputError, UsageError

_log = logging.getLogger("gformat")
_ALWAYS_KEPT, _NODES_PER_EDGE = 65536, 8
_NODE_NUMBER = "0|[1-9][0-9]{0,17}"  # a plain decimal that is sure to fit int64
_DIGITS = np.frombuffer(b"-0123456789", np.uint8)
_MAX_WORDS, _BYTES_PER_INTEGER, _WINDOW = 5, 24, 1 << 14

Use = tuple[Loaded, str]  # a column of ids, by its source and role


@dataclass(kw_only=True)
class DataOwner:
    """What the rows of a table belong to: the records of a relation, or as `Nodes` the nodes of a type."""

    noun: ClassVar[str] = "edge"
    count: int
    ids: Ids | None = None
    data: Records = field(default_factory=dict)
    meanings: dict[str, Meaning] = field(default_factory=dict)

    def describe(self, number: int) -> str:
        """An id, for a message."""
        return show_id(self.ids.read(number, number + 1), 0) if self.ids is not None else str(number)


@dataclass
class Nodes(DataOwner):
    """One node type, as it will be stored."""

    noun: ClassVar[str] = "node"
    name: str
    order: Chain | None = None


def show_id(ids: Array | Strings, row: int) -> str:
    return repr(ids.text(row)) if isinstance(ids, Strings) else str(ids[row])


def number_nodes(
    workspace: Workspace,
    name: str,
    given: NodeInput,
    own_ids: Loaded | None,
    edges: Sequence[Use],
    tables: Sequence[Use],
    options: BuildOptions,
) -> Nodes:
    """Leaves the numbers of each use under its batches' "numbers". A table's unknown id gets the number -1."""
    of = "" if name == DEFAULT_NODE_TYPE else f" of {name!r}"
    if own_ids is not None:
        nodes = _own_ids(workspace, name, own_ids)
        if given.num_nodes not in (None, nodes.count):
            raise UsageError(f"there are {nodes.count} original ids{of}, but {given.num_nodes} nodes")
        _keep(edges, nodes.count)
        _drop_ids(edges)
        _look_up(workspace, nodes, own_ids, tables)
        return nodes
    defining = [*edges, *tables] if options.unknown_ids == "add" or not edges else list(edges)
    reason = "--ids map" if options.ids == "map" else None
    if options.ids in (None, "auto") and not given.numbered:
        listings = [*tables, *(use for use in edges if use[0].source is given.listed)]
        reason = _reason_to_map(defining, listings, given.num_nodes, options)
    if reason is None:
        count = _keep(defining, given.num_nodes)
        _drop_ids(edges)
        number_table_ids([use for use in tables if use not in defining], count, workspace)
        if not given.numbered and not options.ids:
            _log.info("kept the ids%s as the numbers of %d nodes (--ids map would leave out unused ones)", of, count)
        return Nodes(name, count=count)
    uses = [*edges, *tables]
    batches = [batch for loaded, role in uses for batch in loaded.ids(role)]
    flags = [use in defining for use in uses for _ in use[0].ids(use[1])]
    kind = common_kind([batch for batch, flag in zip(batches, flags) if flag])
    if kind != common_kind(batches):  # then some id of a table is unknown; a wider kind only has to tell which
        _refuse_text(tables)
        kind = common_kind(batches)
    _drop_ids(edges)
    ids, numbers = rank_ids(workspace, batches, kind, flags)
    _hand_out(uses, numbers)
    if given.num_nodes not in (None, len(ids)):
        raise InputError(
            f"{given.num_nodes} nodes{of} are declared, but there are {len(ids)} distinct ids, and they are mapped "
            f"({reason}); leave out the count, or list every node in a node table and pass --unknown-ids add"
        )
    order = "byte" if kind == "text" else "numeric"
    _log.info("mapped %s ids%s to node numbers in %s order (%s)", f"{len(ids):,}", of, order, reason)
    if kind == "text" and (words := workspace.run("check ids", _few_words, ids)):
        shown = ", ".join(repr(word[:60]) for word in words)
        _log.warning("the ids%s are integers but for %s; if those are no nodes, take their lines out", of, shown)
    return Nodes(name, count=len(ids), ids=ids)


def _reason_to_map(
    uses: Sequence[Use], tables: Sequence[Use], declared: int | None, options: BuildOptions
) -> str | None:
    batches = [batch for loaded, role in uses for batch in loaded.ids(role) if batch["count"]]
    if any("numbers" not in batch for batch in batches):
        return "some are text" if common_kind(batches) == "text" else "some need more than 64 bits"
    if any(batch["low"] < 0 for batch in batches):
        return "some are negative"
    high = max((batch["high"] for batch in batches), default=-1)
    records = sum(loaded.count for loaded in {loaded for loaded, _ in uses})
    if declared is None and high >= max(_ALWAYS_KEPT, _NODES_PER_EDGE * records):
        return f"they are sparse: the largest is {high}"
    if declared is None and options.missing_ids != "fill" and any(loaded.count <= high for loaded, _ in tables):
        return "the node table does not list every number up to the largest"
    return None


def _few_words(ids: Ids, store: Store) -> list[str]:
    """The ids that are no integers, if nearly all are: most likely missing values, or a header that is repeated."""
    if len(ids.values) > _BYTES_PER_INTEGER * len(ids):
        return []
    words: list[str] = []
    for start in range(0, len(ids), _WINDOW):
        window = ids.read(start, min(start + _WINDOW, len(ids)))
        assert isinstance(window, Strings)
        odd = np.flatnonzero(~np.isin(window.data, _DIGITS))
        rows = np.unique(window.offsets.searchsorted(odd, "right") - 1)
        if len(words) + len(rows) > min(_MAX_WORDS, len(ids) // 4):
            return []
        words += map(window.text, rows)
    return words


def _first(uses: Sequence[Use], suspect: Callable[[IdBatch], bool], bad: Callable[[Any], Array], why: str) -> None:
    """Raises for the first record with a bad id. Only `suspect` batches are read."""
    found = []
    for number, (loaded, role) in enumerate(uses):
        start = 0
        for batch in loaded.ids(role):
            if batch["count"] and suspect(batch) and len(rows := np.flatnonzero(bad(ids := batch_ids(batch)))):
                first_use = next(i for i, use in enumerate(uses) if use[0] is loaded)
                found.append((first_use, start + int(rows[0]), number, show_id(ids, int(rows[0]))))
                break
            start += batch["count"]
    if found:
        _, record, number, shown = min(found)
        raise uses[number][0].error(record, f"the id {shown} {why}")


def _keep(uses: Sequence[Use], declared: int | None) -> int:
    limit = MAX_NODES if declared is None else declared

    def bad(ids: Array | Strings) -> Array:
        if isinstance(ids, Strings):
            return ~ids.matching(_NODE_NUMBER)
        return (ids < 0) | (ids.astype(np.uint64) >= np.uint64(limit))

    why = f"is not a node number from 0 to {'2^62 - 1' if declared is None else limit - 1}"
    _first(uses, lambda batch: "numbers" not in batch or batch["low"] < 0 or batch["high"] >= limit, bad, why)
    batches = [batch for loaded, role in uses for batch in loaded.ids(role)]
    count = max((batch.get("high", -1) + 1 for batch in batches), default=0) if declared is None else declared
    _hand_out(uses, [batch.get("numbers", ()) for batch in batches])
    return count


def number_table_ids(tables: Sequence[Use], count: int, workspace: Workspace) -> None:
    """For tables whose ids are numbers below `count` already."""
    batches = [batch for loaded, role in tables for batch in loaded.ids(role)]
    _hand_out(tables, workspace.map("number ids", partial(_known_numbers, count), batches))


def _known_numbers(count: int, batch: IdBatch, store: Store) -> Any:
    ids = batch_ids(batch)
    if isinstance(ids, Strings):
        import pyarrow as pa
        import pyarrow.compute as pc

        plain = pa.array(ids.matching(_NODE_NUMBER))
        ids = pc.if_else(plain, ids.to_arrow(), "-1").cast(pa.int64()).to_numpy()
    numbers = ids.astype(np.int64)
    return store(np.where((numbers >= 0) & (numbers < count), numbers, -1))


def _refuse_text(tables: Sequence[Use]) -> None:
    """Text in a table would change the order of integer ids, even if its row were dropped."""
    why = "is not an integer, as the ids in the edges are; to make it a node, pass --unknown-ids add"
    _first(tables, lambda batch: batch.get("kind") == "text", lambda ids: ~ids.matching(DECIMAL), why)


def _drop_ids(uses: Sequence[Use]) -> None:
    """Leaves only a stand-in for each batch of ids, so that their memory goes as soon as they are numbered."""
    for loaded, role in uses:
        for batch in loaded.batches:
            batch["ids"][role] = {"count": batch["count"]}


def _hand_out(uses: Sequence[Use], numbers: Sequence[Any]) -> None:
    rest = iter(numbers)
    for loaded, role in uses:
        for batch, part in zip(loaded.batches, islice(rest, len(loaded.batches))):
            batch.setdefault("numbers", {})[role] = part


def numbers_of(loaded: Loaded, role: str, count: int) -> Chain:
    """Takes a use's node numbers out of its batches."""
    return Chain((batch["numbers"].pop(role) for batch in loaded.batches), index_dtype(count))


def _own_ids(workspace: Workspace, name: str, loaded: Loaded) -> Nodes:
    """Nodes whose ids are given in node order."""
    batches, count = loaded.ids("ids"), loaded.count
    kind = common_kind(batches)
    ids = Ids.join(kind, workspace.map("copy ids", partial(_as_kind, kind), list(batches)))
    ascending, parts = rank_ids(workspace, batches, kind)
    ranks = Chain(parts, index_dtype(count))
    if workspace.run("check ids", _is_identity, ranks):
        return Nodes(name, count=count, ids=ids)
    by_id = sort_records(workspace, {"rank": ranks, "node": counter(count)}, ["rank"])
    if len(ascending) < count:
        node = int(by_id["node"][first_repeat(by_id["rank"]) :][:1].read()[0])
        raise loaded.error(node, f"the id {show_id(ids.read(node, node + 1), 0)} is given for two nodes")
    return Nodes(name, by_id["node"].astype(np.int64), count=count, ids=ids)


def _look_up(workspace: Workspace, nodes: Nodes, own_ids: Loaded, tables: Sequence[Use]) -> None:
    if not tables:
        return
    own, others = own_ids.ids("ids"), [batch for loaded, role in tables for batch in loaded.ids(role)]
    flags = [True] * len(own) + [False] * len(others)
    kind = common_kind(own + others)
    assert nodes.ids is not None
    if (kind == "text") != (nodes.ids.kind == "text"):
        _refuse_text(tables)
    ranks = rank_ids(workspace, own + others, kind, flags)[1][len(own) :]
    _hand_out(tables, workspace.map("number ids", partial(_node_of_rank, nodes.order), ranks))


def _node_of_rank(order: Chain | None, part: Any, store: Store) -> Any:
    ranks = np.asarray(part)
    nodes, start = ranks.astype(np.int64), 0
    for window in () if order is None else order.windows():
        inside = np.flatnonzero((ranks >= start) & (ranks < start + len(window)))
        nodes[inside] = window[ranks[inside] - start]
        start += len(window)
    return store(nodes)


def _as_kind(kind: str, batch: IdBatch, store: Store) -> Any:
    ids = batch_ids(batch)
    if isinstance(ids, Strings) or kind in ("int64", "uint64"):
        return store(ids if isinstance(ids, Strings) else ids.astype(kind))
    return store(Strings.from_objects(ids))


def _is_identity(ranks: Chain, store: Store) -> bool:
    start = 0
    for window in ranks.windows():
        if (window != np.arange(start, start + len(window))).any():
            return False
        start += len(window)
    return True


def first_repeat(ascending: Chain) -> int | None:
    """The first position whose value is that of the position before."""
    start, last = 0, -1
    for window in ascending.windows():
        if len(repeats := np.flatnonzero(np.diff(window, prepend=last) == 0)):
            return start + int(repeats[0])
        start, last = start + len(window), window[-1]
    return None
