"""Dates in text, as counts of a unit since 1970, by Arrow's `cast` and `strptime`.

Two things are added to `strptime`. It has no %f, and in pyarrow 18 it takes 30 February for 1 March.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from gformat.errors import UsageError

NO_DATE = np.iinfo(np.int64).min  # what a missing date is stored as; NumPy reads it as NaT
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
ISO = "iso"

_DIRECTIVES = ("%Y", "%y", "%m", "%b", "%B", "%d", "%H", "%I", "%p", "%M", "%S", "%f", "%z", "%a", "%A", "%%")
_CLOCKS = (" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
ZONED = r"[T ]\d\d.*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)\z"
_ANY_FRACTION = r"(?P<before>:\d\d?:\d\d?)[.,](?P<digits>\d{1,9})"
_PATTERNS = {
    "%Y": r"\d{4}",
    "%z": r"(?:Z|[+-][\d:]+)",
    "%%": "%",
    **dict.fromkeys(("%b", "%B", "%p", "%a", "%A"), r"\pL+"),
}


def check_time_format(time_format: str) -> None:
    parts = [part for part in re.findall("%.?", str(time_format)) if part != "%%"]
    is_valid = set(parts) <= set(_DIRECTIVES) and {"%Y", "%y"} & set(parts) and len(set(parts)) == len(parts)
    if time_format != ISO and not is_valid:
        raise UsageError(
            "the time format must be `iso`, or like %d.%m.%Y, with a year, and no part twice; "
            f"it knows {' '.join(_DIRECTIVES)}, but is {time_format!r}"
        )


def parse_dates(texts: Any, time_format: str, unit: str) -> Any:
    """Timestamps, in UTC where a text has no zone. Raises ArrowInvalid unless each text is such a date, or null."""
    import pyarrow as pa

    if time_format == ISO:
        return _parse_iso(texts, unit)
    stamps = dates_or_nulls(texts, time_format, unit)
    if stamps.null_count > texts.null_count:
        raise pa.ArrowInvalid(f"a text is no date like {time_format}")
    return stamps


def _parse_iso(texts: Any, unit: str) -> Any:
    """Arrow casts texts with a zone to one type, and those without to another."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = pc.replace_substring(texts, "/", "-")
    has_zone = pc.match_substring_regex(texts, ZONED)
    nulls = pa.nulls(len(texts), texts.type)
    zoned = pc.replace_substring(pc.if_else(has_zone, texts, nulls), "UTC", "Z")
    zoned = pc.replace_substring_regex(zoned, " ([Z+-])", r"\1").cast(pa.timestamp(unit, "UTC"))
    return pc.coalesce(pc.if_else(has_zone, nulls, texts).cast(pa.timestamp(unit)), zoned.cast(pa.timestamp(unit)))


def dates_or_nulls(texts: Any, time_format: str, unit: str) -> Any:
    """For a format of `strptime`. One without a time of day may be followed by one."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = pc.replace_substring_regex(texts.cast(pa.string()), r"UTC\b", "Z")
    texts = pc.replace_substring_regex(texts, r"(?i)\b(sep)t\b", r"\1")
    if "%b" in time_format and "%b." not in time_format:
        texts = pc.replace_substring_regex(texts, r"([A-Za-z]{3})\.", r"\1")
    formats = [time_format.replace("%f", "")]
    if not re.search("%[HI]", time_format):
        texts = pc.replace_substring_regex(texts, r",?[T ](\d\d?:)", r" \1")
        formats += [time_format + clock + zone for zone in ("", "%z") for clock in _CLOCKS]
    nanoseconds = None
    if "%f" in time_format or len(formats) > 1:
        fraction = _fraction_pattern(time_format)
        digits = pc.struct_field(pc.extract_regex(texts, fraction), "digits").fill_null("")
        nanoseconds = pc.utf8_rpad(digits, 9, "0").cast(pa.int64())
        texts = pc.replace_substring_regex(texts, fraction, r"\1")
    stamps = pa.nulls(len(texts), pa.timestamp("s"))
    for each in formats:
        if stamps.null_count > texts.null_count:
            stamps = pc.coalesce(stamps, _existing_dates(texts, each))
    stamps = stamps.cast(pa.timestamp(unit))
    if nanoseconds is None:
        return stamps
    return pc.add(stamps, nanoseconds.cast(pa.duration("ns")).cast(pa.duration(unit)))


def _fraction_pattern(time_format: str) -> str:
    """Its groups are what comes before the fraction of a second, and the fraction's digits."""
    before, has_fraction, _ = time_format.partition("%f")
    if not has_fraction:
        return _ANY_FRACTION
    parts = [_PATTERNS.get(part, r"\d\d?") if part[0] == "%" else "." for part in re.findall("%?.", before)]
    return rf"\A(?P<before>{''.join(parts)})(?P<digits>\d{{1,9}})"


def _existing_dates(texts: Any, time_format: str) -> Any:
    """A day exists if it stays the same when the month is replaced by January, which has all 31."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def parsed(more_text: str, more_format: str) -> Any:
        longer = pc.binary_join_element_wise(texts, more_text, "")
        return pc.strptime(longer, time_format + more_format, "s", error_is_null=True).cast(pa.timestamp("s"))

    stamps = parsed("", "")
    if stamps.null_count == len(stamps):
        return stamps
    utc, zone = (" Z", " %z") if "%z" in time_format else ("", "")  # a later directive overrides an earlier one
    as_written = parsed(utc, zone) if zone else stamps
    exists = pc.equal(pc.day(as_written), pc.day(parsed(f"{utc} 1", f"{zone} %m")))
    has_whole_year = pc.greater_equal(pc.year(as_written), 1000)  # %Y would take `24` for a year of the first century
    return pc.if_else(pc.and_(exists, has_whole_year), stamps, None)
