"""Random walks against the exact probability of every path."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import chisquare

import gformat
from gformat.sampling import random_walks
from tests.manual import ROOT

# A triangle with a tail, parallel edges, a self-loop, an edge of weight 0, and the dead end 5.
EDGES = [
    *[(0, 1, 1), (0, 2, 2), (0, 2, 0.5), (0, 3, 1), (1, 0, 3), (1, 2, 1), (1, 4, 0), (1, 3, 0.25), (2, 0, 1)],
    *[(2, 1, 1), (2, 2, 2), (2, 4, 1), (3, 0, 1), (3, 5, 4), (4, 2, 1), (4, 1, 40)],
]
SRC, DST, WEIGHTS = map(np.array, zip(*EDGES))


def probabilities(path, steps, p, q, weighted, chance=1.0):
    if not steps:
        return Counter({path: chance})
    moves = Counter()
    for src, dst, weight in EDGES:
        if src == path[-1]:
            bias = 1
            if len(path) > 1 and dst == path[-2]:
                bias = 1 / p
            elif len(path) > 1 and not any(edge[:2] == (path[-2], dst) for edge in EDGES):
                bias = 1 / q
            moves[dst] += bias * (weight if weighted else 1)
    found = Counter()
    for node, share in (+moves or {-1: 1}).items():
        found += probabilities((*path, node), steps - 1, p, q, weighted, chance * share / (moves.total() or 1))
    return found


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.5, 2), (4, 0.25), (0.03, 1), (1, 30)])
def test_every_path_has_its_probability(path, p, q, weighted):
    gformat.write(path, SRC, DST, weights=WEIGHTS, layout="csr", num_partitions=2)
    count = 200_000
    seen = Counter(map(tuple, random_walks(path, np.zeros(count, int), 3, p, q, weighted, rng_seed=1).tolist()))
    expected = probabilities((0,), 3, p, q, weighted)
    assert set(seen) <= set(expected)
    common = [walk for walk, chance in expected.items() if chance * count >= 10]
    observed = [seen[walk] for walk in common]
    wanted = np.array([expected[walk] for walk in common])
    assert sum(observed) / count == pytest.approx(wanted.sum(), abs=3e-4)
    assert chisquare(observed, wanted / wanted.sum() * sum(observed)).pvalue > 1e-3


@pytest.mark.parametrize("options", [{}, {"p": 0.1, "q": 3, "weighted": True}], ids=str)
def test_a_seed_gives_the_same_walks_however_they_are_made(tmp_path, options):
    rng = np.random.default_rng(0)
    src, dst = (200 * rng.random((2, 3000)) ** 3).astype(int)
    weights = rng.random(3000) ** 4
    starts = rng.integers(0, 190, 20_000)
    ways = [
        ({"layout": "csr"}, {}, 1),
        ({"layout": "both", "num_partitions": 3, "indptr": "sparse"}, {}, 2),
        ({"layout": "csr", "compress": True}, {"cache": "20k"}, 2),
        ({"layout": "csc"}, {}, 1),
    ]
    results = []
    for number, (writing, opening, threads) in enumerate(ways):
        gformat.write(file := tmp_path / f"{number}.gf", src, dst, weights=weights, **writing)
        results.append(random_walks(gformat.open(file, **opening), starts, 5, rng_seed=7, threads=threads, **options))
    assert all(np.array_equal(results[0], each) for each in results)
    assert np.array_equal(results[0][:99], random_walks(file, starts[:99], 5, rng_seed=7, **options))
    assert not np.array_equal(results[0], random_walks(file, starts, 5, rng_seed=8, **options))
    options = {**options, "weighted": False, "rng_seed": 7}
    from_tensor = random_walks(torch.tensor(np.stack([src, dst])), torch.tensor(starts), 5, **options)
    assert np.array_equal(from_tensor, random_walks(file, starts, 5, **options))


def test_an_undirected_file_is_walked_as_it_is_stored(path):
    gformat.write(path, [0, 1], [1, 2], undirected=True)
    assert set(map(tuple, random_walks(path, [0] * 50, 2, rng_seed=0).tolist())) == {(0, 1, 0), (0, 1, 2)}


def test_a_metapath_is_followed_over_and_over(path):
    edges = {("author", "writes", "paper"): ([0, 1], [5, 6]), ("paper", "cites", "author"): ([5], [1])}
    gformat.write_hetero(path, edges)
    assert random_walks(path, [0, 1], 4, metapath=["writes", "cites"]).tolist() == [
        [0, 5, 1, 6, -1],
        [1, 6, -1, -1, -1],
    ]
    assert random_walks(path, [0], 1, metapath=["writes"]).tolist() == [[0, 5]]
    with pytest.raises(gformat.UsageError, match="cannot go on"):
        random_walks(path, [0], 2, metapath=["writes"])
    with pytest.raises(gformat.UsageError, match="p and q"):
        random_walks(path, [0], 2, p=2, metapath=["writes", "cites"])


def test_wrong_calls_are_refused(path):
    gformat.write(path, [0, 0], [1, 2], weights=[1, -1])
    assert random_walks(path, [], 3).shape == (0, 4)
    assert random_walks([[0], [1]], [4], 1).tolist() == [[4, -1]]
    with pytest.raises(gformat.InputError, match="node 0 has the weight -1"):
        random_walks(path, [0], 1, weighted=True)
    with pytest.raises(gformat.OutOfRangeError):
        random_walks(path, [3], 1)
    with pytest.raises(gformat.UsageError, match="q must be"):
        random_walks(path, [0], 1, q=0)
    with pytest.raises(gformat.UsageError, match="no weights"):
        random_walks([[0], [1]], [0], 1, weighted=True)


def test_the_node2vec_example_tells_two_communities_apart(path):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(0, 200, (2, 3000))
    same = (src < 100) == (dst < 100)
    kept = same | (rng.random(3000) < 0.03)
    gformat.write(path, src[kept], dst[kept], undirected=True)
    subprocess.run([sys.executable, ROOT / "examples/node2vec.py", path, "--epochs", "20"], check=True)
    vectors = gformat.open(path).node_data["node2vec"][:]
    leaning = vectors @ (vectors[:100].mean(0) - vectors[100:].mean(0))
    assert ((leaning > np.median(leaning)) == (np.arange(200) < 100)).mean() > 0.95
