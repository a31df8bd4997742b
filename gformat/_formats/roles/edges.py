"""Which column of an edge list is what: by the user's choice, then as the header declares, by name, and by position."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from gformat._formats import notes
from gformat._formats.guess.cells import NUMERIC, are_epochs
from gformat._formats.guess.names import (
    MEASURE,
    NUMBERED,
    ROLE_NAMES,
    ROW_NUMBER,
    UNNAMED_INDEX,
    columns_named,
    ends_in_id,
    is_named,
    names_nodes,
    plain_name,
)
from gformat._formats.model import DEFAULT_NODE_TYPE
from gformat._formats.options import ROLES, ReadOptions
from gformat._formats.read.table import InputTable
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
    by_position: bool = False  # nothing but their position chose the endpoints

    def by_column(self) -> dict[int, str]:
        found = {column: f"data {name}" for name, column in self.data.items()}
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
    is_named_table = _has_real_names(table)
    if is_named_table:
        _by_node_type(choice, endpoint_types)
        _by_name(choice)
    missing = choice.missing_endpoints()
    rest = choice.free()
    if table.names and missing:
        rest = _without_row_numbers(table, rest, len(missing))
        rest = _without_leading_measure(table, rest, len(missing))
    if is_named_table and asked.isdisjoint(_ENDPOINTS) and not table.declared.has_endpoints:
        _refuse_weak_endpoints(choice, rest)
    if len(rest) < len(missing):
        labels = ", ".join(table.label(column) for column in table.columns[:_LISTED_COLUMNS])
        raise InputError(
            f"{table.name} needs a source and a target column, but has {labels}; name them with --src and --dst"
        )
    is_plain_list = not is_named_table and "relation" not in choice.taken
    if is_plain_list and len(missing) == 2:
        _refuse_triples(table, rest)
    choice.taken.update(zip(missing, rest))
    if is_plain_list:
        _by_position(choice, rest[len(missing) :])
    _tell_guesses(choice, asked)
    src, dst = choice.taken["src"], choice.taken["dst"]
    assert src is not None and dst is not None
    data = _edge_data(choice, options)
    return Roles(src, dst, choice.taken.get("weight"), choice.taken.get("relation"), data, len(missing) == 2)


def unclear_endpoints(file: str, names: Sequence[str]) -> InputError:
    return InputError(
        f"{file}: more than one pair of {list(names)} may be the endpoints; name them with --src and --dst"
    )


def _as_asked(table: InputTable, options: ReadOptions) -> dict[str, int | None]:
    taken = {role: table.find(role, getattr(options, role)) for role in ROLES if getattr(options, role) is not None}
    columns = [column for column in taken.values() if column is not None]
    lacks_endpoint = any(endpoint in taken and taken[endpoint] is None for endpoint in _ENDPOINTS)
    if len(set(columns)) < len(columns) or lacks_endpoint:
        raise UsageError("--src, --dst, --weight, --time and --relation must name different columns")
    return taken


def _as_declared(choice: _Choice, endpoint_types: Sequence[str]) -> None:
    for role, column in choice.table.declared.roles.items():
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
    return not all(is_named(name, f"{NUMBERED}|{ROW_NUMBER}") for name in own)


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


def _by_name(choice: _Choice) -> None:
    names = choice.table.names
    endpoints = _named_endpoints(choice)
    for role in ROLES:
        if role in choice.taken:
            continue
        found = endpoints.get(role, []) if role in _ENDPOINTS else columns_named(role, names, choice.free())
        if len(found) > 1:
            listed = [names[column] for column in found]
            raise InputError(f"{choice.table.name}: each of {listed} may be the {role}; choose with --{role}")
        if not found:
            continue
        has_spare_columns = len(choice.free()) > len(choice.missing_endpoints())
        if role in _ENDPOINTS or has_spare_columns or len(names[found[0]]) > 1:  # `w` in `v,w` is a node
            choice.taken[role] = found[0]


def _named_endpoints(choice: _Choice) -> dict[str, list[int]]:
    names = choice.table.names
    missing = choice.missing_endpoints()
    endpoints = {endpoint: found for endpoint in missing if (found := columns_named(endpoint, names, choice.free()))}
    if len(endpoints) < len(missing):  # a lone `t` or `end` is more likely a time than a node
        endpoints = {
            endpoint: found
            for endpoint, found in endpoints.items()
            if is_named(names[found[0]], ROLE_NAMES[endpoint][0])
        }
    # A pair such as `source_id,target_id` beats all others, and then `src` and `dst` beat their synonyms.
    for pattern in (r".*id", r"src|dst"):
        best = {
            endpoint: [column for column in found if is_named(names[column], pattern)]
            for endpoint, found in endpoints.items()
        }
        if all(len(found) == 1 for found in best.values()):
            return best
    return endpoints


def _without_row_numbers(table: InputTable, columns: list[int], needed: int) -> list[int]:
    """Skips the columns that number the rows. An `id` may be a node, if it is not alone in that or `*_id` follows."""
    spare = max(len(columns) - needed, 0)
    for skipped in range(spare):
        first, *others = (table.names[column] for column in columns[skipped : skipped + 3])
        if not is_named(first, ROW_NUMBER):
            return columns[skipped:]
        if needed < 2 or is_named(first, f"{UNNAMED_INDEX}|level0"):
            continue
        is_half_of_pair = plain_name(first) == "id" and list(map(ends_in_id, others)) == [True, False]
        if is_half_of_pair or (skipped > 0 and not all(map(names_nodes, others))):
            raise unclear_endpoints(table.name, [first, *others])
    return columns[spare:]


def _without_leading_measure(table: InputTable, columns: list[int], needed: int) -> list[int]:
    """Skips the first column of `rating,user,item`."""
    names = [table.names[column] for column in columns[:3]]
    if needed == 2 and len(names) == 3 and is_named(names[0], MEASURE) and all(map(names_nodes, names[1:])):
        return columns[1:]
    return columns


def _refuse_weak_endpoints(choice: _Choice, rest: list[int]) -> None:
    """Refuses endpoints that only a weak name chose over two columns before them, as in `user,item,start,end`."""
    names = choice.table.names
    endpoints = [column for endpoint in _ENDPOINTS if (column := choice.taken.get(endpoint)) is not None]
    if not endpoints:
        return
    before = [names[column] for column in rest if column < min(endpoints)][:2]
    if len(before) < 2:
        return
    is_weak = any(is_named(names[column], r"start|end|row|col|.") for column in endpoints)
    if len(endpoints) == 1 or (is_weak and all(map(names_nodes, before))):
        raise unclear_endpoints(choice.table.name, [*before, *(names[column] for column in endpoints)])


def _refuse_triples(table: InputTable, columns: list[int]) -> None:
    if len(columns) < 3:
        return
    first, second, third = (table.kinds[column] for column in columns[:3])
    if second != "text" or not (third == "text" or first == third == "integer"):
        return
    advice = (
        "pass --relation 1 for (head, relation, tail), --relation 2 for (head, tail, relation), "
        "--relation 0 for (relation, head, tail), or --src 0 --dst 1 for plain edges"
    )
    if table.is_text:
        advice += "; if its first line names the columns, add --header"
    raise InputError(f"{table.name} has no header, and its first three columns may be triples; {advice}")


def _by_position(choice: _Choice, rest: list[int]) -> None:
    """After the endpoints comes the weight, and then the time."""
    table = choice.table
    last_endpoint = max(choice.taken["src"] or 0, choice.taken["dst"] or 0)
    if rest and rest[0] > last_endpoint and table.kinds[rest[0]] in (*NUMERIC, "mixed"):
        choice.taken.setdefault("weight", rest.pop(0))
    if not rest:
        return
    kind = table.kinds[rest[0]]
    if kind == "date" or (kind in NUMERIC and table.is_text and are_epochs(table.sample(rest[0]))):
        choice.taken.setdefault("time", rest[0])


def _tell_guesses(choice: _Choice, asked: set[str]) -> None:
    table = choice.table
    guessed = []
    for role in ROLES:
        column = choice.taken.get(role)
        if role not in asked and column is not None:
            guessed.append(f"{role} = {table.label(column)}")
    if guessed and (table.names or len(table.kinds) > 2):
        notes.note(table.name, ", ".join(guessed))


def _edge_data(choice: _Choice, options: ReadOptions) -> dict[str, int]:
    table = choice.table
    time = choice.taken.get("time")
    data = {} if time is None else {"time": time}
    unused = choice.unused()
    listed = set(table.listed(options.columns))
    if listed:
        unused = [column for column in unused if column in listed]
    elif not options.keep_columns:
        _warn_of_left_out(table, unused)
        return data
    for column in unused:
        name = table.data_name(column)
        if data.setdefault(name, column) != column:
            raise InputError(f"{table.name} has two columns for the edge data {name!r}; rename one")
    return data


def _warn_of_left_out(table: InputTable, columns: list[int]) -> None:
    if not columns:
        return
    left = ", ".join(table.label(column) for column in columns[:_LISTED_COLUMNS])
    if len(columns) > _LISTED_COLUMNS:
        left += f" and {len(columns) - _LISTED_COLUMNS:,} more"
    advice = "--keep-columns keeps the rest as edge data and --columns some, or see --weight and --time"
    notes.warn(table.name, f"left out {left}; {advice}")
