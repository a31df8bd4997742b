"""The fastest other route from an edge list to durable, sorted CSC: polars, one NumPy sort of packed keys, save,
fsync.
"""

import os
import sys

import numpy as np
import polars as pl

source, output = sys.argv[1:]
if source.endswith(".parquet"):
    frame = pl.read_parquet(source)
else:
    frame = pl.read_csv(source, separator="\t", has_header=False, schema={"src": pl.Int32, "dst": pl.Int32})
count = max(frame["src"].max(), frame["dst"].max()) + 1
keys = frame.select(pl.col("dst").cast(pl.Int64) * 2**32 + pl.col("src")).to_series().to_numpy(writable=True)
del frame
keys.sort()
indptr = keys.searchsorted(np.arange(count + 1) << 32).astype(np.int32)
for name, array in (("indptr", indptr), ("indices", keys.astype(np.int32))):
    with open(f"{output}.{name}.npy", "wb") as file:
        np.save(file, array)
        file.flush()
        os.fsync(file.fileno())
