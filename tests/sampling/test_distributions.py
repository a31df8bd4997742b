"""The chance of each set of neighbours, against its exact law."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

import gformat
from gformat.sampling import NeighborSampler

DRAWS = 30_000


def draws(path, weights, k, **options):
    """Neighbours, numbered from 0, in a row for each draw around one node."""
    count = len(weights)
    data = {"weights": np.array(weights, np.float32), "edge_data": {"time": np.zeros(count, int)}}
    gformat.write(path, np.arange(count), [count] * count, **data)
    sampler = NeighborSampler(path, [k], disjoint=True, **options)
    batch = sampler.sample([count] * DRAWS, 1, times=0 if "time" in options else None)
    return batch.nodes[batch.src].reshape(DRAWS, -1)


def assert_follows(rows, law):
    counts = Counter(map(tuple, np.sort(rows).tolist()))
    assert set(counts) <= set(law)
    assert chisquare([counts[key] for key in law], [DRAWS * chance for chance in law.values()]).pvalue > 0.001


def exact_law(weights, k, replace=False):
    law = Counter()
    usable = np.flatnonzero(weights).tolist()
    for order in itertools.product(usable, repeat=k) if replace else itertools.permutations(usable, k):
        taken = [weights[i] for i in order]
        left = [sum(weights) - (0 if replace else sum(taken[:i])) for i in range(k)]
        law[tuple(sorted(order))] += math.prod(w / rest for w, rest in zip(taken, left))
    return law


@pytest.mark.parametrize("options", [{}, {"replace": True}, {"time": "time"}], ids=str)
@pytest.mark.parametrize(("count", "k"), [(5, 2), (6, 5), (30, 2)])
def test_uniform_sets(path, count, k, options):
    assert_follows(draws(path, [1] * count, k, **options), exact_law([1] * count, k, "replace" in options))


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(("weights", "k"), [([1, 2, 0, 3, 4], 2), ([20, 1, 1, 2, 9, 0], 3), ([1, 0, 2, 3] * 10, 2)])
def test_weighted_sets(path, weights, k, replace):
    assert_follows(draws(path, weights, k, weighted=True, replace=replace), exact_law(weights, k, replace))


@pytest.mark.parametrize("weighted", [False, True])
def test_large_fanouts_are_even_in_nodes_and_pairs(path, weighted):
    rows = draws(path, [1] * 200, 100, weighted=weighted)
    taken = np.zeros((DRAWS, 200))
    np.put_along_axis(taken, rows, 1, axis=1)
    together = taken.T @ taken / DRAWS
    assert (taken.sum(1) == 100).all() and np.abs(together.diagonal() - 0.5).max() < 0.015
    assert np.abs(together[~np.eye(200, dtype=bool)] - 0.5 * 99 / 199).max() < 0.015


def test_one_weight_that_dwarfs_the_rest_leaves_their_odds(path):
    assert_follows(draws(path, [1e30, 1e-10, 3e-10], 2, weighted=True), {(0, 1): 0.25, (0, 2): 0.75})


def test_zero_weights_are_never_drawn(path):
    gformat.write(path, [1, 2, 3, 0], [0, 0, 0, 1], weights=[0.0, 1.0, 0.0, 0.0])
    sampler = NeighborSampler(path, [2], weighted=True)
    assert {tuple(sampler.sample([0], seed).nodes) for seed in range(20)} == {(0, 2)}
    assert len(sampler.sample([1]).src) == 0


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
@pytest.mark.parametrize("k", [1, 5, -1])
def test_bad_weights_raise(path, bad, k):
    gformat.write(path, [1, 2, 3], [0, 0, 0], weights=[1.0, bad, 1.0])
    with pytest.raises(gformat.InputError, match="at node 0"):
        NeighborSampler(path, [k], weighted=True).sample([0])


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("allowed", [np.arange(40) % 2 == 0, np.arange(40) % 10 == 3], ids=["half", "a tenth"])
def test_masked_sets(path, allowed, replace):
    """Trying random edges finds those of the first mask, and often gives up on the second."""
    gformat.write(path, np.arange(40), [40] * 40, edge_data={"train": allowed})
    batch = NeighborSampler(path, [2], disjoint=True, edge_mask="train", replace=replace).sample([40] * DRAWS, 1)
    assert_follows(batch.edge_ids.reshape(DRAWS, 2), exact_law(allowed.astype(int).tolist(), 2, replace))
