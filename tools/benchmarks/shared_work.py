"""What every side is given, and how its results are checked. It needs only NumPy."""

from pathlib import Path

import numpy as np

FANOUTS = [15, 10, 5]


def load(folder, *names):
    return [np.load(Path(folder, f"{name}.npy")) for name in names]


def features(num_nodes, width):
    """The same values for every side, starting on a cache line as torch's tensors and gformat's arrays do."""
    raw = np.empty(num_nodes * width + 16, np.float32)
    x = raw[-raw.ctypes.data % 64 // 4 :][: num_nodes * width].reshape(num_nodes, width)
    return np.random.default_rng(3).random(dtype=np.float32, out=x)


def some_rows(out):
    return {"rows": np.asarray(out)[:: max(1, len(out) // 500)].tolist()}


def check_sample(folder, seeds, src, dst, edge_ids, first_hop):
    """Each sampled edge is the input's edge of that id, and each seed has its fanout of distinct edges."""
    ends, indptr = (np.load(Path(folder, f"{name}.npy"), mmap_mode="r") for name in ("ends", "indptr"))
    src, dst, edge_ids = map(np.asarray, (src, dst, edge_ids))
    assert np.array_equal(ends[:, edge_ids], [src, dst])
    assert np.isin(dst[:first_hop], seeds).all()
    assert len(set(edge_ids[:first_hop])) == np.minimum(indptr[seeds + 1] - indptr[seeds], FANOUTS[0]).sum()
