"""The endpoints of an edge list whose header does not name them. What the rules do not accept is refused."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import Sequence
from itertools import combinations

from gformat._formats.batches import Wanted
from gformat._formats.guess.cells import NUMERIC, are_epochs, are_whole_floats, is_integer, present
from gformat._formats.guess.names import MEASURE, ROW_NUMBER, are_one_kind, is_named, names_nodes, node_kind
from gformat._formats.model import NotSplittableError
from gformat._formats.read.table import InputTable
from gformat.errors import InputError

_SHOWN_ROWS = 3
_SHOWN_COLUMNS = 12
_ADVICE_BYTES = 1 << 23
_FEW_ROWS = 100  # a sample with fewer has all rows of its table


def id_columns(table: InputTable, columns: Sequence[int]) -> list[int]:
    """Those that can hold ids, by what they hold and by their names."""
    found = []
    for position, column in enumerate(columns):
        kind = table.kinds[column]
        holds_ids = kind in ("integer", "text", "mixed")
        if kind == "number" and position < 2:
            holds_ids = are_whole_floats(table.sample(column))
        if holds_ids and not (table.names and is_named(table.names[column], f"{MEASURE}|{ROW_NUMBER}")):
            found.append(column)
    return found


def by_header(table: InputTable, columns: Sequence[int], needed: int) -> Sequence[int] | None:
    """Where just so many columns can hold ids, or just two are named after nodes: the first two, or known kinds."""
    found = id_columns(table, columns)
    names = [table.names[column] for column in found]
    if len(found) > 2 and is_named(names[0], "id|index|idx|no") and all(map(names_nodes, names[1:3])):
        del found[0], names[0]  # it numbers the rows
    are_nodes = [names_nodes(name) and not is_named(name, "id") for name in names]  # a bare `id` may be the row's
    if len(found) == needed or (needed == 2 and are_nodes[:2] == [True, True] and sum(are_nodes) == 2):
        return found[:needed]
    known = [column for column, name in zip(found, names) if node_kind(name) is not None]
    return known if len(known) == sum(are_nodes) == needed == 2 else None


def has_usual_shape(table: InputTable, columns: Sequence[int]) -> bool:
    """Two ids, then maybe a weight, then maybe a time, and then nothing that could be more such ids."""
    first, second, *rest = columns
    if id_columns(table, [first, second]) != [first, second] or _relation_column(table, columns) is not None:
        return False
    if rest and is_time(table, first) and not is_time(table, second):
        return False
    if rest and table.kinds[rest[0]] in (*NUMERIC, "mixed"):
        del rest[0]
    kinds = [table.kinds[column] for column in rest if not is_time(table, column)]
    most_texts = int(table.kinds[first] == table.kinds[second] != "text")
    return "integer" not in kinds and kinds.count("text") <= most_texts


def is_time(table: InputTable, column: int) -> bool:
    return table.kinds[column] == "date" or (table.kinds[column] in NUMERIC and are_epochs(table.sample(column)))


def _relation_column(table: InputTable, columns: Sequence[int]) -> int | None:
    """The first or the second column, if it has few values while the third looks like more ids of the other."""
    if len(columns) < 3 or table.kinds[columns[2]] != "integer" or is_time(table, columns[2]):
        return None
    first, second, third = (set(table.sample(column)) for column in columns[:3])
    rows = list(zip(*map(table.sample, columns[:2])))
    if len(rows) < 3:
        return None
    # The largest number of each
    a, b, c = (max(map(int, filter(is_integer, cells)), default=0) for cells in (first, second, third))
    has_few_values = len(second) < len(third) and (2 * b < c or 4 * len(second) <= len(third))
    is_like_first = a < 4 * c < 16 * a and (2 * b < a or 4 * len(second) <= len(first))
    # In a list that is sorted by its first column, the first rows hide that one's range, but repeat their pairs.
    repeats_pairs = len(rows) >= _FEW_ROWS and 4 * len(set(rows)) < 3 * len(rows)
    if has_few_values and (is_like_first or repeats_pairs):
        return columns[1]
    has_few_values = len(rows) > 3 and len(first) <= max(2, len(rows) // 20) and not first & (second | third)
    if has_few_values and second & third and b < 2 * c < 4 * b and 2 * len(third) >= len(second):
        return columns[0]
    return None


def unclear(table: InputTable, columns: Sequence[int], cause: str) -> InputError:
    """Shows the first rows, and the likeliest command."""
    shown = table.columns[:_SHOWN_COLUMNS]
    rows = [table.names[:_SHOWN_COLUMNS], *zip(*(table.sample(n)[:_SHOWN_ROWS] or ["."] * _SHOWN_ROWS for n in shown))]
    start = " / ".join(" ".join(cell[:20] or "''" for cell in row) for row in rows if row)
    command = shlex.join(["gformat", "convert", table.name, "OUT.gf", *_likeliest(table, columns)])
    return InputError(
        f"{table.name}: {cause}. It starts `{start}`. Name the endpoints with --src and --dst, and see --relation, "
        f"--weight, --time and --bipartite. The likeliest is `{command}`"
    )


def _likeliest(table: InputTable, columns: Sequence[int]) -> list[str]:
    values = {column: set(present(table.sample(column))) for column in columns[:_SHOWN_COLUMNS]}
    times = [column for column in values if is_time(table, column)]
    days = [n for n in values if values[n] and all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", day) for day in values[n])]
    candidates = [column for column in id_columns(table, list(values)) if column not in times + days]
    if len(candidates) < 2:
        candidates, times, days = list(table.columns[:2]), [], []

    def likeness(pair: tuple[int, ...]) -> tuple[bool, int]:
        first, second = pair
        return table.kinds[first] == table.kinds[second], len(values.get(first, set()) & values.get(second, set()))

    relation = None if table.names else _relation_column(table, candidates)
    if relation is not None:
        candidates = [column for column in candidates[:3] if column != relation]
    src, dst = max(combinations(candidates, 2), key=likeness)
    if relation is None and len(candidates) == 3 and not table.names:
        (relation,) = set(candidates) - {src, dst}
    roles = {"src": src, "dst": dst, "relation": relation, "time": next(iter(times + days), None)}
    words = [word for role, n in roles.items() if n is not None for word in (f"--{role}", table.option_value(n))]
    if days and not times:
        words += ["--time-format", "%Y%m%d"]
    return [*words, "--bipartite"] if _share_no_id(table, src, dst) else words


def _share_no_id(table: InputTable, src: int, dst: int) -> bool:
    """In a sorted list the first rows have few sources, so this reads more than the sample."""
    batch = None
    with contextlib.suppress(InputError, NotSplittableError):  # the advice can do without
        batch = next((each for part in table.parts for each in part(Wanted([src, dst]), _ADVICE_BYTES)), None)
    if batch is None or not {table.kinds[src], table.kinds[dst]} <= {"integer", "text"}:
        return False
    sources, targets = (set(map(str, batch.columns[column].tolist())) for column in (src, dst))
    return min(len(sources), len(targets)) >= _FEW_ROWS and sources.isdisjoint(targets)


def are_two_types(table: InputTable, src: int, dst: int) -> bool:
    """By their names. Where those do not tell, one type is taken only if no id can stand for two things."""
    if not table.names or table.declared.has_endpoints:
        return False
    names = table.names[src], table.names[dst]
    if are_one_kind(*names):
        return False
    if None not in map(node_kind, names):
        return True
    if not table.kinds[src] == table.kinds[dst] == "integer":
        return False
    sources, targets = ([int(cell) for cell in present(table.sample(column))] for column in (src, dst))
    if not sources or not targets:
        return False
    if len(sources) < _FEW_ROWS and (max(sources) < min(targets) or max(targets) < min(sources)):
        return False
    raise InputError(
        f"{table.name}: a number may mean one node in both {names[0]!r} and {names[1]!r}, or two; "
        "pass --bipartite if they are two kinds of nodes, and else --no-bipartite"
    )
