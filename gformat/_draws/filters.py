"""Limits on the times of the edges that may be drawn."""

from __future__ import annotations

from typing import NamedTuple

from gformat._runtime.arrays import Array


class Limits(NamedTuple):
    """The earliest and latest time that each seed allows, as `load_time` gives times."""

    earliest: Array | None
    latest: Array
