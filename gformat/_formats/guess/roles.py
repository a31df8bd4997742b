"""Which column of an edge list is what: by the user's choice, then by name, then by position."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gformat._formats.options import ColumnName, ReadOptions
from gformat.errors import InputError, UsageError

ColumnKind = Literal["integer", "number", "date", "bool", "text", "mixed", "list", "empty", "other"]

_log = logging.getLogger("gformat")
_ID = r"(?:node|vertex)?(?:id|idx|index|name|key|address)?"
# The first pattern of a role that matches a column wins, so `source` beats `u`, and `time` beats `date`.
_NAMES = {
    "src": (
        rf"(?:node|id)?(?:source|src|from){_ID}",
        rf"(?:head|start|origin|sender|subject|parent){_ID}",
        r"u|i|h|s|row",
    ),
    "dst": (
        rf"(?:node|id)?(?:target|dst|dest|destination|tgt|trg|to){_ID}",
        rf"(?:tail|end|receiver|recipient|object|child){_ID}",
        r"v|j|t|o|col",
    ),
    "weight": (r"(?:edge)?(?:weights?|wt|wgt)", r"w"),
    "time": (
        r"(?:edge)?(?:times?|timestamps?|ts|datetime|unixts|unixtime)",
        r"date|(?:creation|created)(?:date|time|at)|t",
    ),
    "relation": (r"relation|predicate|rel",),
}
UNNAMED_INDEX = r"|unnamed0\d?|indexlevel0"
_INDEX = rf"{UNNAMED_INDEX}|level0|index|idx|id|edgeid|eid|rowid|no"
_POSITIONAL = r"(?:column|col|c|f|v|field|unnamed)?\d+"
_NOUNS = (
    "(?:node|vertex|id|name|user|item|person|friend|follower|followee"
    "|author|paper|product|movie|page|protein|gene|entity)"
)
NUMERIC = ("integer", "number")


def plain_name(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold())


def columns_named(role: str, names: Sequence[str], free: Sequence[int]) -> list[int]:
    for pattern in _NAMES[role]:
        if found := [column for column in free if re.fullmatch(pattern, plain_name(names[column]))]:
            return found
    return []


def names_both_ends(names: Sequence[str]) -> bool:
    """Single letters count only in their usual pairs, since they are common as ids too."""
    words = [name for name in names if len(name) > 1]
    if all(columns_named(role, words, range(len(words))) for role in ("src", "dst")):
        return True
    return [name.casefold() for name in names[:2]] in (["u", "v"], ["i", "j"])


def ends_in_id(name: str) -> bool:
    return re.search(r"(?:[_ ]id|Id|ID)$", name) is not None


def names_nodes(name: str) -> bool:
    return re.fullmatch(rf"{_NOUNS}(?:id|name)?", plain_name(name)) is not None or ends_in_id(name)


def sounds_like_a_name(cell: str) -> bool:
    plain = plain_name(cell)
    if re.fullmatch(rf"{_NOUNS}(?:id|name)?|(?:node|vertex|id)_?[12ab]|labels?|class", plain) or ":ID" in cell:
        return True
    return len(cell) > 1 and any(columns_named(role, [cell], [0]) for role in _NAMES)


def find_column(file: str, option: str, wanted: ColumnName, names: Sequence[str] | None, count: int) -> int | None:
    """The column that the user named or numbered."""
    if isinstance(wanted, str):
        for same in (str.__eq__, lambda a, b: a.casefold().strip() == b.casefold().strip()):
            if len(found := [column for column, name in enumerate(names or ()) if same(name, wanted)]) == 1:
                return found[0]
    if wanted is None or wanted == "none":
        return None
    if str(wanted).isascii() and str(wanted).isdigit() and int(wanted) < count:
        return int(wanted)
    known = f"its columns are {list(names)[:30]}" if names else f"it has no header, and columns 0 to {count - 1}"
    raise UsageError(f"--{option} {wanted} does not name one column of {file}: {known}")


@dataclass(frozen=True)
class Roles:
    src: int
    dst: int
    weight: int | None = None
    relation: int | None = None
    data: dict[str, int] = field(default_factory=dict)  # with the times under "time"


def assign_roles(
    file: str,
    names: Sequence[str] | None,
    kinds: Sequence[ColumnKind],
    options: ReadOptions,
    are_epochs: Callable[[int], bool] = lambda column: False,
    aside: Collection[int] = (),
) -> Roles:
    """The columns `aside` get a role only where the options give them one."""
    asked = {role: getattr(options, role) for role in _NAMES}
    roles = {
        role: find_column(file, role, wanted, names, len(kinds)) for role, wanted in asked.items() if wanted is not None
    }
    if len({*roles.values()} - {None}) < sum(column is not None for column in roles.values()) or None in (
        roles.get("src", 0),
        roles.get("dst", 0),
    ):
        raise UsageError("--src, --dst, --weight, --time and --relation must name different columns")
    labels = [repr(name) for name in names] if names else [f"column {column}" for column in range(len(kinds))]

    def unused() -> list[int]:
        blank = [i for i, kind in enumerate(kinds) if kind == "empty" and not (names and names[i]) and len(kinds) > 2]
        return [column for column in range(len(kinds)) if column not in roles.values() and column not in blank]

    def free() -> list[int]:
        return [column for column in unused() if column not in aside]

    own = [name for column, name in enumerate(names or ()) if column not in aside]
    named = not all(re.fullmatch(f"{_POSITIONAL}|{_INDEX}", plain_name(name)) for name in own)
    if names and named:
        _by_type(names, options.end_types, roles, free())
        _by_name(file, names, roles, free)
    missing = [role for role in ("src", "dst") if role not in roles]
    rest = _without_index(file, names, free(), len(missing)) if names and missing else free()
    if names and named and not (asked["src"] is not None or asked["dst"] is not None):
        _check_ends(file, names, roles, rest)
    if len(rest) < len(missing):
        raise InputError(f"{file} needs a source and a target column, but has {labels}; name them with --src and --dst")
    if not named and len(missing) == 2 and "relation" not in roles:
        _refuse_triples(file, [kinds[column] for column in rest])
    roles.update(zip(missing, rest))
    rest = rest[len(missing) :]
    if not named and "relation" not in roles:
        _by_position(kinds, roles, rest, are_epochs)
    guessed = [
        f"{role} = {labels[column]}" for role, column in roles.items() if asked[role] is None and column is not None
    ]
    if guessed and (names or len(kinds) > 2):
        _log.info("%s: %s", file, ", ".join(guessed))
    data = {} if roles.get("time") is None else {"time": roles["time"]}
    if options.keep_columns:
        for column in unused():
            name = names[column] if names and names[column] else f"column_{column}"
            if data.setdefault(name, column) != column:
                raise InputError(f"{file} has two columns for the edge data {name!r}; rename one")
    elif unused():
        left = ", ".join(labels[column] for column in unused()[:20])
        _log.warning(
            "%s: left out %s; --keep-columns keeps the rest as edge data, or see --weight and --time", file, left
        )
    return Roles(roles["src"], roles["dst"], roles.get("weight"), roles.get("relation"), data)  # type: ignore[arg-type]


def unclear_ends(file: str, names: Sequence[str]) -> InputError:
    return InputError(f"{file}: more than one pair of {list(names)} may be the ends; name them with --src and --dst")


def _without_index(file: str, names: Sequence[str], columns: list[int], needed: int) -> list[int]:
    """Skips the columns that number the rows. An `id` may be a node, if it is not alone in that or `*_id` follows."""
    for skipped in range(len(columns) - needed):
        first, *others = (names[column] for column in columns[skipped : skipped + 3])
        if not re.fullmatch(_INDEX, plain_name(first)):
            return columns[skipped:]
        if needed == 2 and not re.fullmatch(f"{UNNAMED_INDEX}|level0", plain_name(first)):
            paired = plain_name(first) == "id" and list(map(ends_in_id, others)) == [True, False]
            if paired or (skipped and not all(map(names_nodes, others))):
                raise unclear_ends(file, [first, *others])
    return columns[max(len(columns) - needed, 0) :]


def _by_type(names: Sequence[str], types: Sequence[str], roles: dict[str, int | None], free: list[int]) -> None:
    """Columns that are named after two different node types are those types' ends, in any order."""
    found = [[i for i in free if plain_name(names[i]) in (plain_name(t), plain_name(t) + "id")] for t in types]
    if [len(each) for each in found] == [1, 1] and found[0] != found[1] and not roles.keys() & {"src", "dst"}:
        roles["src"], roles["dst"] = found[0][0], found[1][0]


def _check_ends(file: str, names: Sequence[str], roles: dict[str, int | None], rest: list[int]) -> None:
    """Refuses ends that only a weak name chose over two columns before them, as in `user,item,start,end`."""
    ends = {role: column for role in ("src", "dst") if (column := roles.get(role)) is not None}
    if not ends or len(before := [names[column] for column in rest if column < min(ends.values())][:2]) < 2:
        return
    weak = any(re.fullmatch(r"start|end|row|col|.", plain_name(names[column])) for column in ends.values())
    if len(ends) == 1 or (weak and all(map(names_nodes, before))):
        raise unclear_ends(file, [*before, *(names[column] for column in ends.values())])


def _likeliest_ends(names: Sequence[str], ends: dict[str, list[int]]) -> dict[str, list[int]]:
    """A pair such as `source_id,target_id` beats all others, and then `src` and `dst` beat their synonyms."""
    for pattern in (r".*id", r"src|dst"):
        chosen = {
            role: [column for column in found if re.fullmatch(pattern, plain_name(names[column]))]
            for role, found in ends.items()
        }
        if all(len(found) == 1 for found in chosen.values()):
            return chosen
    return ends


def _by_name(file: str, names: Sequence[str], roles: dict[str, int | None], free: Callable[[], list[int]]) -> None:
    ends = {role: columns_named(role, names, free()) for role in ("src", "dst") if role not in roles}
    weak = [
        role for role, found in ends.items() if found and not re.fullmatch(_NAMES[role][0], plain_name(names[found[0]]))
    ]
    if weak and not all(ends.values()):  # a lone `t` or `end` is more likely a time than a node
        ends = {role: found for role, found in ends.items() if role not in weak}
    ends = _likeliest_ends(names, {role: found for role, found in ends.items() if found})
    for role in _NAMES:
        if role in roles:
            continue
        found = ends.get(role, []) if role in ("src", "dst") else columns_named(role, names, free())
        if len(found) > 1:
            raise InputError(
                f"{file}: each of {[names[column] for column in found]} may be the {role}; choose with --{role}"
            )
        spare = len(free()) > sum(end not in roles for end in ("src", "dst"))
        if found and (role in ("src", "dst") or spare or len(names[found[0]]) > 1):  # `w` in `v,w` is a node
            roles[role] = found[0]


def _refuse_triples(file: str, kinds: Sequence[ColumnKind]) -> None:
    if len(kinds) >= 3 and kinds[1] == "text" and (kinds[2] == "text" or kinds[0] == kinds[2] == "integer"):
        raise InputError(
            f"{file} has no header, and its first three columns may be triples; pass --relation 1 for "
            "(head, relation, tail), --relation 2 for (head, tail, relation), or --src 0 --dst 1 for plain edges"
        )


def _by_position(
    kinds: Sequence[ColumnKind], roles: dict[str, int | None], rest: list[int], are_epochs: Callable[[int], bool]
) -> None:
    if rest and rest[0] > max(roles["src"] or 0, roles["dst"] or 0) and kinds[rest[0]] in (*NUMERIC, "mixed"):
        roles.setdefault("weight", rest.pop(0))
    if rest and (kinds[rest[0]] == "date" or (kinds[rest[0]] in NUMERIC and are_epochs(rest[0]))):
        roles.setdefault("time", rest[0])
