"""How arrays are stored: the alignment and compression that a caller asks for, by key pattern."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from gformat._arguments import whole_number
from gformat._container.header import MAX_ALIGNMENT
from gformat.errors import UsageError

DEFAULT_ALIGNMENT = 128
DEFAULT_LEVEL = 3


def alignment_requests(requests: Any) -> tuple[int, ...]:
    """Checks one request or several."""
    several = isinstance(requests, Iterable) and not isinstance(requests, str)
    return tuple(whole_number("an alignment", n, 1, MAX_ALIGNMENT) for n in (requests if several else [requests]))


def matches(key: str, pattern: str) -> bool:
    """Whether a pattern matches a whole key, or its end from some slash on: `indices` is short for `*/indices`."""
    return fnmatchcase(key, pattern) or fnmatchcase(key, "*/" + pattern)


@dataclass(frozen=True)
class Storage:
    segment_alignment: int = DEFAULT_ALIGNMENT
    align: tuple[tuple[str, int], ...] = ()
    compress: tuple[tuple[str, int], ...] = ()

    @staticmethod
    def parse(segment_alignment: int | None, align: Any, compress: Any) -> Storage:
        unit = DEFAULT_ALIGNMENT if segment_alignment is None else segment_alignment
        aligns = align if isinstance(align, Mapping) else {"*": () if align is None else align}
        if isinstance(compress, (str, list, tuple)):
            compress = dict.fromkeys([compress] if isinstance(compress, str) else compress, True)
        levels = compress if isinstance(compress, Mapping) else {"*": compress or 0}
        storage = Storage(
            whole_number("segment_alignment", unit, 1, MAX_ALIGNMENT),
            tuple((str(pattern), n) for pattern, requests in aligns.items() for n in alignment_requests(requests)),
            tuple((str(pattern), _level(level)) for pattern, level in levels.items()),
        )
        storage.alignment("*", 1)
        return storage

    def alignment(self, key: str, item_size: int, requests: Iterable[int] = ()) -> int:
        wanted = [self.segment_alignment, item_size, *requests, *(n for p, n in self.align if matches(key, p))]
        if (alignment := math.lcm(*wanted)) > MAX_ALIGNMENT:
            raise UsageError(
                f"the alignments {sorted(set(wanted))} for {key!r} have the least common multiple {alignment}, "
                f"above the limit of {MAX_ALIGNMENT}"
            )
        return alignment

    def level(self, key: str) -> int:
        """The zstd level of the last pattern that matches; 0 stands for raw."""
        return next((level for pattern, level in reversed(self.compress) if matches(key, pattern)), 0)

    def unmatched(self, keys: Iterable[str]) -> list[str]:
        patterns = {pattern for pattern, _ in self.align + self.compress} - {"*"}
        return sorted(pattern for pattern in patterns if not any(matches(key, pattern) for key in keys))


def _level(level: Any) -> int:
    return DEFAULT_LEVEL * level if isinstance(level, bool) else whole_number("a compression level", level, 0, 22)
