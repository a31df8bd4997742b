import numpy as np
import pyarrow as pa
import pytest

import gformat


@pytest.mark.parametrize("make", [lambda n: n * 10**12 - 5 * 10**14, lambda n: f"user/é{n}"])
def test_lookups_both_ways(path, make):
    src, dst = np.array(
        [[make(n) for n in row] for row in np.random.default_rng(0).integers(0, 1000, (2, 3000)).tolist()]
    )
    gformat.convert(pa.table({"src": src, "dst": dst}), path, num_partitions=3)
    ids, known = gformat.open(path).ids, np.unique([src, dst])
    assert sorted(ids.from_original(known)) == list(range(len(known)))
    assert ids.to_original(ids.from_original(src)).tolist() == src.tolist()
    assert ids.from_original([make(1001)], missing=-1).tolist() == [-1]
    with pytest.raises(gformat.NotFoundError):
        ids.from_original([make(1001)])
