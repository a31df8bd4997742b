"""Adds the k-hop features of SGC and SIGN to a file, as x1, x2 and so on. They pass through files, not through memory.

python examples/propagate_features.py GRAPH.gf [HOPS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import gformat


def propagate(path, hops):
    with gformat.open(path) as g, tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
        x, results = g.node_data["x"], {}
        for hop in range(1, hops + 1):
            out = np.lib.format.open_memmap(f"{folder}/{hop}.npy", "w+", x.dtype, x.shape)
            x = results[f"x{hop}"] = gformat.ops.spmm(g, x, norm="both", out=out)
        gformat.update(path, node_data=results)


if __name__ == "__main__":
    propagate(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 2)
