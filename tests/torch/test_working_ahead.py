"""What a loader does unasked to be quick, and `reuse_draws`."""

import threading

import numpy as np
import pytest
import torch
from scipy.stats import chi2_contingency, chisquare
from torch_geometric.data import Data

import gformat
from gformat._files.sources import direct_buffer
from gformat._store import background
from gformat.torch import NeighborLoader
from gformat.torch._loaders import loader as loader_module


def wide_ring(width):
    nodes = torch.arange(256)
    return Data(x=nodes[:, None].repeat(1, width).float(), edge_index=torch.stack([nodes, nodes.roll(1)]))


def has_threads():
    return any(thread.name.startswith("gformat-loader") for thread in threading.enumerate())


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(loader_module, "usable_cores", lambda: 4)


class Curriculum:
    def __iter__(self):
        return iter(range(256))


@pytest.mark.parametrize(
    ("width", "options", "expected"),
    [(8, {}, False), (8192, {}, True), (8192, {"threads": 0}, False), (8192, {"sampler": Curriculum()}, False)],
)
def test_large_batches_get_threads_unasked(given, four_cores, width, options, expected):
    graph = given(wide_ring(width))
    loader = NeighborLoader(graph, [1], batch_size=64, **options)
    seen = [(has_threads(), batch.x[:, -1].tolist() == batch.n_id.tolist()) for batch in loader]
    assert seen[1] == (expected, True) and all(is_right for _, is_right in seen) and not has_threads()


def test_a_tensor_that_the_loop_writes_to_is_not_read_ahead(given, four_cores):
    loader = NeighborLoader(given(wide_ring(8192)), [1], batch_size=32)
    loader.data.memory = memory = torch.zeros(256)
    for step, batch in enumerate(loader):
        assert (batch.memory == step).all() and has_threads() == (step > 0)
        memory += 1


def test_a_large_gather_is_shared_among_torchs_threads(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    (batch,) = NeighborLoader(wide_ring(16384), [1], batch_size=256, shuffle=True)
    assert (batch.x == batch.n_id[:, None]).all()


def test_reused_draws_last_and_leave_each_batch_its_distribution(path):
    """Each of 40 nodes behind the seed has the same 5 neighbours, of which it draws 2."""
    middle = np.arange(1, 41)
    src = np.concatenate([middle, np.tile(np.arange(41, 46), 40)])
    gformat.write(path, src, np.concatenate([np.zeros(40, int), middle.repeat(5)]))
    steps, reuse = 2000, 4
    loader = NeighborLoader(path, [-1, 2], np.zeros(steps, int), reuse_draws=reuse, seed=0)
    drawn = np.array([(1 << batch.n_id[batch.edge_index[0, 40:]] - 41).view(40, 2).sum(1).tolist() for batch in loader])

    changes = drawn[1:] != drawn[:-1]
    assert changes.mean() == pytest.approx(0.9 / reuse, rel=0.03)  # a tenth of the new draws equal the old
    assert changes.mean(axis=1).max() < 0.6  # and they do not all come in one batch
    independent = drawn[::reuse]
    pairs, codes = np.unique(independent, return_inverse=True)
    codes = codes.reshape(independent.shape)
    assert len(pairs) == 10 and chisquare(np.bincount(codes.ravel())).pvalue > 0.001
    together = np.bincount((10 * codes[:, ::2] + codes[:, 1::2]).ravel()).reshape(10, 10)
    assert chi2_contingency(together).pvalue > 0.001

    resumed = NeighborLoader(path, [-1, 2], np.zeros(steps, int), reuse_draws=reuse, seed=0, threads=2)
    resumed.load_state_dict(resumed.state_dict() | {"step": steps - 1})
    (last,) = resumed
    assert (1 << last.n_id[last.edge_index[0, 40:]] - 41).view(40, 2).sum(1).tolist() == drawn[-1].tolist()


def test_a_seed_that_is_given_twice_draws_twice_with_reused_draws(path):
    gformat.write(path, np.arange(1, 101), np.zeros(100, int))
    (batch,) = NeighborLoader(path, [1], [0] * 50, batch_size=50, reuse_draws=8, seed=0)
    assert batch.num_nodes > 80


@pytest.mark.parametrize("options", [{"reuse_draws": 0}, {"reuse_draws": 2, "disjoint": True}], ids=str)
def test_draws_that_cannot_be_reused_are_refused(options):
    with pytest.raises(gformat.UsageError, match="reuse_draws"):
        NeighborLoader(wide_ring(1), [1], **options)


def test_damage_in_a_column_that_only_workers_read_reaches_the_loop(path, monkeypatch):
    """The batches never read the damaged edge, and the check finds it after the worker has started."""
    values = np.arange(100_000) + 7**20
    gformat.write(path, np.zeros(len(values), int), np.arange(len(values)), edge_data={"value": values})
    path.write_bytes(path.read_bytes().replace(values[-1].tobytes(), bytes(8)))
    monkeypatch.setattr(background, "_AT_ONCE", 500_000)
    monkeypatch.setattr(background, "_WINDOW_BYTES", 1 << 16)
    passes = []
    monkeypatch.setattr(background, "_run", lambda verifier, _: passes.append(verifier))
    batches = iter(NeighborLoader(gformat.open(path, access="read"), [1], range(9), num_workers=1))
    assert next(batches).value.tolist() == [7**20]
    while passes[0]().verify_next(direct_buffer(1 << 17)):
        pass
    with pytest.raises(gformat.FormatError):
        next(batches)
