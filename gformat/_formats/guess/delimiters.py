"""What separates the fields of a table."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from gformat._formats.guess.cells import is_number, usual_width
from gformat._formats.options import DOUBLE_COLON
from gformat._formats.text import records

DELIMITERS = "\t|;, "  # in order of preference; the blank stands for any run of blanks


def split(text: str, delimiter: str, quoting: bool = True) -> list[str]:
    """The cells of a line whose width is not known yet, without any remark after them."""
    if delimiter == " " and "#" in text:
        text = re.sub(r'(?<=\S)[ \t]+#(?: [^"]*)?$', "", text)
    *cells, last = records.split(text, delimiter, quoting) or [""]
    return [*cells, last if text.endswith('"') else records.without_remark(last)]


def choose_delimiter(texts: Sequence[str], quoting: bool = True) -> str:
    """The one that gives the most lines the same number of fields."""
    rows = {delimiter: [split(text, delimiter, quoting) for text in texts] for delimiter in DELIMITERS}
    shares = {delimiter: _even_rows(rows[delimiter]) for delimiter in DELIMITERS}
    best = max(shares.values())
    if _has_double_colons(texts, others_fit=best == len(texts)):
        return DOUBLE_COLON
    if not best:
        return ","
    close = [delimiter for delimiter in DELIMITERS if shares[delimiter] == best]
    if " " in close:  # a title row can have as many words as the table has fields, so blanks must win clearly
        close = [delimiter for delimiter in DELIMITERS if 2 * shares[delimiter] >= best]
    chosen = max([delimiter for delimiter in close if delimiter != " "], key=shares.__getitem__, default=" ")

    def mostly(delimiter: str, test: Callable[[list[str]], bool]) -> bool:
        return delimiter in close and sum(map(test, rows[delimiter])) >= max(best - 1, best * 0.9, 1)

    if chosen in "|;" and mostly(",", _starts_with_two_numbers):
        return ","
    if chosen == "\t" and mostly(" ", _is_all_numbers):
        has_blanks = any(" " in text.strip() for text in texts[len(texts) // 2 :])
        return " " if has_blanks or shares["\t"] < best else "\t"
    if chosen == "," and mostly(" ", _has_commas_only_in_weights):
        return " "
    return chosen


def _even_rows(rows: list[list[str]]) -> int:
    several = [cells for cells in rows if len(cells) > 1]
    return usual_width(several)[1] if several else 0


def _has_double_colons(texts: Sequence[str], others_fit: bool) -> bool:
    """As MovieLens writes. Ids such as `std::map` and `fe80::1` have them too, but beside another delimiter."""
    rows = [text.split(DOUBLE_COLON) for text in texts]
    if 2 * _even_rows(rows) <= len(rows):
        return False
    return not others_fit or all(map(is_number, rows[-1][:2]))


def _starts_with_two_numbers(cells: list[str]) -> bool:
    return len(cells) > 2 and is_number(cells[0]) and is_number(cells[1])


def _is_all_numbers(cells: list[str]) -> bool:
    return all(map(is_number, cells))


def _has_commas_only_in_weights(cells: list[str]) -> bool:
    if len(cells) <= 2 or "," in cells[0] or "," in cells[1]:
        return False
    return all(is_number(cell) for cell in cells if "," in cell)
