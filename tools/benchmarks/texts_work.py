"""The work of the group "texts": random rows of one column, as an Arrow array."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

NUM_TEXTS = 1_000_000
PER_READ = 1000


def _resident():
    """Pages of mapped files count too."""
    return 1024 * int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _rounds(open_table, reads):
    """The first round opens the table too, and tells the memory that one read adds."""
    random = np.random.default_rng(0)
    pa.array(["pyarrow sets itself up at its first array"])
    yield
    take = None
    while True:
        wanted = random.integers(NUM_TEXTS, size=(reads, PER_READ))
        before = _resident()
        take = take or open_table()
        for rows in wanted:
            texts = take(rows)
        yield
        added = _resident() - before
        yield {"added": added, "digest": xxhash.xxh3_64_hexdigest("\n".join(texts.to_pylist()).encode())}


def ours(threads, folder, reads):
    import gformat

    return _rounds(lambda: gformat.open(Path(folder, "texts.gf")).node_data["body"].__getitem__, reads)


def lance(threads, folder, reads):
    import lance

    def open_table():
        dataset = lance.dataset(Path(folder, "texts.lance"))
        return lambda rows: dataset.take(rows, columns=["body"])["body"]

    return _rounds(open_table, reads)
