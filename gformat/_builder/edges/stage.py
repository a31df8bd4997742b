"""Makes all relations, ready to be sorted: those of the base in their order, and then the new ones."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping

from gformat._builder.columns.matching import keep_codes
from gformat._builder.edges.dropping import Deletion
from gformat._builder.edges.foreign_keys import key_relations
from gformat._builder.edges.growing import grow_relation
from gformat._builder.edges.joining import collect_edges
from gformat._builder.edges.mirroring import reverse_of
from gformat._builder.edges.repeats import new_digests
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import LoadedInput
from gformat._builder.records.owners import Nodes
from gformat._builder.records.plan import BuildPlan
from gformat._builder.records.relations import Base, EdgeList
from gformat._formats.model import RelationKey, forward_keys, is_bipartite, reverse_key
from gformat._tasks.chain import num_rows
from gformat._tasks.workspace import Workspace
from gformat.errors import InputError

_log = logging.getLogger("gformat")


def build_relations(
    workspace: Workspace, plan: BuildPlan, base: Base, loaded: LoadedInput, nodes: Mapping[str, Nodes]
) -> list[EdgeList]:
    graph = plan.graph
    history = plan.history
    digests = new_digests(plan, loaded)
    given = _by_key(collect_edges(workspace, graph, loaded, nodes, base, plan.options))
    added = {}  # as they are before any merging
    if graph.drop_lists():
        added = {key: {role: edges.records[role] for role in ("src", "dst")} for key, edges in given.items()}
    relations = _grow_all(workspace, base, given, plan.options)
    # The relation of a foreign key replaces the empty one that a base leaves.
    relations |= _by_key(key_relations(workspace, loaded.keys, nodes, plan.options))
    if graph.drop_lists():
        lists = [(name, loaded.of(source)) for name, source in graph.dropped_edges]
        deletion = Deletion(workspace, relations, nodes, lists, plan.options)
        if deletion.apply(relations):
            history.forget_digests()
        if deletion.hits(added):
            digests = set()
    history.add_run({key: edges.num_records for key, edges in relations.items()})
    history.digests |= digests
    if not history.digests:
        history.forget_digests()
    return list(relations.values())


def _by_key(collected: Iterable[EdgeList]) -> dict[RelationKey, EdgeList]:
    relations: dict[RelationKey, EdgeList] = {}
    for edges in collected:
        if relations.setdefault(edges.key, edges) is not edges:
            raise _arises_twice(edges.key)
    return relations


def _arises_twice(key: RelationKey) -> InputError:
    return InputError(f"the relation {key} arises twice; is the graph undirected already?")


def _grow_all(
    workspace: Workspace, base: Base, given: dict[RelationKey, EdgeList], options: BuildOptions
) -> dict[RelationKey, EdgeList]:
    """It empties `given`, so that merging one relation frees its records."""
    for key in list(given):
        reverse = _old_reverse(base, key)
        if reverse is not None and reverse not in given:
            given[reverse] = reverse_of(given[key], reverse)
    undirected = options.undirected or (bool(base.two_way) and base.two_way == base.relations.keys())
    keys = list(base.relations | given)
    gaining = set()  # the relations between two node types that get their reverse now
    for key in forward_keys(keys):
        is_two_way = undirected or (key in given and bool(given[key].to_mirror))
        if not is_two_way or not is_bipartite(key) or key in base.two_way or not (base.grows or key in given):
            continue
        if reverse_key(key) not in given:
            gaining.add(key)
        elif options.undirected:
            raise _arises_twice(reverse_key(key))
    if options.inverse:
        gaining |= _lacking_inverses(base.relations | given if base.grows else given)
    made = set(map(reverse_key, gaining))

    relations = dict(base.relations)
    for key in keys:
        if key in made:
            continue
        old, new = _sides(workspace, base, key, given.pop(key, None))
        grow_relation(workspace, old, new, undirected or key in base.two_way, options)
        relations[key] = new
        if key in gaining:
            relations[reverse_key(key)] = reverse_of(new)
    base.relations.clear()
    return relations


def _lacking_inverses(relations: Mapping[RelationKey, EdgeList]) -> set[RelationKey]:
    lacking = {key for key, edges in relations.items() if edges.reverse is None and not edges.to_mirror}
    for key in lacking:
        if reverse_key(key) in relations:
            raise InputError(f"the input has the relation {reverse_key(key)} already, so leave out --inverse")
    return lacking


def _old_reverse(base: Base, key: RelationKey) -> RelationKey | None:
    """The relation that has to get the reverses of this one's new records."""
    if key in base.relations and base.relations[key].reverse is not None:
        return base.relations[key].reverse
    if key in base.two_way and reverse_key(key) in base.two_way:
        return reverse_key(key)
    return None


def _sides(workspace: Workspace, base: Base, key: RelationKey, new: EdgeList | None) -> tuple[EdgeList, EdgeList]:
    """The old and the new records of a relation. A side that has none takes the other's columns."""
    old = base.relations.get(key)
    if new is None or (base.grows and old is not None and not num_rows(new.records)):
        assert old is not None
        return old, old.emptied()
    if old is not None:
        keep_codes(workspace, new.records, new.meanings, old.meanings)
    elif base.grows:
        _log.info("the relation %s is new", key)
    if old is None or not base.grows:
        old = new.emptied()
    return old, new
