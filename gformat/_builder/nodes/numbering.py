"""Decides how the nodes of a type are numbered, and turns every id into a node number.

There are three ways: the ids are *kept* as the numbers, they are *mapped* to their ranks, or the input lists the ids in
node order. Each leaves a use's numbers with its source. A table's unknown id gets the number -1.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gformat._builder.columns.uses import (
    Use,
    batches_of,
    hand_out,
    keep_as_numbers,
    number_table_ids,
    refuse_text,
    release_ids,
)
from gformat._builder.ids.batches import Ids, IntegerIds, common_kind
from gformat._builder.ids.known_ids import RepeatedIdError, copy_ids, extend_ids, live_batches
from gformat._builder.ids.ranking import rank_ids
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import Nodes, of_type
from gformat._formats.model import NodeInput
from gformat._store.strings import Strings
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import InputError, UsageError

_log = logging.getLogger("gformat")
# Integer ids are kept if they are below this, or below so many for each record.
_ALWAYS_KEPT = 65536
_NODES_PER_RECORD = 8
_DIGITS = np.frombuffer(b"-0123456789", np.uint8)
_MAX_WORDS = 5
_BYTES_PER_INTEGER = 24  # at most, in the mean
_WINDOW_BYTES = 1 << 19


@dataclass
class TypeUses:
    """All columns with ids of one node type."""

    ends: list[Use]
    listed: list[Use]  # ids that are nodes even without an edge
    tables: list[Use]
    tables_define: bool  # whether an id that only a table has becomes a node

    @property
    def edges(self) -> list[Use]:
        """The uses that no later stage needs the ids of."""
        return [*self.ends, *self.listed]

    @property
    def all(self) -> list[Use]:
        return [*self.edges, *self.tables]

    @property
    def defining(self) -> list[Use]:
        return self.all if self.tables_define else self.edges

    @property
    def looked_up(self) -> list[Use]:
        return [] if self.tables_define else self.tables

    def defining_flags(self) -> list[bool]:
        """For each batch of `all`."""
        return [True] * len(batches_of(self.defining)) + [False] * len(batches_of(self.looked_up))


def number_nodes(workspace: Workspace, name: str, given: NodeInput, uses: TypeUses, options: BuildOptions) -> Nodes:
    """For an input that does not list its ids in node order."""
    reason = reason_to_map(given, uses, options, 0, [use.loaded.count for use in (*uses.tables, *uses.listed)])
    if reason:
        return _map_ids(workspace, name, given, uses, reason, as_text=options.ids == "text")
    count = keep_as_numbers(uses.defining, given.num_nodes)
    release_ids(uses.edges)
    retired = given.retired[given.retired < count]
    number_table_ids(uses.looked_up, count, workspace, retired)
    if not given.numbered and not options.ids:
        _log.info(
            "kept the ids%s as the numbers of %d nodes (--ids map would leave out unused ones)", of_type(name), count
        )
    return Nodes(name, count=count, retired=retired)


def reason_to_map(
    given: NodeInput, uses: TypeUses, options: BuildOptions, earlier_count: int, new_rows: list[int]
) -> str | None:
    """None where the ids are kept.

    `earlier_count` nodes have kept ids from an earlier file. `new_rows` counts the other ids in each table or listing.
    """
    if options.ids not in (None, "auto", "keep"):
        return f"--ids {options.ids}"
    if options.ids == "keep" or given.numbered:
        return None
    batches = [batch for batch in batches_of(uses.defining) if len(batch)]
    integers = [batch for batch in batches if isinstance(batch, IntegerIds)]
    if len(integers) < len(batches):
        return "some are text" if common_kind(batches) == "text" else "some need more than 64 bits"
    if any(batch.low < 0 for batch in integers):
        return "some are negative"
    if given.num_nodes is not None:
        return None
    high = max((batch.high for batch in integers), default=-1)
    records = sum(loaded.count for loaded in {use.loaded for use in uses.defining})
    if high >= max(_ALWAYS_KEPT, _NODES_PER_RECORD * (records + earlier_count)):
        return f"they are sparse: the largest is {high}"
    if options.missing_ids != "fill" and any(earlier_count + rows <= high for rows in new_rows):
        return "the node table does not list every number up to the largest"
    return None


def _map_ids(workspace: Workspace, name: str, given: NodeInput, uses: TypeUses, reason: str, as_text: bool) -> Nodes:
    batches = batches_of(uses.all)
    kind = common_kind(batches)
    if kind != common_kind(batches_of(uses.defining)):  # then a table has an unknown id, of a wider kind
        refuse_text(uses.tables)
    if as_text or any(use.loaded.source.string_ids for use in uses.ends):
        kind = "text"
    flags = uses.defining_flags()
    release_ids(uses.edges)
    ids, numbers = rank_ids(workspace, batches, kind, flags)
    hand_out(uses.all, numbers)
    of = of_type(name)
    if given.num_nodes not in (None, len(ids)):
        raise InputError(
            f"{given.num_nodes} nodes{of} are declared, but there are {len(ids)} distinct ids, and they are mapped "
            f"({reason}); leave out the count, or list every node in a node table and pass --unknown-ids add"
        )
    order = "byte" if kind == "text" else "numeric"
    _log.info("mapped %s ids%s to node numbers in %s order (%s)", f"{len(ids):,}", of, order, reason)
    warn_of_words(workspace, name, ids)
    return Nodes(name, count=len(ids), ids=ids)


def warn_of_words(workspace: Workspace, name: str, ids: Ids) -> None:
    """A few words among integers are most likely missing values, or a header that is repeated."""
    if ids.kind != "text":
        return
    words = workspace.run("check ids", partial(_few_words, min(_MAX_WORDS, len(ids) // 4)), ids)
    if words:
        shown = ", ".join(repr(word[:60]) for word in words)
        _log.warning(
            "the ids%s are integers but for %s; if those are no nodes, take their lines out", of_type(name), shown
        )


def _few_words(most: int, ids: Ids, spill: Spill) -> list[str]:
    """The ids that are no integers, unless there are more than `most`."""
    if len(ids.values) > _BYTES_PER_INTEGER * len(ids):
        return []
    words: list[str] = []
    for _, window in ids.windows(_WINDOW_BYTES):
        assert isinstance(window, Strings)
        other_bytes = np.flatnonzero(~np.isin(window.data, _DIGITS))
        rows = np.unique(window.offsets.searchsorted(other_bytes, "right") - 1)
        if len(words) + len(rows) > most:
            return []
        words += map(window.text, rows)
    return words


def number_by_own_ids(workspace: Workspace, name: str, given: NodeInput, own: Loaded, uses: TypeUses) -> Nodes:
    """For an input whose edges hold node numbers, and which lists each node's id in `own`."""
    if given.num_nodes not in (None, own.count):
        raise UsageError(f"there are {own.count} original ids{of_type(name)}, but {given.num_nodes} nodes")
    known = own.ids("ids")
    kind = common_kind(known)
    ids = Ids.join(kind, copy_ids(workspace, known, kind))
    if len(given.retired):
        known = live_batches(workspace, ids, given.retired)
    if kind != "text":
        refuse_text(uses.tables)
    others = batches_of(uses.tables)
    try:
        found = extend_ids(workspace, known, given.retired, others, [False] * len(others))
    except RepeatedIdError as error:
        shown = Nodes(name, count=own.count, ids=ids).describe(error.node)
        raise own.error(error.node, f"the id {shown} is given for two nodes") from None
    hand_out(uses.tables, found.numbers)
    order = found.order
    if (found.kind == "text") != (kind == "text"):  # digits that a table calls text were compared in another order
        order = extend_ids(workspace, known, given.retired, [], []).order
    keep_as_numbers(uses.edges, own.count)
    release_ids(uses.edges)
    return Nodes(name, order, count=own.count, ids=ids, retired=given.retired)


def all_within(uses: Sequence[Use], count: int) -> bool:
    """Whether all ids are integers from 0 to below `count`."""
    return all(isinstance(batch, IntegerIds) and batch.within(count) for batch in batches_of(uses))
