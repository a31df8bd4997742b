"""One flipped bit gives an error wherever gformat computes from it, and never a wrong value."""

import copy
import itertools
import multiprocessing
import pickle
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import gformat
from gformat._container.reader import Container
from gformat._store import background
from gformat.ops import spmm
from gformat.sampling import NeighborSampler
from tests.servers import serve

COUNT = 40_000  # so that each array has several blocks
NODE = 30_000
X = np.arange(4 * COUNT, dtype=np.float32).reshape(COUNT, 4)


def write_ring(path):
    nodes = np.arange(COUNT)
    ids = np.array([f"user-{n:05}" for n in nodes])
    weights = nodes.astype(np.float32)
    gformat.write(path, (nodes + 1) % COUNT, nodes, weights=weights, node_data={"x": X}, original_ids=ids)


def flip(path, key, share=NODE / COUNT):
    """Flips a low bit, which leaves a number in range, in the part of an array that belongs to NODE."""
    (segment,) = [each for each in gformat.inspect(path, segments=True)["segments"] if each["names"][0].endswith(key)]
    with open(path, "r+b") as file:
        file.seek(segment["offset"] + int(segment["size"] * share) // 4 * 4)
        byte = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))


def first_batch(graph):
    from gformat.torch import NeighborLoader

    return next(iter(NeighborLoader(graph, [1], input_nodes=[NODE])))


READS = {
    "one row of data": ("data/x", lambda g: g.node_data["x"][NODE]),
    "rows of data": ("data/x", lambda g: g.node_data["x"][[5, NODE]]),
    "many rows of data": ("data/x", lambda g: g.node_data["x"][np.arange(COUNT)]),
    "a slice of data": ("data/x", lambda g: g.node_data["x"][NODE : NODE + 1]),
    "a table": ("data/x", lambda g: g["node"].to_arrow()),
    "neighbours": ("indices", lambda g: g.in_neighbors(NODE)),
    "degrees": ("indptr", lambda g: g.in_degrees([NODE])),
    "edges": ("weights", lambda g: g.edges()),
    "a SciPy matrix": ("weights", lambda g: g.partitions[0].to_scipy()),
    "an id": ("ids/values", lambda g: g.ids.to_original(NODE)),
    "a search by id": ("ids/values", lambda g: g.ids.from_original(f"user-{NODE}")),
    "show": ("data/x", lambda g: gformat.show(g, f"user-{NODE}")),
    "a sample": ("indices", lambda g: NeighborSampler(g, [1]).sample([NODE], 0)),
    "a batch": ("data/x", first_batch),
    "a sum over edges": ("indices", lambda g: spmm(g, X)),
    "a sum over rows": ("indptr", lambda g: spmm(g, X)),
    "a sum of stored data": ("data/x", lambda g: spmm(g, g.node_data["x"])),
}


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    path = tmp_path_factory.mktemp("ring") / "ring.gf"
    write_ring(path)
    return path.read_bytes()


@pytest.fixture
def sound(ring, path):
    path.write_bytes(ring)
    return path


@pytest.mark.parametrize("access", ["auto", "read", "direct"])
@pytest.mark.parametrize("name", READS)
def test_a_flipped_bit_is_an_error_every_time(sound, name, access):
    key, read = READS[name]
    read(gformat.open(sound, access=access))
    flip(sound, key)
    graph = gformat.open(sound, access=access)
    for _ in range(2):
        with pytest.raises(gformat.FormatError, match=rf"\[C3\].*{key}"):
            read(graph)


def test_a_command_does_not_copy_a_flipped_bit_under_a_fresh_checksum(sound, tmp_path, save):
    flip(sound, "data/x")
    damaged = sound.read_bytes()
    table = save("id,x_0,x_1,x_2,x_3 / user-00001,1,2,3,4", "new.csv")
    out = tmp_path / "out.gf"
    for command in (
        lambda: gformat.extract(sound, out, around=[f"user-{NODE}"]),
        lambda: gformat.update(sound, node_data=table, missing_ids="keep"),
        lambda: gformat.convert(sound, out),
        lambda: gformat.export(sound, tmp_path / "out.csv", nodes=True),
    ):
        with pytest.raises(gformat.FormatError, match="C3"):
            command()
    assert sound.read_bytes() == damaged
    assert not list(tmp_path.glob("out.*"))


def test_other_blocks_raw_views_and_verify_false_are_not_held_up(sound):
    flip(sound, "data/x")
    graph = gformat.open(sound)
    assert graph.node_data["x"][7].tolist() == X[7].tolist()
    assert np.count_nonzero(graph.partitions[0].node_data["x"] != X) == 1
    assert np.count_nonzero(gformat.open(sound, verify=False).node_data["x"][:] != X) == 1


@pytest.fixture
def verified_bytes(monkeypatch):
    sizes = []
    verify = Container.verify_blocks

    def counting(container, segment, numbers, blocks):
        blocks = list(blocks)
        sizes.append(sum(map(len, blocks)))
        verify(container, segment, numbers, blocks)

    monkeypatch.setattr(Container, "verify_blocks", counting)
    return sizes


def test_each_block_is_verified_once(sound, verified_bytes):
    graph = gformat.open(sound)
    graph.node_data["x"][NODE]
    assert verified_bytes == [1 << 16]
    reads = [read for name, (_, read) in READS.items() if name != "show"]  # a command opens the file anew
    for read in reads:
        read(graph)
    once = sum(verified_bytes)
    for read in reads:
        read(graph)
    assert X.nbytes < once == sum(verified_bytes)


def test_an_array_that_is_read_past_the_cache_is_verified_in_the_background(sound, monkeypatch):
    monkeypatch.setattr(background, "_AT_ONCE", 0)
    monkeypatch.setattr(background, "_WINDOW_BYTES", 1 << 16)
    flip(sound, "indices", share=0.99)
    sampler = NeighborSampler(gformat.open(sound, access="direct"), [1])
    with pytest.raises(gformat.FormatError, match=r"C3.*indices"):
        assert sampler.sample([0], 0).nodes.tolist() == [0, 1]
        for thread in threading.enumerate():
            if thread.name == "gformat-verify":
                thread.join()
        sampler.sample([0], 0)


@pytest.mark.parametrize(("is_idle", "num_workers"), [(False, 0), (True, 0), (True, 1)])
def test_the_background_pass_rests_while_anyone_may_be_reading(sound, monkeypatch, is_idle, num_workers):
    from gformat.torch import NeighborLoader

    rests = []
    clock = itertools.count(step=0.25)  # so that each window takes that long
    monkeypatch.setattr(background, "time", SimpleNamespace(monotonic=lambda: next(clock), sleep=rests.append))
    monkeypatch.setattr(background, "_AT_ONCE", 0)
    monkeypatch.setattr(background, "_IDLE_SECONDS", 0 if is_idle else 1e9)
    graph = gformat.open(sound, access="direct")
    next(iter(NeighborLoader(graph, [1], [0], num_workers=num_workers)))
    for thread in threading.enumerate():
        if thread.name == "gformat-verify":
            thread.join()
    if is_idle and not num_workers:
        assert set(rests) == {0}
    else:
        assert min(rests) >= 30 * 0.25


def neighbors_of_five(graph):
    return graph.in_neighbors(5).tolist()


def test_secrets_reach_a_worker_and_no_other_pickle(sound, tmp_path):
    from gformat.torch import NeighborLoader

    with serve(tmp_path) as server:
        server.fault = lambda number: None if "TOKEN" in str(server.headers[number]) else 403
        options = {"headers": {"X-Api": "TOKEN"}, "skip_instance_cache": True}
        graph = gformat.open(server.url("g.gf?sig=SIGNED"), storage_options=options)
        by_url = NeighborLoader(graph, [1])
        for holder in (graph, graph.node_data["x"], NeighborSampler(graph, [1]), by_url):
            assert b"TOKEN" not in pickle.dumps(holder)
            assert b"SIGNED" not in pickle.dumps(holder)
        assert neighbors_of_five(copy.deepcopy(graph)) == [6]
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply(neighbors_of_five, (graph,)) == [6]
        assert all(path.endswith("sig=SIGNED") for path, _ in server.requests)
