"""The times of one type's nodes. Filters look them up at random, so they are held in one array, at 8 bytes a node."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gformat._draws.filters import Limits
from gformat._rows.number_kernels import LATEST
from gformat._runtime.arrays import Array
from gformat.errors import InputError
from gformat.sampling._times import Scale


class NodeTimes:
    def __init__(self, scale: Scale, values: Array) -> None:
        self.scale = scale
        self.keys = np.ascontiguousarray(scale.keys(values))
        # Where nodes are numbered by time, a row in the order of its neighbours is in the order of their times.
        self.ascending = bool((self.keys[:-1] <= self.keys[1:]).all())

    @cached_property
    def longest_tie(self) -> int:
        """For ascending times, a power of two that no count of nodes with one time exceeds."""
        length = 1
        while self.ascending and (self.keys[:-length] == self.keys[length:]).any():
            length *= 2
        return length

    def of(self, nodes: Array) -> Array:
        """The times of some nodes, as seeds take them."""
        keys = self.keys[nodes]
        unknown = keys == LATEST
        if unknown.any():
            raise InputError(f"node {nodes[unknown][0]} has no known time, so as a seed it must be given one")
        return self.scale.times(keys)

    def as_node_numbers(self, limits: Limits) -> Limits:
        """For ascending times: the first and last node that each pair of limits allows."""
        lasts = self.keys.searchsorted(limits.latest, "right") - 1
        if limits.earliest is None:
            return Limits(None, lasts)
        return Limits(self.keys.searchsorted(limits.earliest, "left"), lasts)
