"""Numbers the nodes of a type: those of the base keep their numbers, and new ones follow.

The ids are either *kept* as the numbers, or *mapped*: then new ids get their numbers in ascending order. Either way,
each column of ids leaves its numbers with its source. An id that only a table has gets -1, unless tables define nodes.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np

from gformat._builder.columns.stray_words import refuse_stray_words
from gformat._builder.columns.uses import Use, batches_of, hand_out, keep_as_numbers, look_up, release_ids
from gformat._builder.ids.batches import IdBatch, Ids, IntegerIds, common_kind
from gformat._builder.ids.known_ids import RepeatedIdError, extend_ids
from gformat._builder.options import BuildOptions
from gformat._builder.records.owners import Nodes, of_type
from gformat._formats.model import NodeInput
from gformat._runtime.arrays import Array, ceil_div
from gformat._runtime.messages import counted
from gformat._tasks.chain import Chain, counter
from gformat._tasks.members import Members
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_ALWAYS_KEPT = 1000  # integer ids below this are node numbers, however few are used
_MAX_MARKS = 1 << 22  # of more numbers, an even sample is looked at


@dataclass
class TypeUses:
    """All columns with ids of one node type."""

    endpoints: list[Use]
    listed: list[Use]  # ids that are nodes even without an edge
    tables: list[Use]
    tables_define: bool  # whether an id that only a table has becomes a node

    @property
    def edges(self) -> list[Use]:
        """The uses that no later stage needs the ids of."""
        return [*self.endpoints, *self.listed]

    @property
    def defining(self) -> list[Use]:
        return [*self.edges, *self.tables] if self.tables_define else self.edges

    @property
    def looked_up(self) -> list[Use]:
        return [] if self.tables_define else self.tables


def number_nodes(workspace: Workspace, base: Nodes, given: NodeInput, uses: TypeUses, options: BuildOptions) -> Nodes:
    of = of_type(base.name)
    reason = "as before" if base.ids is not None else _reason_to_map(workspace, base, given, uses, options)
    if reason:
        as_text = options.ids == "text" or (not base.count and any(use.loaded.source.string_ids for use in uses.edges))
        if not as_text and (base.ids is None or base.ids.kind != "text"):
            refuse_stray_words(workspace, uses.endpoints, "pass --ids text if they are nodes")
        try:
            nodes = map_ids(workspace, base, uses, as_text)
        except RepeatedIdError:
            raise InputError(f"two nodes{of} of the old file have one id; run `gformat validate`") from None
        was_text = base.ids is not None and base.ids.kind == "text"
        if base.count and not was_text and not as_text and nodes.ids is not None and nodes.ids.kind == "text":
            raise InputError(
                f"the old ids{of} are integers, but some new ones are text, such as a null or a header; "
                "correct those, or pass --ids text to make all ids text"
            )
        _report_mapping(workspace, base, nodes, reason)
    else:
        count = max(keep_as_numbers(uses.defining, given.num_nodes), base.count)
        release_ids(uses.edges)
        nodes = Nodes(base.name, count=count, retired=np.union1d(base.retired, given.retired[given.retired < count]))
        look_up(workspace, nodes, uses.looked_up)
        if not given.numbered and not options.ids:
            _log.info("kept the ids%s as the numbers of %d nodes (--ids map would leave out unused ones)", of, count)
    if given.num_nodes not in (None, nodes.count):
        problem = f"{given.num_nodes} nodes{of} are declared, but there are {nodes.count} distinct ids"
        if reason:
            problem += f", and they are mapped ({reason})"
        raise InputError(f"{problem}; leave out the count, or list all nodes in a table and pass --unknown-ids add")
    if base.count:
        added = f"{nodes.count - base.count:,}"
        _log.info("kept the numbers of %s%s, and added %s", counted(base.count, "node"), of, added)
    return nodes


def map_ids(workspace: Workspace, base: Nodes, uses: TypeUses, as_text: bool = False) -> Nodes:
    known = base.ids if base.ids is not None else Ids("int64", counter(base.count).astype(np.int64))
    new = batches_of(uses.defining)
    release_ids(uses.edges)
    found = extend_ids(workspace, known, base.retired, new, batches_of(uses.looked_up), as_text)
    hand_out([*uses.defining, *uses.looked_up], found.numbers)
    return Nodes(base.name, found.order, count=len(found.ids), ids=found.ids, retired=base.retired)


def _reason_to_map(
    workspace: Workspace, base: Nodes, given: NodeInput, uses: TypeUses, options: BuildOptions
) -> str | None:
    """For a base whose ids are its node numbers. None where that can stay so."""
    if options.ids in ("map", "text"):
        return f"--ids {options.ids}"
    if options.ids != "keep" and not given.numbered:
        reason = _unfit_as_numbers(workspace, base.count, given.num_nodes, uses, options)
        if reason:
            return reason
    if not len(base.retired):
        return None
    returned = workspace.run("check ids", partial(_first_retired, base.retired), batches_of(uses.defining))
    if returned is None:
        return None
    if options.ids == "keep":
        raise InputError(f"the node {returned} was deleted, and its number is not used again; leave out --ids keep")
    return f"the deleted id {returned} is back, as a new node"


def _unfit_as_numbers(
    workspace: Workspace, base_count: int, declared: int | None, uses: TypeUses, options: BuildOptions
) -> str | None:
    batches = [batch for batch in batches_of(uses.defining) if len(batch)]
    integers = [batch for batch in batches if isinstance(batch, IntegerIds)]
    if len(integers) < len(batches):
        return "some are text" if common_kind(batches) == "text" else "some need more than 64 bits"
    if any(batch.low < 0 for batch in integers):
        return "some are negative"
    if declared is not None:
        return None
    high = max((batch.high for batch in integers), default=-1)
    in_use = [batch for batch in batches_of([*uses.edges, *uses.tables]) if isinstance(batch, IntegerIds)]
    if high >= _ALWAYS_KEPT and not workspace.run("check ids", partial(_half_are_used, base_count, high + 1), in_use):
        return f"under half of the numbers up to {high} are used"
    if options.missing_ids == "fill":
        return None
    for use in (*uses.tables, *uses.listed):
        old_rows = workspace.run("check ids", partial(_count_below, base_count), batches_of([use]))
        if base_count + use.loaded.count - old_rows <= high:
            return "the node table does not list every number up to the largest"
    return None


def _half_are_used(base_count: int, count: int, batches: list[IntegerIds], spill: Spill) -> bool:
    """For the numbers below `count`. Most graphs show it within their first edges."""
    if 2 * (base_count + sum(map(len, batches))) < count:
        return False
    stride = 1 if count <= _MAX_MARKS else count // _MAX_MARKS // 30 * 30 + 37  # no multiple of 2, 3 or 5
    is_used = np.zeros(ceil_div(count, stride), bool)
    is_used[: ceil_div(base_count, stride)] = True
    for batch in batches:
        for numbers in Chain([batch.numbers], batch.numbers.dtype).windows():
            if not batch.within(count):
                numbers = numbers[(numbers >= 0) & (numbers < count)]
            if stride > 1:
                sampled = numbers // stride
                numbers = sampled[sampled * stride == numbers]
            is_used[numbers] = True
            if 2 * np.count_nonzero(is_used) >= len(is_used):
                return True
    return False


def _count_below(limit: int, batches: list[IdBatch], spill: Spill) -> int:
    reaching = [batch for batch in batches if isinstance(batch, IntegerIds) and batch.low < limit]
    return sum(int((batch.read() < limit).sum()) for batch in reaching)


def _first_retired(retired: Array, batches: list[IdBatch], spill: Spill) -> int | None:
    is_retired = Members(retired)
    for batch in batches:
        if isinstance(batch, IntegerIds):
            numbers = batch.read().astype(np.int64)
            found = numbers[is_retired(numbers)]
            if len(found):
                return int(found[0])
    return None


def _report_mapping(workspace: Workspace, base: Nodes, nodes: Nodes, reason: str) -> None:
    ids = nodes.ids
    assert ids is not None
    of = of_type(nodes.name)
    order = "byte" if ids.kind == "text" else "numeric"
    mapped = counted(nodes.count - base.count, "id")
    _log.info("mapped %s%s to node numbers in %s order (%s)", mapped, of, order, reason)
