"""Which column of an edge list is what: by the user's choice, then as the header declares, by name, and by shape."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from gformat._formats import notes
from gformat._formats.guess.cells import NUMERIC
from gformat._formats.guess.names import (
    NUMBERED,
    ROLE_NAMES,
    ROW_NUMBER,
    columns_named,
    is_named,
    names_nodes,
    plain_name,
)
from gformat._formats.model import DEFAULT_NODE_TYPE
from gformat._formats.options import ROLES, ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.roles import endpoints
from gformat._formats.roles.data import counts_rows, is_unnamed_index, stack_numbered
from gformat.errors import InputError, UsageError

_ENDPOINTS = ("src", "dst")
_LISTED_COLUMNS = 20  # in a message


@dataclass(frozen=True)
class Roles:
    src: int
    dst: int
    weight: int | None = None
    relation: int | None = None
    data: dict[str, int] = field(default_factory=dict)  # with the times under "time"
    matrices: dict[str, list[int]] = field(default_factory=dict)  # more data, of numbered columns

    def by_column(self) -> dict[int, str]:
        found = {column: f"data {name}" for name, column in self.data.items()}
        found |= {column: f"data {name}" for name, columns in self.matrices.items() for column in columns}
        named = {"src": self.src, "dst": self.dst, "weight": self.weight, "relation": self.relation}
        named["time"] = self.data.get("time")
        return found | {column: role for role, column in named.items() if column is not None}

    def settings(self, table: InputTable) -> list[str]:
        """The options that choose these columns."""
        columns = {role: column for column, role in self.by_column().items()}
        return [word for role in ROLES if role in columns for word in (f"--{role}", table.option_value(columns[role]))]

    def declared_types(self, table: InputTable) -> tuple[str, ...]:
        """The node types that the header gives the two endpoints, if it gives one."""
        declared = table.declared
        by_column = {declared.roles[role]: name for role, name in declared.node_types.items()}
        if self.src not in by_column and self.dst not in by_column:
            return ()
        return by_column.get(self.src, DEFAULT_NODE_TYPE), by_column.get(self.dst, DEFAULT_NODE_TYPE)


@dataclass
class _Choice:
    """The roles that are settled so far. None stands for one that the user turned off."""

    table: InputTable
    taken: dict[str, int | None]
    excluded: set[int]

    def unused(self) -> list[int]:
        gone = {*self.taken.values(), *self.excluded}
        return [column for column in self.table.columns if column not in gone and not self._is_blank(column)]

    def free(self) -> list[int]:
        return [column for column in self.unused() if column not in self.table.aside]

    def missing_endpoints(self) -> list[str]:
        return [endpoint for endpoint in _ENDPOINTS if endpoint not in self.taken]

    def is_endpoint(self, column: int) -> bool:
        return column in (self.taken.get("src"), self.taken.get("dst"))

    def _is_blank(self, column: int) -> bool:
        has_name = bool(self.table.names and self.table.names[column])
        return self.table.kinds[column] == "empty" and not has_name and len(self.table.kinds) > 2


def assign_roles(
    table: InputTable, options: ReadOptions, endpoint_types: Sequence[str] = (), earlier_endpoints: Sequence[str] = ()
) -> Roles:
    """A manifest gives `endpoint_types`. `earlier_endpoints` names the endpoints of the input's first shard."""
    choice = _Choice(table, _as_asked(table, options), table.excluded(options))
    asked = set(choice.taken)
    _as_declared(choice, endpoint_types)
    _as_in_earlier_shard(choice, earlier_endpoints)
    has_names = _has_real_names(table)
    if has_names:
        _by_node_type(choice, endpoint_types)
    _by_name(choice, has_names)
    if missing := choice.missing_endpoints():
        choice.taken.update(zip(missing, _unnamed_endpoints(choice, has_names, len(missing))))
    if not has_names and choice.taken.get("relation") in (None, *table.aside):
        _by_position(choice)
    guessed = [(role, column) for role in ROLES if role not in asked and (column := choice.taken.get(role)) is not None]
    if guessed and (table.names or len(table.kinds) > 2):
        notes.note(table.name, ", ".join(f"{role} = {table.label(column)}" for role, column in guessed))
    src, dst = choice.taken["src"], choice.taken["dst"]
    assert src is not None and dst is not None
    groups = _edge_data(choice, options)
    data = {name: columns[0] for name, columns in groups.items() if len(columns) == 1}
    matrices = {name: columns for name, columns in groups.items() if len(columns) > 1}
    return Roles(src, dst, choice.taken.get("weight"), choice.taken.get("relation"), data, matrices)


def _as_asked(table: InputTable, options: ReadOptions) -> dict[str, int | None]:
    taken = {role: table.find(role, getattr(options, role)) for role in ROLES if getattr(options, role) is not None}
    columns = [column for column in taken.values() if column is not None]
    lacks_endpoint = any(endpoint in taken and taken[endpoint] is None for endpoint in _ENDPOINTS)
    if len(set(columns)) < len(columns) or lacks_endpoint:
        raise UsageError("--src, --dst, --weight, --time and --relation must name different columns")
    return taken


def _as_declared(choice: _Choice, endpoint_types: Sequence[str]) -> None:
    for role, column in choice.table.declared.roles.items():
        role = "relation" if role == "label" else role  # Gremlin's word
        if role == "relation" and endpoint_types:  # a manifest has named the relation
            continue
        if role in ROLES and column in choice.free():
            choice.taken.setdefault(role, column)


def _as_in_earlier_shard(choice: _Choice, endpoints: Sequence[str]) -> None:
    names = choice.table.names
    if (
        len(set(endpoints)) < 2
        or len(choice.missing_endpoints()) < 2
        or any(names.count(name) != 1 for name in endpoints)
    ):
        return
    if any(is_named(name, NUMBERED) for name in endpoints):  # such names say no more than the position
        return
    columns = [names.index(name) for name in endpoints]
    if set(columns) <= set(choice.free()):
        choice.taken.update(zip(_ENDPOINTS, columns))


def _has_real_names(table: InputTable) -> bool:
    own = [name for column, name in enumerate(table.names) if column not in table.aside]
    return not all(is_named(name, f"{NUMBERED}|{ROW_NUMBER}|index") for name in own)


def _by_node_type(choice: _Choice, node_types: Sequence[str]) -> None:
    """Columns that are named after two different node types are those types' endpoints, in any order."""
    if len(choice.missing_endpoints()) < 2 or len(node_types) < 2:
        return
    found = []
    for node_type in map(plain_name, node_types):
        spellings = (node_type, node_type + "id")
        found.append([column for column in choice.free() if plain_name(choice.table.names[column]) in spellings])
    sources, targets = found
    if len(sources) == len(targets) == 1 and sources != targets:
        choice.taken.update(src=sources[0], dst=targets[0])


def _by_name(choice: _Choice, has_names: bool) -> None:
    """The keys of Hive folders and the levels of an index come second, and a key is no weight or time."""
    table = choice.table
    names = table.names
    found = _named_endpoints(choice, choice.free()) if has_names else {}
    if table.aside and len(found) < len(choice.missing_endpoints()):
        with_aside = _named_endpoints(choice, choice.unused())
        found = with_aside if len(with_aside) == len(choice.missing_endpoints()) else found
    for role in ROLES:
        if role in choice.taken or not names:
            continue
        if role not in _ENDPOINTS:
            aside = [n for n in choice.unused() if role == "relation" or names[n] not in table.frame.keys]
            found[role] = columns_named(role, names, choice.free()) or columns_named(role, names, aside)
        columns = found.get(role, [])
        if len(columns) > 1:
            listed = [names[column] for column in columns]
            advice = f"choose one, as with --{role} {shlex.quote(table.option_value(columns[0]))}"
            raise InputError(f"{table.name}: each of {listed} may be the {role}; {advice}")
        has_spare_columns = len(choice.free()) > len(choice.missing_endpoints())
        if columns and (role in _ENDPOINTS or has_spare_columns or len(names[columns[0]]) > 1):  # `v,w` are nodes
            choice.taken[role] = columns[0]


def _named_endpoints(choice: _Choice, columns: list[int]) -> dict[str, list[int]]:
    table = choice.table
    names = table.names
    missing = choice.missing_endpoints()
    named = {role: found for role in missing if (found := columns_named(role, names, columns))}
    if len(named) < len(missing):  # a lone `t` or `end` is more likely a time than a node
        return {role: found for role, found in named.items() if is_named(names[found[0]], ROLE_NAMES[role][0])}
    # A pair such as `source_id,target_id` beats all others, and then `src` and `dst` beat their synonyms.
    for pattern in (r".*id", r"src|dst"):
        best = {role: [n for n in found if is_named(names[n], pattern)] for role, found in named.items()}
        if all(len(found) == 1 for found in best.values()):
            named = best
            break
    if len(missing) == 2:
        (src, *_), (dst, *_) = named.values()
        if is_named(names[src], "head.*") and is_named(names[dst], "tail.*") and dst < src:
            raise endpoints.unclear(table, [dst, src], "roads go from tail to head, and facts the other way")
        before = [column for column in columns if column < min(src, dst) and names_nodes(names[column])]
        if len(before) > 1 and is_named(names[src], "start|row|."):  # as in `user,item,start,end`
            raise endpoints.unclear(table, before, "two pairs of columns may be the endpoints")
    return named


def _unnamed_endpoints(choice: _Choice, has_names: bool, needed: int) -> Sequence[int]:
    table = choice.table
    columns = choice.free()
    if table.names:
        numbers_rows = [column for column in columns if is_named(table.names[column], ROW_NUMBER)]
        columns = sorted(set(columns).difference(numbers_rows[: max(len(columns) - needed, 0)]))
        columns = _with_aside(choice, columns)
    if len(columns) < needed:
        labels = ", ".join(table.label(column) for column in table.columns[:_LISTED_COLUMNS])
        raise InputError(
            f"{table.name} needs a source and a target column, but has {labels}; name them with --src and --dst"
        )
    if len(columns) == needed or not any(table.sample(column) for column in columns):
        return columns[:needed]
    if has_names or table.aside.intersection(columns):
        found = endpoints.by_header(table, columns, needed)
    elif needed < 2 or choice.taken.get("relation") is not None or endpoints.has_usual_shape(table, columns):
        found = columns[:needed]
    else:
        found = endpoints.id_columns(table, columns)
    if found is None or len(found) != needed:
        header = "its header does not name the endpoints" if has_names else "it has no header and no usual shape"
        raise endpoints.unclear(table, [n for n in table.columns if n in columns or choice.is_endpoint(n)], header)
    return found


def _with_aside(choice: _Choice, columns: list[int]) -> list[int]:
    """A level of an index may be an endpoint, and so may a key that is named after nodes or was a first column."""
    names, frame = choice.table.names, choice.table.frame
    aside = [column for column in choice.unused() if column in choice.table.aside]
    if len(columns) > 1:
        likely = () if all(names_nodes(names[n]) for n in columns[:2]) else (*frame.levels, *frame.first)
        aside = [column for column in aside if names[column] in likely or names_nodes(names[column])]
    order = {name: position for position, name in enumerate(frame.first if aside and not frame.levels else ())}
    return sorted([*aside, *columns], key=lambda column: order.get(names[column], len(order)))


def _by_position(choice: _Choice) -> None:
    """After the endpoints comes the weight, and then the time."""
    table = choice.table
    last_endpoint = max(choice.taken["src"] or 0, choice.taken["dst"] or 0)
    rest = [column for column in choice.free() if column > last_endpoint]
    times = [column for column in choice.free() if endpoints.is_time(table, column)]
    is_next = rest and min(set(choice.free()).difference(times), default=0) == rest[0]
    if is_next and table.kinds[rest[0]] in (*NUMERIC, "mixed"):
        choice.taken.setdefault("weight", rest[0])
    if times:
        choice.taken.setdefault("time", times[0])


def _edge_data(choice: _Choice, options: ReadOptions) -> dict[str, list[int]]:
    table = choice.table
    time = choice.taken.get("time")
    groups = {} if time is None else {"time": [time]}
    kept = table.listed(options.columns) or (table.columns if options.keep_columns else ())
    for column in sorted(set(choice.unused()).intersection(kept)):
        if is_unnamed_index(table, column) and counts_rows(table, column):
            continue
        name = table.data_name(column)
        if groups.setdefault(name, [column]) != [column]:
            advice = "rename one, or see --exclude-columns and --time"
            raise InputError(f"{table.name} has two columns for the edge data {name!r}; {advice}")
    if table.names and table.export_note is None and not table.has_exact_names:
        stack_numbered(table, groups)
    return groups
