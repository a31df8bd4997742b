import numpy as np
import pytest

from gformat._draws.streams import substream, substreams


@pytest.mark.parametrize("seed", [0, 12345, 2**63, 2**64 - 1])
def test_the_kernel_gives_the_streams_that_xxhash_does(seed):
    lasts = np.array([0, 1, 2, 49_999, 2**40])
    assert substreams(seed, 0, 3, lasts).tolist() == [substream(seed, 0, 3, last) for last in lasts.tolist()]
