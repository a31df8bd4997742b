"""The mapped source's gather, where its result is so large that it is written past the processor's cache."""

import numpy as np
import pytest

from gformat._rows.rows import take_from_memory


@pytest.mark.parametrize(("width", "misalignment"), [(512, 0), (512, 16), (520, 0), (40, 0), (1, 3)])
def test_a_large_gather_gives_the_rows_and_writes_nothing_else(width, misalignment):
    random = np.random.default_rng(0)
    rows = random.integers(1, 256, 100 * width + 1, np.uint8)[1:].reshape(100, width)
    positions = random.integers(0, 100, 70_000)
    size = len(positions) * width
    room = np.zeros(size + 256, np.uint8)
    start = -room.ctypes.data % 64 + 64 + misalignment
    out = room[start : start + size].reshape(-1, width)
    take_from_memory(rows.ctypes.data, len(rows), width, positions, out.ctypes.data)
    assert np.array_equal(out, rows[positions])
    assert not room[:start].any() and not room[start + size :].any()
