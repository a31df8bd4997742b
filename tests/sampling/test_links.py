"""Negatives, and the seeds that links make."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

import gformat
from gformat.sampling import NeighborSampler

RING = np.arange(8), (np.arange(8) + 1) % 8


def negatives_of(batch, count):
    return batch.nodes[batch.link_src[count:]], batch.nodes[batch.link_dst[count:]]


def test_weighted_negatives_follow_their_weights(path):
    weights = np.array([0, 1, 2, 0, 3, 4, 10, 0])
    gformat.write(path, *RING, node_data={"w": weights})
    options = {"negatives": 20_000, "src_weights": np.arange(8) == 7, "dst_weights": "w"}
    src, dst = negatives_of(NeighborSampler(path, []).sample_links([0], [1], 0, **options), 1)
    counts = np.bincount(dst, minlength=8)
    assert set(src) == {7} and not counts[weights == 0].any()
    assert chisquare(counts[weights > 0], weights[weights > 0] * 1000).pvalue > 0.001


def test_bad_weights_of_negatives(path):
    gformat.write(path, *RING)
    for weights, message in [([1] * 7, "each of the 8"), ([0] * 8, "weight 0"), ([-1] * 8, "negative"), ("w", "'w'")]:
        with pytest.raises(gformat.GFormatError, match=message):
            NeighborSampler(path, []).sample_links([0], [1], negatives=1, dst_weights=weights)


@pytest.mark.parametrize("weights", [None, np.ones(10)], ids=["uniform", "weighted"])
@pytest.mark.parametrize("triplets", [False, True])
@pytest.mark.parametrize("born", [[0, 0, 0, 7, *[100] * 6], [100, 0, 100, 0, 7, 0, *[100] * 4]])
def test_negatives_are_all_the_nodes_that_exist_at_their_time(path, born, triplets, weights):
    born = np.array(born)
    gformat.write(path, [0, 1, 8], [1, 2, 9], node_data={"born": born})
    sampler = NeighborSampler(path, [1], time="born")
    options = {"negatives": 60, "triplets": triplets, "dst_weights": weights}
    src, dst = negatives_of(sampler.sample_links([1, 1], [1, 1], 0, times=[5, 7], **options), 2)
    for link, time in enumerate([5, 7]):
        existing = set(np.flatnonzero(born <= time))
        assert set(dst[link::2]) == existing and set(src[link::2]) == ({1} if triplets else existing)
    with pytest.raises(gformat.InputError, match=r"no node of 'node' exists|weight 0"):
        sampler.sample_links([1], [1], times=-1, **options)


def test_each_end_of_disjoint_triplets_has_its_own_neighbours(path):
    gformat.write(path, *RING)
    batch = NeighborSampler(path, [1], disjoint=True).sample_links([0, 4], [1, 5], 0, negatives=10, triplets=True)
    assert batch.num_sampled_nodes == [24, 24] and batch.dst.tolist() == list(range(24))
    assert batch.link_src.tolist() == [0, 1] * 11 and batch.link_dst.tolist() == list(range(2, 24))
    assert batch.subgraphs.tolist() == [0, 1] * 24


@pytest.mark.parametrize("triplets", [False, True])
def test_hard_negatives_come_before_random_ones(path, triplets):
    gformat.write(path, *RING, edge_data={"time": np.arange(8)})
    sampler = NeighborSampler(path, [1], time="time")
    options = {"negatives": 1, "triplets": triplets, "times": [3, 9]}
    batch = sampler.sample_links([0, 4], [1, 5], 0, hard_negatives=[[2, 3], [6, 7]], **options)
    src, dst = negatives_of(batch, 2)
    assert src[:4].tolist() == [0, 4, 0, 4] and dst[:4].tolist() == [2, 6, 3, 7]
    assert batch.link_labels.tolist() == [1, 1] + [0] * 6 and batch.times.tolist() == [3, 9] * 4
    with pytest.raises(gformat.UsageError, match="each of the 2 links"):
        sampler.sample_links([0, 4], [1, 5], hard_negatives=[2], **options)
    with pytest.raises(gformat.OutOfRangeError):
        sampler.sample_links([0, 4], [1, 5], hard_negatives=[2, 8], **options)


def test_links_of_a_relation_that_the_graph_lacks(path):
    rates, likes = ("user", "rates", "item"), ("user", "likes", "item")
    gformat.write_hetero(path, {rates: ([0, 1], [0, 1])})
    sampler = NeighborSampler(path, [1])
    assert sampler.sample_links([0], [1], relation=likes).edge_ids[rates].tolist() == [1]
    assert sampler.sample_links([1], [1], relation=likes, exclude=[rates]).edge_ids[rates].tolist() == []
    with pytest.raises(gformat.NotFoundError, match="likes"):
        sampler.sample_links([0], [1], relation=likes, exclude=True)


@pytest.mark.parametrize("options", [{}, {"disjoint": True}, {"time": "time"}], ids=str)
def test_no_links_give_an_empty_batch(path, options):
    gformat.write(path, *RING, node_data={"time": np.arange(8)})
    times = [] if "time" in options else None
    for triplets in (False, True):
        batch = NeighborSampler(path, [1], **options).sample_links([], [], negatives=2, triplets=triplets, times=times)
        assert len(batch.nodes) == len(batch.link_src) == len(batch.merged().src) == 0


@pytest.mark.parametrize("weights", [None, np.ones(7)], ids=["uniform", "weighted"])
def test_negatives_are_all_the_nodes_that_are_not_retired(weights):
    path = Path(__file__).parents[2] / "conformance/valid/retired-numbers.gf"
    batch = NeighborSampler(path, []).sample_links([0], [2], 0, negatives=200, dst_weights=weights)
    src, dst = negatives_of(batch, 1)
    assert set(src) == set(dst) == {0, 2, 3, 6}


def test_the_seeds_of_links_are_their_sorted_endpoints(path):
    gformat.write(path, *RING)
    batch = NeighborSampler(path, []).sample_links([5, 2], [2, 0])
    assert (batch.nodes.tolist(), batch.link_src.tolist(), batch.link_dst.tolist()) == ([0, 2, 5], [2, 1], [1, 0])


@pytest.mark.parametrize("negatives", [1, 1.5])
def test_both_endpoints_of_a_disjoint_negative_count_to_its_link(path, negatives):
    gformat.write(path, *RING)
    batch = NeighborSampler(path, [1], disjoint=True).sample_links([0, 4], [1, 5], 0, negatives=negatives)
    links = [number % 2 for number in range(len(batch.link_src))]
    assert batch.subgraphs[batch.link_src].tolist() == batch.subgraphs[batch.link_dst].tolist() == links
    assert batch.num_sampled_nodes == [2 * len(links)] * 2
