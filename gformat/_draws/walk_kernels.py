"""The random numbers of random walks. Each follows from the step, the walk and the number of the try alone."""

from __future__ import annotations

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel
from gformat._runtime.random import below, bits, unit


@kernel
def propose(key: int, walks: Array, tries: Array, degrees: Array, offsets: Array, chances: Array) -> None:
    """For each try, an edge of its row and a number from 0 up to 1, both uniform."""
    for i in range(len(walks)):
        stream = bits(key, walks[i])
        offsets[i] = below(stream, 2 * tries[i], degrees[i])
        chances[i] = unit(stream, 2 * tries[i] + 1)
