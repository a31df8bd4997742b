"""A seed gives the batch that it gave in release 0.1.0. Run as a script, this prints the digests of any release."""

import hashlib
import tempfile
from pathlib import Path

import numpy as np
import pytest

import gformat
from gformat.sampling import NeighborSampler

BUYS = ("user", "buys", "item")
COUNTS = {"user": 6000, "item": 40}
CASES = {
    "uniform": {},
    "all": {"fanouts": [2, -1]},
    "wide": {"fanouts": [100, 1]},
    "out": {"direction": "out"},
    "replace": {"replace": True},
    "weighted": {"weighted": True},
    "weighted-replace": {"weighted": "time", "replace": True},
    "disjoint": {"disjoint": True},
    "induced": {"induced": True},
    "induced-disjoint": {"induced": True, "disjoint": True},
    "time": {"time": "time"},
    "window": {"time": "time", "window": 30, "weighted": True},
}


def write_shop(path, row_order):
    """Item 0 is a hub. There are enough relations between users to be sampled in one pass."""
    rng = np.random.default_rng(0)
    sizes = {BUYS: 12_000} | {("user", f"knows{number}", "user"): 3000 for number in range(9)}
    edges = {}
    for key, size in sizes.items():
        src = rng.integers(0, COUNTS["user"], size)
        dst = (COUNTS[key[2]] * rng.random(size) ** 4).astype(np.int64)
        data = {"time": rng.integers(0, 100, size)}
        edges[key] = gformat.Edges(src, dst, weights=rng.random(size, np.float32), edge_data=data)
    gformat.write_hetero(path, edges, num_nodes=COUNTS, layout="both", row_order=row_order, num_partitions=3)
    return edges[BUYS]


def digest(batch):
    arrays = [batch.link_src, batch.link_dst, batch.link_labels]
    for field in (batch.nodes, batch.subgraphs, batch.src, batch.dst, batch.edge_ids, batch.weights):
        arrays += field.values()
    text = repr([np.asarray(array).tolist() for array in arrays] + [batch.num_sampled_nodes, batch.num_sampled_edges])
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def digests(path, row_order):
    buys = write_shop(path, row_order)
    # In rows by time, a hub is no longer scanned for the excluded links, which changes its draws.
    links = np.flatnonzero(buys.dst >= (1 if row_order == "time" else 0))[:20]
    for name, case in CASES.items():
        sampler = NeighborSampler(path, **{"fanouts": [4, 3]} | case)
        seeds = {"item": [0, 7, 0], "user": [5, 0]}
        node_times = None
        link_times = None
        if "time" in case:
            node_times = {"item": [99, 50, 20], "user": 70}
            link_times = np.arange(20) * 5
        batches = [sampler.sample(seeds, 3, times=node_times)]
        options = {"relation": BUYS, "times": link_times, "negatives": 1, "exclude": True}
        if row_order == "neighbor":
            options["check_negatives"] = True
            options["triplets"] = "time" not in case and "disjoint" not in case
        batches.append(sampler.sample_links(buys.src[links], buys.dst[links], 4, **options))
        yield " ".join([row_order, name, *map(digest, batches)])


@pytest.mark.parametrize("row_order", ["neighbor", "time"])
def test_batches_are_those_of_the_first_release(path, row_order):
    pinned = Path(__file__).with_name("0.1.0").joinpath("batches.txt").read_text().splitlines()
    assert list(digests(path, row_order)) == [line for line in pinned if line.startswith(row_order)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for order in ("neighbor", "time"):
            print(*digests(Path(folder, f"{order}.gf"), order), sep="\n")
