"""The spelling of a column of dates. It is taken only where no other one fits the first rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from gformat._formats import notes
from gformat._formats.dates import ISO, Spelling, spelling_of
from gformat._formats.guess.cells import present
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

_FORMATS = (
    *("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%m.%d.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d. %b %Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%A, %B %d, %Y"),
    *("%m/%d/%y", "%d/%m/%y", "%y/%m/%d", "%d.%m.%y", "%y.%m.%d", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"),
    *("%d-%b-%y", "%y-%b-%d"),
)


@cache
def _spellings() -> list[Spelling]:
    return [spelling_of(each) for each in _FORMATS]


def _fits(spelling: Spelling, cell: str) -> bool:
    found = re.fullmatch(spelling.pattern, cell)
    if found is None:
        return False
    parts = found.groupdict()
    return 1 <= int(parts.get("month", 1)) <= 12 and 1 <= int(parts.get("day", 1)) <= 31


def fitting_spellings(cells: Sequence[str]) -> list[Spelling]:
    values = present(cells)
    if not values or not re.search(r"\d[-/.]\w+[-/.]\d|[A-Za-z]{3}.* \d{4}", values[0]):
        return []
    if all(map(ISO.fits, values)):
        return [ISO]
    return [spelling for spelling in _spellings() if all(_fits(spelling, cell) for cell in values)]


def asked_spelling(cells: Sequence[str], options: ReadOptions) -> Spelling | None:
    """The spelling of `--time-format`, for a column that is written in it."""
    values = present(cells)
    if options.time_format is None or not values:
        return None
    spelling = spelling_of(options.time_format)
    return spelling if spelling.fits(values[0]) else None


def time_spelling(file: str, cells: Sequence[str], options: ReadOptions) -> Spelling:
    """For the column of times, which has to be read. Where nothing fits, reading it names the first cell that fails."""
    if asked := asked_spelling(cells, options):
        return asked
    fitting = fitting_spellings(cells)
    if fitting == [ISO]:
        return ISO
    if options.time_format:
        return spelling_of(options.time_format)
    if len(fitting) > 1:
        raise InputError(f"{file}: times such as {present(cells)[0]!r} have several readings; pass {_advice(fitting)}")
    if not fitting:
        return ISO
    notes.note(file, f"read the times as {fitting[0].format}, the only spelling that fits")
    return fitting[0]


def warn_of_dates(file: str, name: str, cells: Sequence[str]) -> bool:
    """For a column that is about to be stored as labels. Returns whether it looks like dates."""
    fitting = fitting_spellings(cells)
    if fitting:
        message = f"the column {name!r} looks like dates, but is stored as labels, whose codes are not in time order"
        notes.warn(file, f"{message}; to store times, pass {_advice(fitting)}")
    return bool(fitting)


def time_unit(cells: Sequence[str]) -> str:
    return "ns" if any(re.search(r"\.\d{7}", cell) for cell in cells) else "us"


def _advice(spellings: Sequence[Spelling]) -> str:
    return " or ".join(f"--time-format '{spelling.format}'" for spelling in spellings)
