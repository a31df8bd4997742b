"""How arrays are stored: the alignment and compression that a caller asks for, by key pattern."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from gformat._arguments import whole_number
from gformat._container.header import BLOB_PREFIX, MAX_ALIGNMENT, NONE, Header
from gformat.errors import UsageError

DEFAULT_ALIGNMENT = 128
DEFAULT_LEVEL = 3
_SECTOR = 4096  # what direct reads are aligned to
_LARGE_DATA = 4 << 20
_MOST_UNASKED_ALIGNMENT = 1 << 16

Alignment = int | Iterable[int]
AlignOption = Alignment | Mapping[str, Alignment]  # for all arrays, or by key pattern
CompressOption = bool | int | str | Sequence[str] | Mapping[str, bool | int]  # a level, patterns, or levels by pattern


def alignment_requests(requests: Alignment) -> tuple[int, ...]:
    """Checks one request or several."""
    listed: Iterable[object] = [requests]
    if isinstance(requests, Iterable) and not isinstance(requests, str):
        listed = requests
    return tuple(whole_number("an alignment", request, 1, MAX_ALIGNMENT) for request in listed)


def matches(key: str, pattern: str) -> bool:
    """Whether a pattern matches a whole key, or its end from some slash on: `indices` is short for `*/indices`."""
    return fnmatchcase(key, pattern) or fnmatchcase(key, "*/" + pattern)


@dataclass(frozen=True)
class Storage:
    segment_alignment: int = DEFAULT_ALIGNMENT
    align: tuple[tuple[str, int], ...] = ()  # patterns and their requests
    compress: tuple[tuple[str, int], ...] = ()  # patterns and their levels
    # What the file that is being updated gave the array of a key. It holds unless something else is asked for.
    earlier_alignment: Callable[[str], int] | None = None

    @staticmethod
    def parse(segment_alignment: int | None, align: AlignOption | None, compress: CompressOption | None) -> Storage:
        if segment_alignment is None:
            segment_alignment = DEFAULT_ALIGNMENT
        unit = whole_number("segment_alignment", segment_alignment, 1, MAX_ALIGNMENT)
        storage = Storage(unit, _requests_by_pattern(align), _levels_by_pattern(compress))
        storage.alignment("*", 1)  # refuses requests that cannot all be met, before any work is done
        return storage

    def alignment(self, key: str, item_size: int, requests: Iterable[int] = ()) -> int:
        asked = [*requests, *(request for pattern, request in self.align if matches(key, pattern))]
        if not asked and self.earlier_alignment:
            asked = [self.earlier_alignment(key)]
        return common_alignment(key, [self.segment_alignment, item_size, *asked])

    def level(self, key: str) -> int:
        """The zstd level of the last pattern that matches; 0 stands for raw."""
        for pattern, level in reversed(self.compress):
            if matches(key, pattern):
                return level
        return 0

    def unmatched(self, keys: Sequence[str]) -> list[str]:
        patterns = {pattern for pattern, _ in self.align + self.compress} - {"*"}
        return sorted(pattern for pattern in patterns if not any(matches(key, pattern) for key in keys))


def placement(key: str, alignment: int, size: int) -> int:
    """What the offset of a raw segment is made a multiple of.

    Large node or edge data starts on a sector, so that a direct read of a row spans the fewest. The header does not
    record that as the segment's alignment, since a rewrite would take it for a request.
    """
    on_sector = math.lcm(alignment, _SECTOR)
    is_data = "/data/" in key and not key.startswith(BLOB_PREFIX)
    if is_data and size >= _LARGE_DATA and on_sector <= _MOST_UNASKED_ALIGNMENT:
        return on_sector
    return alignment


def stored_alignments(header: Header) -> Callable[[str], int]:
    """What was asked for the array of a key, as far as a file shows. A new key gets what was asked for all arrays."""
    segments = header.segments
    alignments = segments["alignment"].astype(np.int64)
    unasked = np.lcm(header.segment_alignment, np.maximum(segments["width"], 1).astype(np.int64))
    requests = np.where(alignments == unasked, 1, alignments)
    common = max(int(np.gcd.reduce(requests)), 1)  # the gcd of no segments is 0

    def alignment(key: str) -> int:
        name = bisect.bisect_left(range(len(header.names)), key, key=header.key)
        if name == len(header.names) or header.key(name) != key or header.names["segment"][name] == NONE:
            return common
        return int(requests[header.names["segment"][name]])

    return alignment


def common_alignment(key: str, alignments: Sequence[int]) -> int:
    alignment = math.lcm(*alignments)
    if alignment > MAX_ALIGNMENT:
        raise UsageError(
            f"the alignments {sorted(set(alignments))} for {key!r} have the least common multiple {alignment}, "
            f"above the limit of {MAX_ALIGNMENT}"
        )
    return alignment


def _requests_by_pattern(align: AlignOption | None) -> tuple[tuple[str, int], ...]:
    if align is None:
        return ()
    if not isinstance(align, Mapping):
        align = {"*": align}
    pairs = []
    for pattern, requests in align.items():
        pairs += [(str(pattern), request) for request in alignment_requests(requests)]
    return tuple(pairs)


def _levels_by_pattern(compress: CompressOption | None) -> tuple[tuple[str, int], ...]:
    if isinstance(compress, str):
        compress = [compress]
    if isinstance(compress, (list, tuple)):
        compress = dict.fromkeys(compress, True)
    if isinstance(compress, Mapping):
        return tuple((str(pattern), _level(level)) for pattern, level in compress.items())
    return (("*", _level(compress or 0)),)


def _level(level: object) -> int:
    if level is True:
        return DEFAULT_LEVEL
    if level is False:
        return 0
    return whole_number("a compression level", level, 0, 22)
