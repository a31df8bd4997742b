"""Numbers the nodes of a type that an earlier file has: its nodes keep their numbers, and new ones follow."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gformat._builder.columns.tables import rows_by_number
from gformat._builder.columns.uses import (
    Use,
    batches_of,
    hand_out,
    keep_as_numbers,
    number_table_ids,
    refuse_text,
    release_ids,
)
from gformat._builder.ids.batches import BYTES_PER_ID, IdBatch, Ids, IntegerIds, common_kind
from gformat._builder.ids.known_ids import RepeatedIdError, copy_ids, extend_ids, live_batches
from gformat._builder.nodes.numbering import TypeUses, reason_to_map, warn_of_words
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import Nodes, of_type
from gformat._formats.model import EarlierNodes, NodeInput, Table
from gformat._runtime.arrays import Array
from gformat._tasks.chain import counter
from gformat._tasks.gathering import gather
from gformat._tasks.members import Members
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError, UsageError

_log = logging.getLogger("gformat")


def number_after(
    workspace: Workspace,
    name: str,
    given: NodeInput,
    loaded: Mapping[int, Loaded],
    uses: TypeUses,
    options: BuildOptions,
) -> Nodes:
    """`loaded` has each source's records, by the source's `id`."""
    earlier = given.earlier
    assert earlier is not None
    old_ids = None if earlier.ids is None else loaded[id(earlier.ids)]
    own_tables = [loaded[id(table)] for table in given.tables if not table.added and not loaded[id(table)].ids("ids")]
    own = _own_ids(workspace, given, loaded, own_tables)
    if own is None:
        return _number(workspace, name, earlier, old_ids, uses, given.num_nodes, options)

    # The input has numbered its nodes itself. Its ids get the new numbers, and its edges and tables follow them.
    keep_as_numbers(uses.ends, own.count)
    by_id = replace(uses, ends=[], listed=[*uses.listed, Use(own, "ids")])
    nodes = _number(workspace, name, earlier, old_ids, by_id, None, options)
    numbers = own.numbers["ids"]
    rows_by_number(workspace, nodes, own, {}, options)  # refuses an id that two nodes have
    for source, role in uses.ends:
        source.numbers[role] = gather(workspace, numbers, source.numbers[role])
    release_ids(uses.ends)
    for table in own_tables:
        if table.count != own.count:
            raise InputError(f"{table.source.name} has {table.count} rows, but its input has {own.count} nodes")
        table.numbers["ids"] = numbers
    return nodes


def _own_ids(
    workspace: Workspace, given: NodeInput, loaded: Mapping[int, Loaded], own_tables: list[Loaded]
) -> Loaded | None:
    """The id of each node of an input that has an order of its nodes, such as a matrix."""
    if len(given.retired):
        raise UsageError("a file with deleted nodes cannot take the numbers of another; export it, and convert that")
    if given.ids is not None:
        return loaded[id(given.ids)]
    count = given.num_nodes
    if count is None and own_tables:
        count = own_tables[0].count
    if not given.numbered or count is None:
        return None
    return Loaded(Table(name="the input's nodes", pieces=[]), count, {"ids": _numbers_as_ids(workspace, count)})


def _numbers_as_ids(workspace: Workspace, count: int) -> list[IdBatch]:
    step = workspace.rows_per_task(BYTES_PER_ID)
    numbers = counter(count)
    return [IntegerIds(numbers[low : low + step], low, min(low + step, count) - 1) for low in range(0, count, step)]


def _number(
    workspace: Workspace,
    name: str,
    earlier: EarlierNodes,
    old_ids: Loaded | None,
    uses: TypeUses,
    declared: int | None,
    options: BuildOptions,
) -> Nodes:
    if old_ids is not None:
        nodes = _extend_map(workspace, name, earlier, old_ids.id_batches.pop("ids"), uses, options)
    elif reason := _reason_to_map(workspace, earlier, uses, declared, options):
        _log.info("the ids%s were the node numbers, and are mapped from now on (%s)", of_type(name), reason)
        nodes = _extend_map(workspace, name, earlier, _numbers_as_ids(workspace, earlier.count), uses, options)
    else:
        count = max(keep_as_numbers(uses.defining, declared), earlier.count)
        release_ids(uses.edges)
        number_table_ids(uses.looked_up, count, workspace, earlier.retired)
        nodes = Nodes(name, count=count, retired=earlier.retired)
    if declared not in (None, nodes.count):
        raise InputError(f"{declared} nodes{of_type(name)} are declared, but old and new ones make {nodes.count}")
    added = nodes.count - earlier.count
    _log.info("%s nodes%s keep their numbers, and %s follow them", f"{earlier.count:,}", of_type(name), f"{added:,}")
    return nodes


def _reason_to_map(
    workspace: Workspace, earlier: EarlierNodes, uses: TypeUses, declared: int | None, options: BuildOptions
) -> str | None:
    """For a file whose ids are its node numbers. None where that can stay so."""
    listings = [*uses.tables, *uses.listed]
    new_rows = [workspace.run("check ids", _count_new, (earlier.count, batches_of([use]))) for use in listings]
    reason = reason_to_map(NodeInput(declared), uses, options, earlier.count, new_rows)
    if reason or not len(earlier.retired):
        return reason
    returned = workspace.run("check ids", _first_retired, (earlier.retired, batches_of(uses.defining)))
    if returned is None:
        return None
    if options.ids == "keep":
        raise InputError(f"the node {returned} was deleted, and its number is not used again; leave out --ids keep")
    return f"the deleted id {returned} is back, as a new node"


def _count_new(work: tuple[int, list[IdBatch]], spill: Spill) -> int:
    first_new, batches = work
    return sum(int((batch.read() >= first_new).sum()) for batch in batches if isinstance(batch, IntegerIds))


def _first_retired(work: tuple[Array, list[IdBatch]], spill: Spill) -> int | None:
    retired, batches = work
    is_retired = Members(retired)
    for batch in batches:
        if isinstance(batch, IntegerIds):
            numbers = batch.read().astype(np.int64)
            found = numbers[is_retired(numbers)]
            if len(found):
                return int(found[0])
    return None


def _extend_map(
    workspace: Workspace, name: str, earlier: EarlierNodes, old: list[IdBatch], uses: TypeUses, options: BuildOptions
) -> Nodes:
    old_kind = common_kind(old)
    others = batches_of(uses.all)
    if common_kind([*old, *others]) != common_kind([*old, *batches_of(uses.defining)]):
        refuse_text(uses.tables)
    flags = uses.defining_flags()
    release_ids(uses.edges)
    kind = common_kind([*old, *others])
    if options.ids == "text":
        kind = "text"
    pieces = copy_ids(workspace, old, kind)
    if len(earlier.retired):
        old = live_batches(workspace, Ids.join(kind, pieces), earlier.retired)
    try:
        found = extend_ids(workspace, old, earlier.retired, others, flags, kind)
    except RepeatedIdError:
        raise InputError(f"two nodes{of_type(name)} of the old file have one id; run `gformat validate`") from None
    hand_out(uses.all, found.numbers)
    ids = Ids.join(kind, [*pieces, *found.added])
    if kind == "text" and old_kind != "text" and earlier.count:
        _log.warning("the ids%s were integers, but are text from now on", of_type(name))
        warn_of_words(workspace, name, ids)
    return Nodes(name, found.order, count=len(ids), ids=ids, retired=earlier.retired)
