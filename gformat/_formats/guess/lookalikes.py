"""What else a file may be that is read as an edge list.

No rule here changes a reading. Each gives the option that would, or nothing, and must stay quiet about a clean file.
"""

from __future__ import annotations

import re

from gformat._formats.guess.cells import is_number, num_filled
from gformat._formats.guess.sample import Sample
from gformat._formats.options import ReadOptions

_WIDEST_EDGE_LIST = 4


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
    names = [row[0] for row in rows[1:] if row]
    if len(names) > 1 and names in (rows[0][1:][: len(names)], rows[0][: len(names)]):
        return all(is_number(cell) for row in rows[1:] for cell in row[1:] if cell) and len(rows[1]) > len(names)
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
    has_no_loops = all(not row[index].strip("0.e+") for index, row in enumerate(rows))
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
