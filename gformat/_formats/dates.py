"""Dates in text, as counts of a unit since 1970.

Any other spelling is first rewritten as ISO 8601, which Arrow checks strictly. Arrow's own `strptime` would take
30 February for a day in March, and knows no fractions of a second.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from gformat._runtime.arrays import Array
from gformat._store.strings import Strings
from gformat.errors import UsageError

NO_DATE = np.iinfo(np.int64).min  # what a missing date is stored as; NumPy reads it as NaT
MISSING = r"(?i:na|n/a|null|none|#n/a|\\n)?"  # the pattern of a cell without a value
DATE = r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d(?::\d\d(?::\d\d(?:\.\d{1,9})?)?)?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"

_ZONED = r".*[T ]\d\d.*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)"
_MONTHS = "jan uary,feb ruary,mar ch,apr il,may ,jun e,jul y,aug ust,sep tember|t,oct ober,nov ember,dec ember"
_MONTH_ENDINGS = dict(month.split(" ") for month in _MONTHS.split(","))
_MONTH_NAME = "|".join(f"{start}(?:{ending})?" for start, ending in _MONTH_ENDINGS.items())
_DIRECTIVES = {
    "%Y": r"(?P<year>\d{4})",
    "%y": r"(?P<short_year>\d\d)",
    "%m": r"(?P<month>\d\d?)",
    "%b": rf"(?P<month_name>{_MONTH_NAME})\.?",
    "%B": rf"(?P<month_name>{_MONTH_NAME})",
    "%d": r"(?P<day>\d\d?)",
    "%H": r"(?P<hour>\d\d?)",
    "%I": r"(?P<hour>\d\d?)",
    "%p": r"(?P<half>[ap]m)",
    "%M": r"(?P<minute>\d\d?)",
    "%S": r"(?P<second>\d\d?)",
    "%f": r"(?P<fraction>\d{1,9})",
    "%z": r"(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)",
    "%a": r"[a-z]{3}",
    "%A": r"[a-z]{6,9}",
    "%%": "%",
}
_ANY_TIME = r"(?:,?[T ]%H:%M(?::%S(?:[.,]%f)?)?(?: ?%p)?(?: ?%z)?)?"
_FIRST_YEAR_OF_1900S = 69  # of two digits, as in POSIX


@dataclass(frozen=True)
class Spelling:
    """A way to write dates."""

    format: str  # as `--time-format` takes it
    pattern: str  # a regular expression, with a named group for each part unless it is ISO

    def fits(self, text: str) -> bool:
        return re.fullmatch(self.pattern, text) is not None

    @property
    def expected(self) -> str:
        """For a message about a text that is no such date."""
        if self == ISO:
            return (
                "an ISO date, such as 2024-01-31 or 2024-01-31T09:30:00Z, unless --time-format names another spelling"
            )
        return f"a date like {self.format}, unless --time-format names another spelling"


ISO = Spelling("iso", DATE)


def spelling_of(time_format: str) -> Spelling:
    """For a format of `strptime`, or `iso`. One without a time of day may be followed by one."""
    if time_format == ISO.format:
        return ISO
    template = re.escape(str(time_format)).replace(r"\ ", " +")
    if not re.search("%[HI]", template):
        template += _ANY_TIME
    known = set(re.findall("%.?", template)) <= set(_DIRECTIVES)
    pattern = re.sub("%.", lambda found: _DIRECTIVES.get(found[0], ""), template)
    parts = re.findall(r"\?P<(\w+)>", pattern)
    has_year = "year" in parts or "short_year" in parts
    if not known or not has_year or len(set(parts)) < len(parts):
        raise UsageError(
            "the time format must be `iso`, or like %d.%m.%Y, with a year, and no part twice; "
            f"it knows {' '.join(_DIRECTIVES)}, but is {time_format!r}"
        )
    return Spelling(time_format, f"(?i:{pattern})")


def parse_dates(texts: Strings, unit: str, spelling: Spelling = ISO, gaps: bool = False) -> tuple[Array, int | None]:
    """The counts, with UTC where a text has no zone, and the first text that is no date. A gap gives NO_DATE."""
    values = np.full(len(texts), NO_DATE)
    valid = texts.matching(spelling.pattern)
    allowed = valid
    if gaps and not valid.all():
        allowed = valid | texts.matching(MISSING)
    if not allowed.all():
        return values, int(allowed.argmin())
    rows = np.flatnonzero(valid)
    if len(rows) < len(texts):
        texts = texts.take(rows)
    if spelling != ISO:
        texts = Strings.from_arrow(_as_iso(texts.to_arrow(), spelling))
    values[rows], bad = _parse_iso(texts, unit)
    if bad is None:
        return values, None
    return values, int(rows[bad])


def _parse_iso(texts: Strings, unit: str) -> tuple[Array, int | None]:
    import pyarrow as pa
    import pyarrow.compute as pc

    values = np.zeros(len(texts), np.int64)
    zoned = texts.matching(_ZONED)
    for zone, rows in (("UTC", np.flatnonzero(zoned)), (None, np.flatnonzero(~zoned))):
        array = pc.replace_substring(texts.to_arrow().take(rows), "/", "-")
        if zone:
            array = pc.replace_substring(array, "UTC", "Z")
            array = pc.replace_substring_regex(array, " ([Z+-])", r"\1")
        kind = pa.timestamp(unit, zone)
        try:
            values[rows] = array.cast(kind).cast(pa.int64()).to_numpy()
        except pa.ArrowInvalid:
            return values, int(rows[first_uncastable(array, kind)])
    return values, None


def first_uncastable(array: Any, kind: Any) -> int:
    """Arrow does not say which item failed a cast, so this halves the range until that one is left."""
    import pyarrow as pa

    start = 0
    stop = len(array)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            array[start:middle].cast(kind)
            start = middle
        except pa.ArrowInvalid:
            stop = middle
    return start


def _as_iso(array: Any, spelling: Spelling) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    found = pc.extract_regex(array.cast(pa.string()), rf"\A{spelling.pattern}\z")
    parts = dict(zip([field.name for field in found.type], found.flatten()))
    absent = pa.repeat("", len(array))

    def number(name: str, default: str = "0") -> Any:
        part = parts.get(name, absent)
        return pc.if_else(pc.equal(part, ""), default, part).cast(pa.int64())

    def padded(numbers: Any, digits: int = 2) -> Any:
        return pc.utf8_lpad(numbers.cast(pa.string()), digits, "0")

    year = number("year")
    if "short_year" in parts:
        year = number("short_year")
        year = pc.add(year, pc.if_else(pc.less(year, _FIRST_YEAR_OF_1900S), 2000, 1900))
    month = number("month", "1")
    if "month_name" in parts:
        starts = pc.utf8_slice_codeunits(pc.utf8_lower(parts["month_name"]), 0, 3)
        month = pc.add(pc.index_in(starts, pa.array(list(_MONTH_ENDINGS))), 1)
    half = pc.utf8_lower(parts.get("half", absent))
    hour = number("hour")
    hour = pc.if_else(pc.and_(pc.not_equal(half, ""), pc.equal(hour, 12)), 0, hour)
    hour = pc.if_else(pc.equal(half, "pm"), pc.add(hour, 12), hour)
    fraction = pc.replace_substring_regex(parts.get("fraction", absent), r"(.+)", r".\1")
    day = pc.binary_join_element_wise(padded(year, 4), padded(month), padded(number("day", "1")), "-")
    clock = pc.binary_join_element_wise(padded(hour), padded(number("minute")), padded(number("second")), ":")
    return pc.binary_join_element_wise(day, "T", clock, fraction, pc.utf8_upper(parts.get("zone", absent)), "")
