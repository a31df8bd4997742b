"""What else a file may be that is read as an edge list.

No rule here changes a reading. Each gives the option that would, or nothing, and must stay quiet about a clean file.
"""

from __future__ import annotations

import re
import shlex
import unicodedata
from collections.abc import Sequence

from gformat._formats import notes
from gformat._formats.guess.cells import is_integer, is_number, num_filled, present
from gformat._formats.guess.names import is_named, plain_name
from gformat._formats.guess.outline import Outline
from gformat._formats.guess.roles import Roles
from gformat._formats.guess.sample import Sample
from gformat._formats.options import ReadOptions

_WIDEST_EDGE_LIST = 4
_EPOCH = r"(?:[6-9]\d{8}|[12]\d{9})(?:\d{3})?(?:\.\d+)?"  # seconds or milliseconds, from 1989 to 2065
_ENTITIES = (
    "user|customer|member|author|actor|student|buyer|reviewer|person",
    "item|product|movie|film|book|song|track|artist|paper|article|business|game|video|course|post|recipe",
    "tag|category|genre|keyword",
    "drug|compound|chemical",
    "gene|protein",
    "disease",
)


def layout_advice(sample: Sample, options: ReadOptions) -> tuple[str, bool]:
    """Advice for a file whose rows may be no edges, and whether it is due even if they can be read as edges."""
    rows = [row.cells[: num_filled(row.cells)] for row in sample.rows]
    if options.format is not None or options.src is not None or len(rows) < 2:
        return "", False
    if _is_matrix(sample, rows):
        return "it looks like an adjacency matrix; if it is one, pass --format matrix", True
    if not options.skip_rows and _starts_with_counts(sample, rows):
        number = sample.rows[0].line.number
        return f"line {number} looks like counts, and no edge; if it is, pass --skip-rows {number}", True
    if _is_adjacency_list(rows):
        is_regular = len(set(map(len, rows))) == 1
        return "if each line is a node and its neighbours, pass --format adjlist", is_regular
    return "", False


def _count_rows(sample: Sample) -> int | None:
    """The rows of the whole file, where the head has them all."""
    if not sample.head.whole:
        return None
    last = sample.rows[-1].line
    later = [line.text.strip() for line in sample.head.lines() if line.start >= last.end]
    return len(sample.rows) + sum(1 for text in later if text and text[0] not in sample.comments)


def _is_matrix(sample: Sample, rows: list[list[str]]) -> bool:
    labels = [row[0] for row in rows[1:] if row]
    if len(labels) > 1 and labels in (rows[0][1:][: len(labels)], rows[0][: len(labels)]):
        return all(is_number(cell) for row in rows[1:] for cell in row[1:] if cell) and len(rows[1]) > len(labels)
    width = len(rows[0])
    if width < max(len(rows), 3) or any(len(row) != width or not all(map(is_number, row)) for row in rows):
        return False
    count = _count_rows(sample)
    if count is None:
        return width > len(rows)
    if count != width:
        return False
    if width > _WIDEST_EDGE_LIST:
        return True
    is_binary = all(re.fullmatch(r"[01](?:\.0*(?:e\+00)?)?", cell) for row in rows for cell in row)
    has_no_loops = all(not row[place].strip("0.e+") for place, row in enumerate(rows))
    return is_binary or has_no_loops


def _starts_with_counts(sample: Sample, rows: list[list[str]]) -> bool:
    first, *body = rows
    if len(first) > 3 or not all(cell.isdecimal() and len(cell) < 19 for cell in first):
        return False
    widths = set(map(len, body))
    if len(widths) > 1 or min(widths) < 2:
        return False
    if len(first) < min(widths):
        return True
    ids = [cell for row in body for cell in row[:2]]
    if len(body) < 3 or not all(cell.isdecimal() and len(cell) < 19 for cell in ids):
        return False
    nodes = max(map(int, first[:-1]))
    edges = int(first[-1])
    if max(map(int, ids)) > nodes:
        return False
    count = _count_rows(sample)
    if count is not None:
        return edges == count - 1
    estimate = sample.head.data.count(b"\n") * sample.head.file.stream.size / sample.head.end
    return estimate / 2 <= edges <= estimate * 1.1


def _is_adjacency_list(rows: list[list[str]]) -> bool:
    firsts = [row[0] for row in rows if row]
    if len(set(firsts)) < len(rows):
        return False
    if len(set(map(len, rows))) > 1:
        return True
    counts_up = firsts in ([str(n) for n in range(len(rows))], [str(n + 1) for n in range(len(rows))])
    all_integers = all(cell.isdecimal() for row in rows for cell in row)
    return counts_up and all_integers and len(rows[0]) > _WIDEST_EDGE_LIST


def advise_on_columns(table: Outline, roles: Roles, options: ReadOptions) -> None:
    """Warns where the columns of an edge list may have other roles than they were given."""
    for rule in (_time_comes_first, _relation_comes_first, _ends_come_later, _ends_are_two_types):
        if advice := rule(table, roles, options):
            notes.warn(table.file, advice)
            break
    for rule in (_label_is_relation, _column_says_undirected, _ids_have_two_spellings):
        if advice := rule(table, roles, options):
            notes.warn(table.file, advice)


def _first_three(table: Outline, roles: Roles) -> list[Sequence[str]] | None:
    """The values of the ends and the column after them, if that one could be an end in place of the first."""
    third = roles.dst + 1
    if not roles.by_position or roles.relation is not None or third not in table.columns:
        return None
    if table.kinds[third] != table.kinds[roles.dst] or table.kinds[third] not in ("integer", "text"):
        return None
    values = [table.sample(column) for column in (roles.src, roles.dst, third)]
    return values if len(values[0]) > 1 else None


def _time_comes_first(table: Outline, roles: Roles, options: ReadOptions) -> str:
    values = _first_three(table, roles)
    if values is None or "time" in roles.data:
        return ""
    first, second, _ = values
    are_times = all(re.fullmatch(_EPOCH, cell) for cell in first) or table.kinds[roles.src] == "date"
    if not are_times or any(re.fullmatch(_EPOCH, cell) for cell in second) or table.kinds[roles.dst] == "date":
        return ""
    return f"the sources, in {table.label(roles.src)}, look like times; if they are, pass --time {roles.src}"


def _relation_comes_first(table: Outline, roles: Roles, options: ReadOptions) -> str:
    values = _first_three(table, roles)
    if values is None or table.names or len(values[0]) < 4:
        return ""
    first, second, third = (set(cells) for cells in values)
    if len(first) > max(2, len(values[0]) // 20) or first & (second | third) or not second & third:
        return ""
    if len(third) < len(second) / 2:  # a few values that repeat are weights
        return ""
    return (
        f"the sources, in {table.label(roles.src)}, are few, and are never targets; "
        f"if they are the types of the edges, pass --relation {roles.src}"
    )


def _ends_come_later(table: Outline, roles: Roles, options: ReadOptions) -> str:
    values = _first_three(table, roles)
    if values is None or not table.names:
        return ""
    first, second, third = (set(cells) for cells in values)
    is_no_node = is_named(table.names[roles.src], "year|month|day|week|quarter|period|season|type|kind|relationtype")
    only_they_share_ids = table.kinds[roles.dst] == "text" and second & third and not first & (second | third)
    if not is_no_node and not only_they_share_ids:
        return ""
    src, dst = (shlex.quote(table.names[column]) for column in (roles.dst, roles.dst + 1))
    return f"took {table.label(roles.src)} for the sources; if the next two are the ends, pass --src {src} --dst {dst}"


def _entity(name: str) -> int | None:
    for number, nouns in enumerate(_ENTITIES):
        if re.fullmatch(rf"(?:{nouns})s?(?:id|idx|index|no)?", plain_name(name)):
            return number
    return None


def _ends_are_two_types(table: Outline, roles: Roles, options: ReadOptions) -> str:
    if not table.names or options.bipartite or options.end_types or table.declared.node_types:
        return ""
    entities = {_entity(table.names[roles.src]), _entity(table.names[roles.dst])}
    if None in entities or len(entities) < 2:
        return ""
    sources, targets = table.sample(roles.src), table.sample(roles.dst)
    if not all(map(is_integer, [*sources, *targets])) and set(sources).isdisjoint(targets):
        return ""
    return (
        f"{table.label(roles.src)} and {table.label(roles.dst)} are read as one set of nodes, so an id in both is "
        "one node; if they are two kinds of things, pass --bipartite"
    )


def _label_is_relation(table: Outline, roles: Roles, options: ReadOptions) -> str:
    label = table.declared.roles.get("label")
    if label is None or roles.relation is not None or options.relation is not None or options.end_types:
        return ""
    return f"all edges are one relation; to split them by their labels, pass --relation '{table.names[label]}'"


def _column_says_undirected(table: Outline, roles: Roles, options: ReadOptions) -> str:
    """As in Gephi's tables."""
    if options.undirected:
        return ""
    for column, name in enumerate(table.names):
        if plain_name(name) == "type" and "undirected" in map(str.lower, present(table.sample(column))):
            return f"{name!r} calls edges undirected, but they are read as listed; --undirected adds their reverses"
    return ""


def _ids_have_two_spellings(table: Outline, roles: Roles, options: ReadOptions) -> str:
    """Ids are compared byte by byte, which a spreadsheet or another system may have changed."""
    if table.kinds[roles.src] == table.kinds[roles.dst] == "integer" or options.ids == "text":
        return ""
    ids = dict.fromkeys([*table.sample(roles.src), *table.sample(roles.dst)])
    for cell in ids:
        if re.fullmatch(r"\d(?:[.,]\d{1,14})?E\+\d\d", cell):
            return f"ids such as {cell!r} are read as text; a spreadsheet may have rounded them, so export them again"
        composed = unicodedata.normalize("NFC", cell)
        if composed != cell and composed in ids:
            return f"{composed!r} is written with two encodings of its accents, which are read as two nodes"
    return ""
