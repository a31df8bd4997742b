"""The spelling of a column of dates. It is taken only where no other one fits the first rows."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from gformat._formats import notes
from gformat._formats.dates import ISO, dates_or_nulls
from gformat._formats.guess.cells import DATE, present
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

_LONGEST_DATE = 100
_FORMATS = (
    *("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%m.%d.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d. %b %Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", "%A, %B %d, %Y"),
    *("%m/%d/%y", "%d/%m/%y", "%y/%m/%d", "%d.%m.%y", "%y.%m.%d", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"),
    *("%d-%b-%y", "%y-%b-%d"),
)


def _count_dates(values: Sequence[str], time_format: str) -> int:
    """How many of the values have this spelling."""
    if time_format == ISO:
        return sum(re.fullmatch(DATE, value) is not None for value in values)
    import pyarrow as pa

    try:
        return len(values) - dates_or_nulls(pa.array(values, pa.string()), time_format, time_unit(values)).null_count
    except pa.ArrowInvalid:  # a date is beyond the unit's range, which reading it reports
        return len(values)


def _best_spellings(values: Sequence[str]) -> list[str]:
    """Those that fit the first value, and as many of the others as any does."""
    if not values or len(values[0]) > _LONGEST_DATE:
        return []
    if not re.search(r"\d[-/.]\w+[-/.]\d|[A-Za-z]{3}.* \d{4}", values[0]):
        return []
    if _count_dates(values, ISO) == len(values):
        return [ISO]
    counts = {each: _count_dates(values, each) for each in _FORMATS if _count_dates(values[:1], each)}
    return [each for each, count in counts.items() if count == max(counts.values())]


def asked_spelling(cells: Sequence[str], options: ReadOptions) -> str | None:
    """The spelling of `--time-format`, for a column that is written in it."""
    if options.time_format is None or not _count_dates(present(cells)[:1], options.time_format):
        return None
    return options.time_format


def time_spelling(file: str, cells: Sequence[str], options: ReadOptions) -> str:
    """For the column of times, which has to be read. Where nothing fits, reading it names the first cell that fails."""
    if asked := asked_spelling(cells, options):
        return asked
    values = present(cells)
    best = _best_spellings(values)
    if best == [ISO]:
        return ISO
    if options.time_format or not best:
        return options.time_format or ISO
    if _count_dates(values, best[0]) < len(values):
        return ISO if _count_dates(values[:1], ISO) else best[0]
    if len(best) > 1:
        raise InputError(f"{file}: times such as {values[0]!r} have several readings; pass {_advice(best)}")
    notes.note(file, f"read the times as {best[0]}, the only spelling that fits")
    return best[0]


def data_spelling(file: str, name: str, cells: Sequence[str]) -> str | None:
    """For any other column of text. None unless all its first cells are dates."""
    values = present(cells)
    best = _best_spellings(values)
    if not best or _count_dates(values, best[0]) < len(values):
        return None
    if len(best) > 1:
        problem = f"the dates in {name!r}, such as {values[0]!r}, have several readings"
        as_text = shlex.quote(f"{name}=category")
        raise InputError(f"{file}: {problem}; pass {_advice(best)}, or --column-type {as_text} if they are no dates")
    return best[0]


def time_unit(cells: Sequence[str]) -> str:
    return "ns" if any(re.search(r"\.\d{7}", cell) for cell in cells) else "us"


def _advice(spellings: Sequence[str]) -> str:
    return " or ".join(f"--time-format '{spelling}'" for spelling in spellings)
