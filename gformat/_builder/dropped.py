"""Finds the nodes and edges that the lists of `--drop-nodes` and `--drop-edges` name. It holds them in memory."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gformat._arrays import Array, groups
from gformat._builder.edges import EdgeList
from gformat._builder.numbering import look_up
from gformat._builder.owners import Nodes, of_type
from gformat._builder.ranking import rank_ids
from gformat._builder.reading import Loaded
from gformat._builder.uses import Use, shown_id
from gformat._formats.model import RelationKey, forward_keys, reverse_key
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain
from gformat._tasks.members import Pairs
from gformat._tasks.workspace import Store, Workspace
from gformat.errors import UsageError

_log = logging.getLogger("gformat")
_BYTES_PER_ROW = 96

_Ends = tuple[Array, Array]  # sources and destinations


def reserve_for_lists(workspace: Workspace, lists: Sequence[Loaded]) -> None:
    rows = sum(loaded.count for loaded in lists)
    workspace.reserve(rows * _BYTES_PER_ROW, f"dropping {rows} nodes or edges")


def retire_nodes(workspace: Workspace, nodes: Nodes, lists: Sequence[Loaded]) -> None:
    """An unknown id is no error, since a list may name again what an earlier run deleted."""
    lists = [loaded for loaded in lists if loaded.count]
    if not lists:
        return
    look_up(workspace, nodes, [Use(loaded, "ids") for loaded in lists])
    before = len(nodes.retired)
    for loaded in lists:
        numbers = _take_numbers(workspace, loaded, "ids")
        _warn_of_unknown(workspace, loaded, "ids", numbers < 0)
        nodes.retired = np.union1d(nodes.retired, numbers[numbers >= 0])
    _log.info("deleted %s nodes%s; their numbers stay taken", f"{len(nodes.retired) - before:,}", of_type(nodes.name))


def _take_numbers(workspace: Workspace, loaded: Loaded, role: str) -> Array:
    return workspace.run("check ids", _read, loaded.numbers.pop(role))


def _read(numbers: Chain, store: Store) -> Array:
    return numbers.read().astype(np.int64)


def _warn_of_unknown(workspace: Workspace, loaded: Loaded, role: str, unknown: Array) -> None:
    if unknown.any():
        shown = shown_id(workspace, loaded, role, int(unknown.argmax()))
        _log.warning("%s: %d ids name no node or a deleted one, such as %s", loaded.source.name, unknown.sum(), shown)


def dropped_pairs(
    workspace: Workspace,
    lists: Sequence[tuple[str | None, Loaded]],
    relations: Sequence[EdgeList],
    nodes: Mapping[str, Nodes],
) -> dict[RelationKey, Pairs]:
    """The pairs of nodes whose edges go, with any reverses. Each list may come with its relation's name."""
    by_key = {edges.key: edges for edges in relations}
    opposites = {key: reverse_key(key) for key in by_key if reverse_key(key) in by_key}
    opposites |= {reverse: key for key, reverse in opposites.items()}
    opposites |= {key: key for key, edges in by_key.items() if edges.mirrored}
    found: dict[RelationKey, list[_Ends]] = {}
    for name, loaded in lists:
        for key, (src, dst) in _listed_pairs(workspace, name, loaded, list(by_key), nodes):
            found.setdefault(key, []).append((src, dst))
            if key in opposites:
                found.setdefault(opposites[key], []).append((dst, src))
    return {key: Pairs(*map(np.concatenate, zip(*ends))) for key, ends in found.items()}


def _listed_pairs(
    workspace: Workspace, name: str | None, loaded: Loaded, keys: list[RelationKey], nodes: Mapping[str, Nodes]
) -> Iterator[tuple[RelationKey, _Ends]]:
    if not loaded.count:
        return
    keys_by_name: dict[str | None, list[RelationKey]] = {None: forward_keys(keys)}
    for key in keys:
        _, relation, _ = key
        keys_by_name.setdefault(relation, []).append(key)
        keys_by_name.setdefault(":".join(key), []).append(key)
    numbers: dict[tuple[str, str], Array] = {}  # by role and node type
    unknown = {"src": np.zeros(loaded.count, bool), "dst": np.zeros(loaded.count, bool)}
    for own_name, rows in _rows_by_name(workspace, name, loaded):
        own_keys = keys_by_name.get(own_name, [])
        type_pairs = {(src_type, dst_type) for src_type, _, dst_type in own_keys}
        if len(type_pairs) != 1:
            choices = [":".join(key) for key in own_keys or keys][:50]
            raise UsageError(
                f"{loaded.source.name}: {own_name or 'it'} does not name a relation to drop edges from; "
                f"write --drop-edges RELATION=FILE, or add a relation column, with one of {choices}"
            )
        ends = []
        for role, node_type in zip(("src", "dst"), type_pairs.pop()):
            if (role, node_type) not in numbers:
                look_up(workspace, nodes[node_type], [Use(loaded, role)])
                numbers[role, node_type] = _take_numbers(workspace, loaded, role)
            ends.append(numbers[role, node_type][rows])
            unknown[role][rows] = ends[-1] < 0
        src, dst = ends
        known = (src >= 0) & (dst >= 0)
        for key in own_keys:
            yield key, (src[known], dst[known])
    for role, mask in unknown.items():
        _warn_of_unknown(workspace, loaded, role, mask)


def _rows_by_name(workspace: Workspace, name: str | None, loaded: Loaded) -> list[tuple[str | None, Array | slice]]:
    """A list's rows by the relation that they name."""
    if not loaded.ids("relation"):
        return [(name, slice(None))]
    if name is not None:
        raise UsageError(f"{loaded.source.name} has a relation column, so leave out `{name}=`")
    names, loaded.numbers["relation"] = rank_ids(workspace, loaded.id_batches.pop("relation"), "text")
    texts: Strings = workspace.run("check ids", lambda ids, _: ids.read(0, len(ids)), names)
    return [(texts.text(rank), rows) for rank, rows in groups(_take_numbers(workspace, loaded, "relation"))]
