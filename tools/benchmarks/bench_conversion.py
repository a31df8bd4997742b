"""From an edge list to durable, sorted CSC, as a whole process."""

import gzip
import sys
import tempfile
from functools import partial

import numpy as np
import standard_graph
from measuring import GFORMAT, HERE, in_turns, process
from report import COLUMNS, by_time

import gformat


def convert(source, output, *options, **how):
    output.unlink(missing_ok=True)
    return process(GFORMAT, "convert", source, output, *options, **how)


def _against_polars(work, source, data, rounds=5, cold=False):
    ours, stem, evicted = data / "out.gf", data / "peer", [source] * cold
    arrays = [data / f"peer.{name}.npy" for name in ("indptr", "indices")]

    def peer():
        for path in arrays:
            path.unlink(missing_ok=True)
        return process(sys.executable, HERE / "peer_polars.py", source, stem, cold=evicted)

    mine, theirs = in_turns([partial(convert, source, ours, "--no-edge-ids", "--ids=keep", cold=evicted), peer], rounds)
    with gformat.open(ours) as g:
        assert all(map(np.array_equal, (g.csc[0].indptr, g.csc[0].indices), map(np.load, arrays)))
    return by_time(work, mine, "polars + NumPy", theirs, memory=True)


def _string_ids(source, data):
    ours, stem = data / "out.gf", data / "peer"
    peers = {"polars": "polars + NumPy", "duckdb": "DuckDB + NumPy"}
    sides = [
        partial(process, sys.executable, HERE / "peer_string_ids.py", peer, source, f"{stem}-{peer}") for peer in peers
    ]
    mine, *others = in_turns([partial(convert, source, ours, "--no-edge-ids"), *sides], rounds=3)
    for (peer, name), theirs in zip(peers.items(), others):
        with gformat.open(ours) as g:
            assert np.array_equal(g.csc[0].indptr, np.load(f"{stem}-{peer}.indptr.npy"))
            assert np.array_equal(g.csc[0].indices, np.load(f"{stem}-{peer}.indices.npy"))
        yield by_time("Convert TSV with string ids", mine, name, theirs, memory=True)


def run(inputs):
    data, out = inputs.data, inputs.data / "out.gf"
    tsv = standard_graph.tsv(data)
    yield COLUMNS
    yield _against_polars("Convert TSV", tsv, data, rounds=25)
    yield _against_polars("Convert TSV, cold page cache", tsv, data, cold=True)
    yield _against_polars("Convert TSV, 4x the size", standard_graph.tsv(data, 4), data)
    yield _against_polars("Convert TSV, 10x the size", standard_graph.tsv(data, 10), data, rounds=3)
    yield _against_polars("Convert Parquet", standard_graph.parquet(data), data)
    yield _against_polars("Convert Parquet, 4x the size", standard_graph.parquet(data, 4), data)
    yield from _string_ids(standard_graph.tsv(data, prefix="n"), data)
    for name, path in inputs.real_graphs().items():  # as plain TSV, which is what the peer reads
        lines = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).splitlines()
        (clean := data / "real.tsv").write_bytes(b"\n".join(x for x in lines if x[:1].isdigit()).replace(b",", b"\t"))
        yield _against_polars(f"{name}: convert TSV", clean, data)
        if name == "ogbl-ddi":  # the others are too small for compiled kernels
            with tempfile.TemporaryDirectory() as cache:
                first, later = (convert(path, out, env={"NUMBA_CACHE_DIR": cache}) for _ in range(2))
            yield by_time(f"{name}: first use, with compiling", first, "gformat, second use", later)
