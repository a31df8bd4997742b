"""What every row source must do, against the arrays that were written."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gformat
from gformat._graph.views import store_of
from gformat._rows import rows
from gformat.sampling import NeighborSampler
from tests.graphs import random_model

MODEL = random_model(num_nodes=3000, num_edges=60_000, seed=5)
MODEL.bounds = [0, 700, 700, 2999, 3000]  # an empty partition, and one of a single node
RANDOM = np.random.default_rng(0)
DATA = {
    "flag": RANDOM.random(3000) < 0.5,
    "odd": RANDOM.integers(0, 255, (3000, 7), np.uint8),
    "wide": RANDOM.random((3000, 100), np.float32),
    "none": np.zeros((3000, 0), np.float32),
}


def test_gather_gives_the_rows_that_were_written(opener):
    columns = store_of(opener(MODEL, node_data=DATA)).node_type(None).data
    random = np.random.default_rng(1)
    batches = [[], [2999, 0, 2999], np.arange(3000), *random.integers(0, 3000, (4, 500))]
    for name, values in DATA.items():
        for batch in batches:
            nodes = np.array(batch, np.int64)
            np.testing.assert_array_equal(rows.take(columns[name], nodes), values[nodes])


@pytest.mark.parametrize("indptr", ["dense", "sparse"])
def test_located_rows_hold_their_edges(opener, indptr):
    layout = store_of(opener(MODEL, indptr=indptr)).relation(None).primary
    nodes = np.array([0, 2999, 5, 0, 700, 699, 2500])
    located = rows.locate(layout, nodes)
    assert located.degrees.tolist() == np.bincount(MODEL.dst, minlength=3000)[nodes].tolist()

    row_numbers = np.repeat(np.arange(len(nodes)), located.degrees)
    places = np.concatenate([np.arange(degree) for degree in located.degrees])
    ids = located.edge_ids(row_numbers, places)
    MODEL.check_edges(ids, src=located.neighbors(row_numbers, places), dst=nodes[row_numbers])
    src, dst = rows.edges_at(layout, located.positions(row_numbers, places))
    MODEL.check_edges(ids, src=src, dst=dst)

    pointers = located.pointers(layout.weights)
    weights = [ctypes.string_at(int(address), 4 * int(n)) for address, n in zip(pointers.addresses, located.degrees)]
    MODEL.check_edges(ids, weights=np.frombuffer(b"".join(weights), np.float32))


def test_batches_do_not_depend_on_how_the_file_is_read(opener, tmp_path):
    graph = opener(MODEL)
    mapped = MODEL.open(tmp_path / "mapped.gf")
    seeds = np.arange(0, 3000, 90)
    for options in ({}, {"weighted": True}):
        expected = NeighborSampler(mapped, [4, 3], **options).sample(seeds, 7)
        batch = NeighborSampler(graph, [4, 3], **options).sample(seeds, 7)
        for name in ("nodes", "src", "dst", "edge_ids"):
            np.testing.assert_array_equal(getattr(batch, name), getattr(expected, name))


def test_threads_share_a_source(opener):
    data = opener(MODEL, node_data=DATA).node_data["wide"]
    batches = np.random.default_rng(2).integers(0, 3000, (12, 1100))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(data.__getitem__, batches))
    np.testing.assert_array_equal(found, DATA["wide"][batches])


def test_quantized_rows_are_those_of_the_mapped_file(opener, tmp_path):
    options = {"node_data": {"wide": DATA["wide"]}, "feature_dtype": "qint4"}
    column = store_of(opener(MODEL, **options)).node_type(None).data["wide"]
    expected = MODEL.open(tmp_path / "mapped.gf", **options).node_data["wide"][:]
    nodes = np.random.default_rng(3).integers(0, 3000, 900)
    np.testing.assert_array_equal(rows.take(column, nodes), expected[nodes])


@pytest.mark.parametrize("access", ["mmap", "read", "direct"])
def test_a_partition_that_was_not_opened_is_refused(access, path):
    graph = gformat.open(MODEL.write(path), partitions=[2], access=access)
    column = store_of(graph).node_type(None).data["x"]
    np.testing.assert_array_equal(rows.take(column, np.arange(700, 2999)), MODEL.x[700:2999])
    with pytest.raises(gformat.MissingPartitionError, match="partition 0"):
        rows.take(column, np.array([800, 3]))
