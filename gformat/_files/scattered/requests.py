"""Turns sorted ranges of bytes into requests, and those into chunks that a buffer can hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array, starts_of


class Ranges(NamedTuple):
    """Ranges of bytes in rising order, none of them empty."""

    starts: Array
    sizes: Array


class Chunk(NamedTuple):
    """Some requests, and the ranges that they cover."""

    requests: Ranges
    ranges: slice  # of all the ranges that were wanted
    request_numbers: Array  # for each of those, the request here that covers it
    skipped: Array  # and the bytes of that request that come before it


class Arrived(NamedTuple):
    """Some of the wanted ranges, in memory until the next ones are asked for."""

    ranges: slice
    addresses: Array
    bytes_read: int
    requests: int


def chunks(wanted: Ranges, unit: int, max_gap: int, longest: int, chunk_bytes: int) -> Iterator[Chunk]:
    """Requests of whole units, merged across gaps of up to `max_gap` bytes.

    A request exceeds `longest`, and a chunk `chunk_bytes`, by no more than their last range or request.
    """
    starts = wanted.starts // unit * unit
    stops = -(-(wanted.starts + wanted.sizes) // unit) * unit
    is_first = np.ones(len(starts), bool)
    is_first[1:] = starts[1:] - stops[:-1] > max_gap
    is_first[1:] |= starts[1:] // longest != starts[:-1] // longest
    first_ranges = np.append(np.flatnonzero(is_first), len(starts))
    request_starts = starts[first_ranges[:-1]]
    request_sizes = stops[first_ranges[1:] - 1] - request_starts
    request_numbers = np.cumsum(is_first) - 1
    skipped = wanted.starts - request_starts[request_numbers]

    bytes_before = starts_of(request_sizes)
    first = 0
    while first < len(request_sizes):
        stop = int(bytes_before[:-1].searchsorted(bytes_before[first] + chunk_bytes))
        ranges = slice(int(first_ranges[first]), int(first_ranges[stop]))
        requests = Ranges(request_starts[first:stop], request_sizes[first:stop])
        yield Chunk(requests, ranges, request_numbers[ranges] - first, skipped[ranges])
        first = stop
