"""The standard graph: R-MAT (0.57, 0.19, 0.19, 0.05), 2^21 nodes, 2^25 edges, ids permuted, repeats and loops kept.

`times` multiplies both counts, as nearly as a power of two allows for the nodes. Files are made once, and kept.
"""

import math
from pathlib import Path

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

EDGES = 1 << 25
_BATCH = 1 << 20


def num_nodes(times=1):
    return 1 << (21 + round(math.log2(times)))


@numba.njit(nogil=True)
def _rmat(seed, levels, src, dst):
    state = np.uint64(seed) << np.uint64(32)
    for i in range(len(src)):
        row = column = 0
        word = np.uint64(0)
        for level in range(levels):
            if level % 4 == 0:  # SplitMix64, with 16 bits to a level
                state += np.uint64(0x9E3779B97F4A7C15)
                word = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
                word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
                word ^= word >> np.uint64(31)
            draw = np.int64(word & np.uint64(0xFFFF))
            word >>= np.uint64(16)
            a, b, c = draw >= 37356, draw >= 49807, draw >= 62259
            row, column = 2 * row + b, 2 * column + (a ^ b ^ c)
        src[i], dst[i] = row, column


def batches(times=1):
    names = np.random.default_rng(1).permutation(num_nodes(times))
    for number in range(int(times * EDGES) // _BATCH):
        src, dst = np.empty((2, _BATCH), np.int64)
        _rmat(number + 1, num_nodes(times).bit_length() - 1, src, dst)
        yield pa.table({"src": names[src], "dst": names[dst]})


def _once(path, write):
    if not path.exists():
        write(partial := path.with_name(path.name + ".partial"))
        partial.rename(path)
    return path


def tsv(folder, times=1, prefix=""):
    """With a prefix, the ids are text."""

    def write(path):
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        with open(path, "wb") as file:
            for table in batches(times):
                columns = [pc.binary_join_element_wise(prefix, c.cast(pa.string()), "") for c in table.columns]
                pyarrow.csv.write_csv(pa.table(columns, table.column_names), file, options)

    return _once(Path(folder, f"standard-{times}{prefix}.tsv"), write)


def parquet(folder, times=1):
    def write(path):
        with pyarrow.parquet.ParquetWriter(path, pa.schema({"src": pa.int64(), "dst": pa.int64()})) as writer:
            for table in batches(times):
                writer.write_table(table)

    return _once(Path(folder, f"standard-{times}.parquet"), write)
