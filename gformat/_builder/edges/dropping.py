"""Leaves out the edges of retired nodes, and those that the lists of `--drop-edges` name."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from gformat._builder.columns.uses import Use, look_up, refuse_unmatched, take_numbers
from gformat._builder.ids.ranking import rank_ids
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import Loaded
from gformat._builder.records.owners import Nodes
from gformat._builder.records.relations import EdgeList
from gformat._formats.model import RelationKey, forward_keys, reverse_key
from gformat._runtime.arrays import Array, groups
from gformat._store.strings import Strings
from gformat._tasks.chain import Records, num_rows
from gformat._tasks.filtering import keep_rows
from gformat._tasks.members import Members, Pairs
from gformat._tasks.workspace import Workspace
from gformat.errors import UsageError

_log = logging.getLogger("gformat")

_Endpoints = tuple[Array, Array]  # sources and destinations


def _dropped_pairs(
    workspace: Workspace,
    lists: Sequence[tuple[str | None, Loaded]],
    by_key: Mapping[RelationKey, EdgeList],
    nodes: Mapping[str, Nodes],
    options: BuildOptions,
) -> dict[RelationKey, Pairs]:
    """The pairs of nodes whose edges go, with any reverses. Each list may come with its relation's name."""
    opposites = {key: reverse_key(key) for key in by_key if reverse_key(key) in by_key}
    opposites |= {reverse: key for key, reverse in opposites.items()}
    opposites |= {key: key for key, edges in by_key.items() if edges.mirrored}
    opposites |= {key: edges.reverse for key, edges in by_key.items() if edges.reverse and edges.reverse in by_key}
    endpoints: list[_Endpoints] = []
    chosen: dict[RelationKey, list[int]] = {}  # among `endpoints`
    for name, loaded in lists:
        for keys, (src, dst) in _listed_pairs(workspace, name, loaded, list(by_key), nodes, options):
            for key in keys:
                chosen.setdefault(key, []).append(len(endpoints))
                if key in opposites:
                    chosen.setdefault(opposites[key], []).append(len(endpoints) + 1)
            endpoints += [(src, dst), (dst, src)]

    @cache  # one list may serve thousands of relations
    def pairs_of(*numbers: int) -> Pairs:
        return Pairs(*map(np.concatenate, zip(*(endpoints[number] for number in numbers))))

    return {key: pairs_of(*numbers) for key, numbers in chosen.items()}


def _listed_pairs(
    workspace: Workspace,
    name: str | None,
    loaded: Loaded,
    keys: list[RelationKey],
    nodes: Mapping[str, Nodes],
    options: BuildOptions,
) -> Iterator[tuple[list[RelationKey], _Endpoints]]:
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
        endpoints = []
        for role, node_type in zip(("src", "dst"), type_pairs.pop()):
            if (role, node_type) not in numbers:
                retired_before = np.setdiff1d(nodes[node_type].retired, nodes[node_type].just_retired)
                look_up(workspace, replace(nodes[node_type], retired=retired_before), [Use(loaded, role)])
                numbers[role, node_type] = take_numbers(workspace, loaded, role)
            endpoints.append(numbers[role, node_type][rows])
            unknown[role][rows] = endpoints[-1] < 0
        src, dst = endpoints
        known = (src >= 0) & (dst >= 0)
        yield own_keys, (src[known], dst[known])
    for role, mask in unknown.items():
        refuse_unmatched(workspace, loaded, role, mask, options)


def _rows_by_name(workspace: Workspace, name: str | None, loaded: Loaded) -> list[tuple[str | None, Array | slice]]:
    """A list's rows by the relation that they name."""
    if not loaded.ids("relation"):
        return [(name, slice(None))]
    if name is not None:
        raise UsageError(f"{loaded.source.name} has a relation column, so leave out `{name}=`")
    names, loaded.numbers["relation"] = rank_ids(workspace, loaded.id_batches.pop("relation"), "text")
    texts: Strings = workspace.run("check ids", lambda ids, _: ids.read(0, len(ids)), names)
    return [(texts.text(rank), rows) for rank, rows in groups(take_numbers(workspace, loaded, "relation"))]


class Deletion:
    """The edges of retired nodes, and those between the listed pairs."""

    def __init__(
        self,
        workspace: Workspace,
        relations: Mapping[RelationKey, EdgeList],
        nodes: Mapping[str, Nodes],
        lists: Sequence[tuple[str | None, Loaded]],
        options: BuildOptions,
    ) -> None:
        self._workspace = workspace
        self._tests = {}  # for each relation that may lose edges, what tells those that stay
        pairs = _dropped_pairs(workspace, lists, relations, nodes, options)
        retired = {name: Members(each.retired) for name, each in nodes.items()}
        for key in relations:
            src_type, _, dst_type = key
            if key in pairs or len(nodes[src_type].retired) or len(nodes[dst_type].retired):
                self._tests[key] = partial(_stays, retired[src_type], retired[dst_type], pairs.get(key))

    def apply(self, relations: Mapping[RelationKey, EdgeList]) -> int:
        """Returns the number of edges that went."""
        deleted = 0
        for key, stays in self._tests.items():
            edges = relations[key]
            deleted += edges.num_edges
            edges.records = keep_rows(self._workspace, edges.records, stays)
            edges.presorted = {name: keep_rows(self._workspace, each, stays) for name, each in edges.presorted.items()}
            deleted -= edges.num_edges
        _log.info("deleted %s edges", f"{deleted:,}")
        return deleted

    def hits(self, endpoints: Mapping[RelationKey, Records]) -> bool:
        return any(
            num_rows(keep_rows(self._workspace, records, self._tests[key])) < num_rows(records)
            for key, records in endpoints.items()
            if key in self._tests
        )


def _stays(retired_src: Members, retired_dst: Members, pairs: Pairs | None, records: Records) -> Array:
    src = records["src"].read()
    dst = records["dst"].read()
    goes = retired_src(src) | retired_dst(dst)
    if pairs is not None:
        goes |= pairs(src, dst)
    return ~goes
