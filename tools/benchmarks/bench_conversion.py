"""From an edge list to durable, sorted CSC, as a whole process."""

import gzip
import sys
from functools import partial

import numpy as np
import standard_graph
from measuring import GFORMAT, HERE, in_turns, process
from report import COLUMNS, by_time

import gformat


def convert(source, output, *options, **how):
    output.unlink(missing_ok=True)
    return process(GFORMAT, "convert", source, output, *options, **how)


def _against_polars(work, source, data, rounds=5):
    ours, stem = data / "out.gf", data / "peer"
    arrays = [data / f"peer.{name}.npy" for name in ("indptr", "indices")]

    def peer():
        for path in arrays:
            path.unlink(missing_ok=True)
        return process(sys.executable, HERE / "peer_polars.py", source, stem)

    mine, theirs = in_turns([partial(convert, source, ours, "--no-edge-ids", "--ids=keep"), peer], rounds)
    with gformat.open(ours) as g:
        assert all(map(np.array_equal, (g.csc[0].indptr, g.csc[0].indices), map(np.load, arrays)))
    return by_time(work, mine, "polars + NumPy", theirs, memory=True)


def _string_ids(source, data):
    ours, stem = data / "out.gf", data / "peer"
    peer = partial(process, sys.executable, HERE / "peer_string_ids.py", source, stem)
    mine, theirs = in_turns([partial(convert, source, ours, "--no-edge-ids"), peer], rounds=3)
    with gformat.open(ours) as g:
        assert np.array_equal(g.csc[0].indptr, np.load(f"{stem}.indptr.npy"))
        assert np.array_equal(g.csc[0].indices, np.load(f"{stem}.indices.npy"))
    return by_time("Convert TSV with string ids", mine, "DuckDB + NumPy", theirs, memory=True)


def run(inputs):
    data = inputs.data
    yield COLUMNS
    yield _against_polars("Convert TSV", standard_graph.tsv(data), data)
    yield _against_polars("Convert TSV, 4x the size", standard_graph.tsv(data, 4), data, rounds=3)
    yield _against_polars("Convert Parquet", standard_graph.parquet(data), data)
    yield _string_ids(standard_graph.tsv(data, prefix="n"), data)
    for name, path in inputs.real_graphs().items():  # as plain TSV, which is what the peer reads
        lines = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).splitlines()
        (clean := data / "real.tsv").write_bytes(b"\n".join(x for x in lines if x[:1].isdigit()).replace(b",", b"\t"))
        yield _against_polars(f"{name}: convert TSV", clean, data)
