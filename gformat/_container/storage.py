"""How arrays are stored: the alignment and compression that a caller asks for, by key pattern."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from gformat._container.header import BLOB_PREFIX, MAX_ALIGNMENT, NONE, Header
from gformat._runtime.arguments import whole_number
from gformat._runtime.arrays import Array
from gformat.errors import UsageError

DEFAULT_ALIGNMENT = 128
DEFAULT_LEVEL = 3
_PARTITION_KEY = re.compile(r"(?P<owner>(?:nodes|edges)/\d+)(?:/cs[cr])?/\d+/(?P<name>.*)", re.DOTALL)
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
    # What the file that is being rewritten gave the array of a key. It holds unless something else is asked for.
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


class StoredAlignments:
    """What was asked for the array of a key, as far as the headers of a graph's files show.

    A rewrite may cut other partitions, or add a layout. So an array gets what its column had in any of them, or else
    what all columns of its name had, or else what all arrays had.
    """

    def __init__(self, headers: Iterable[Header]) -> None:
        self._by_column: dict[str, int] = {}
        self._by_name: dict[str, int] = {}
        self._common = 1
        headers = list(headers)
        all_requests = [_requests(header) for header in headers]
        if all((requests == 1).all() for requests in all_requests):
            return
        for header, requests in zip(headers, all_requests):
            segments = header.names["segment"]
            for name in np.flatnonzero(segments != NONE).tolist():
                self._add(header.key(name), int(requests[segments[name]]))
        of_graph = [request for name, request in self._by_name.items() if not name.startswith(BLOB_PREFIX)]
        self._common = math.gcd(*of_graph) or 1  # the gcd of nothing is 0

    def _add(self, key: str, request: int) -> None:
        column, name = _column_and_name(key)
        on_all = math.lcm(self._by_column.get(column, 1), request)
        self._by_column[column] = on_all if on_all <= MAX_ALIGNMENT else request
        self._by_name[name] = math.gcd(self._by_name.get(name, 0), request)

    def __call__(self, key: str) -> int:
        if not self._by_column:
            return 1
        column, name = _column_and_name(key)
        return self._by_column.get(column) or self._by_name.get(name, self._common)


def _requests(header: Header) -> Array:
    """For each segment, its alignment if that is not the one that it would have had anyway, and else 1."""
    alignments = header.segments["alignment"].astype(np.int64)
    widths = np.maximum(header.segments["width"], 1).astype(np.int64)
    return np.where(alignments == np.lcm(header.segment_alignment, widths), 1, alignments)


def _column_and_name(key: str) -> tuple[str, str]:
    """A key without its partition and layout, and without its node type or relation too."""
    match = _PARTITION_KEY.fullmatch(key)
    if not match:
        return key, key
    return f"{match['owner']}/{match['name']}", match["name"]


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
