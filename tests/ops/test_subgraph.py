import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import gformat
from gformat.ops import Subgraph, spmm
from tests.graphs import WRITES, models, write_papers

SOURCES = st.sampled_from(["csc", "csr", "both", "coo"])


def start(model, path, source):
    if source != "coo":
        return Subgraph(model.open(path, layout=source))
    data = {"weights": model.weights, "edge_data": {"time": model.time}, "src_data": {"y": model.y}}
    return Subgraph.from_coo(model.src, model.dst, num_nodes=model.num_nodes, **data)


def ids_of(subgraph, model):
    """Checks everything that a subgraph says about its edges, and gives their ids."""
    ids, src, dst = subgraph.edge_ids, subgraph.src.tolist(), subgraph.dst.tolist()
    assert subgraph.num_edges == len(ids)
    model.check_edges(
        ids, src=subgraph.src, dst=subgraph.dst, weights=subgraph.weights, time=subgraph.edge_data["time"]
    )
    assert subgraph.nodes.tolist() == list(dict.fromkeys(dst + src))
    assert dict(zip(subgraph.src_nodes.tolist(), subgraph.out_degrees())) == Counter(src)
    assert dict(zip(subgraph.dst_nodes.tolist(), subgraph.in_degrees())) == Counter(dst)
    assert subgraph.src_data["y"].tolist() == model.y[subgraph.src_nodes].tolist()
    block = subgraph.to_block()
    assert [block.src_nodes[block.edge_index[0]].tolist(), block.dst_nodes[block.edge_index[1]].tolist()] == [src, dst]
    return sorted(ids.tolist())


@given(model=models(min_nodes=1), source=SOURCES, data=st.data())
def test_filters_equal_a_naive_model(model, source, data, path):
    whole = start(model, path, source)
    a, b = (data.draw(st.lists(st.integers(0, model.num_nodes - 1), max_size=8)) for _ in range(2))
    in_a, in_b, pairs = np.isin(model.src, a), np.isin(model.dst, b), (a[: len(b)], b[: len(a)])
    paired = np.array([pair in zip(*pairs) for pair in zip(model.src, model.dst)], bool)
    for subgraph, keep in [
        (whole.select_nodes(src=a), in_a),
        (whole.select_nodes(dst=np.isin(range(model.num_nodes), b)), in_b),
        (whole.select_nodes(src=a, dst=b), in_a & in_b),
        (whole.drop_nodes(src=a, dst=b), ~in_a & ~in_b),
        (whole.select_nodes(dst=b).select_edges(lambda edges: edges.edge_data["time"] > 9), in_b & (model.time > 9)),
        (whole.drop_edges(whole.src == whole.dst), model.src != model.dst),
        (whole.select_edges(ids=a), np.isin(range(len(model.src)), a)),
        (whole.drop_edges(pairs=pairs), ~paired),
    ]:
        assert ids_of(subgraph, model) == np.flatnonzero(keep).tolist()
    real = set(zip(model.src.tolist(), model.dst.tolist()))
    assert whole.has_edges(*pairs).tolist() == [pair in real for pair in zip(*pairs)]
    expanded = whole.expand(dst=b)
    assert sorted(zip(expanded.owners.tolist(), expanded.edge_ids.tolist())) == [
        (i, edge) for i, node in enumerate(b) for edge in np.flatnonzero(model.dst == node)
    ]


@given(model=models(min_nodes=1), source=SOURCES, per=st.sampled_from(["src", "dst"]), k=st.integers(0, 3))
def test_neighbor_filters_equal_a_naive_model(model, source, per, k, path):
    whole, ends = start(model, path, source), getattr(model, per)
    degrees = np.bincount(ends, minlength=model.num_nodes)
    for subgraph in (whole, whole.select_nodes(**{per: range(model.num_nodes)})):
        for options in ({}, {"bias": "weights"}, {"replace": True}):
            ids = ids_of(subgraph.sample_neighbors(k, per, rng_seed=1, **options), model)
            expected = k * (degrees > 0) if "replace" in options else np.minimum(degrees, k)
            assert np.bincount(ends[ids], minlength=model.num_nodes).tolist() == expected.tolist()
            assert "replace" in options or len(set(ids)) == len(ids)
    kept, other = whole.sample_neighbors(k, per, keep_shape=True, rng_seed=1), "src" if per == "dst" else "dst"
    assert getattr(kept, per).tolist() == getattr(whole, per).tolist()
    assert (getattr(kept, other) >= 0).sum() == (kept.edge_ids >= 0).sum() == np.minimum(degrees, k).sum()
    unique = whole.unique_neighbors(per)
    assert sorted(zip(unique.src, unique.dst)) == sorted(set(zip(model.src, model.dst)))
    assert getattr(whole.sample_nodes(k, per, rng_seed=2), f"num_{per}_nodes") == min(k, (degrees > 0).sum())


def test_small_examples():
    edges = Subgraph.from_coo([1, 2, 4, 4], [1, 2, 2, 4])
    assert edges.edge_mask(pairs=([2, 4], [2, 4])).tolist() == [False, True, False, True]
    for edges in (Subgraph.from_coo([1, 1, 3], [1, 4, 4]), Subgraph.from_csr([0, 0, 2, 2, 3], [1, 4, 4])):
        assert [each.tolist() for each in (edges.src_nodes, edges.dst_nodes, edges.nodes)] == [
            [1, 3],
            [1, 4],
            [1, 4, 3],
        ]
    assert Subgraph.from_csc([0, 0, 2], [5, 6]).dst.tolist() == [1, 1]
    assert Subgraph.from_coo([7, 7, 8], [0, 0, 0]).unique_neighbors(keep_shape=True).src.tolist() == [7, -1, 8]


def test_bias_sets_the_chance_of_a_node():
    edges = Subgraph.from_coo([5, 6, 7, 8], [0] * 4)
    counts = Counter(edges.sample_nodes(1, bias=[1, 0, 2, 5], rng_seed=seed).src[0] for seed in range(800))
    assert 6 not in counts and chisquare([counts[5], counts[7], counts[8]], [100, 200, 500]).pvalue > 0.001


def test_two_node_types_form_no_one_list(path):
    write_papers(path)
    edges = Subgraph(gformat.open(path)[WRITES]).select_nodes(dst=[39, 3])
    assert edges.dst_data["x"][:, 0].tolist() == (2 * edges.dst_nodes).tolist()
    with pytest.raises(gformat.UsageError, match="different node types"):
        edges.nodes.tolist()


def test_selecting_by_the_stored_axis_reads_only_those_rows(model, path):
    part = gformat.open(model.write(path), partitions=[2])
    found = ids_of(Subgraph(part).select_nodes(dst=range(31, 40)).select_nodes(src=range(30, 45)), model)
    assert found == model.edges_between(range(30, 45), range(31, 40)) != []
    with pytest.raises(gformat.MissingPartitionError):
        Subgraph(part).select_nodes(src=[31])


def filtered_in_every_way(whole):
    rows = whole.select_nodes(dst=range(5, 40))
    return [
        whole,
        rows,
        whole.select_nodes(src=range(20), dst=range(10, 50)),
        whole.drop_nodes(src=range(20)),
        whole.expand(src=[7, 3, 7]),
        whole.select_edges(ids=range(30)),
        whole.unique_neighbors(),
        rows.sample_neighbors(2, rng_seed=1),
        rows.sample_neighbors(2, bias="weights", rng_seed=1),
        rows.sample_nodes(5, rng_seed=1),
    ]


@pytest.mark.parametrize("source", ["csc", "csr", "coo"])
def test_subgraphs_and_blocks_pickle(model, path, source):
    for subgraph in filtered_in_every_way(start(model, path, source)):
        assert ids_of(pickle.loads(pickle.dumps(subgraph)), model) == ids_of(subgraph, model) != []
        block = pickle.loads(pickle.dumps(subgraph.to_block()))
        src, dst = block.edge_index
        ends = {"src": block.src_nodes[src], "dst": block.dst_nodes[dst]}
        assert block.edge_ids.tolist() == subgraph.edge_ids.tolist()
        model.check_edges(block.edge_ids, weights=block.weights, time=block.edge_data["time"], **ends)


def test_the_pickle_of_a_whole_graph_holds_no_edges(model, path):
    whole = Subgraph(model.open(path))
    unread = pickle.dumps(whole)
    assert len(whole.src) == len(model.src)
    assert len(pickle.dumps(whole)) < len(unread) + len(model.src)


@pytest.mark.parametrize("access", ["mmap", "read", "direct"])
@pytest.mark.parametrize("stored", [{"layout": "both"}, {"compress": "zstd"}, {"indptr": "sparse"}], ids=str)
def test_results_do_not_depend_on_how_the_file_is_read(model, tmp_path, access, stored):
    plain = model.open(tmp_path / "plain.gf", layout=stored.get("layout", "csc"))
    graph = gformat.open(model.write(tmp_path / "other.gf", **stored), access=access)
    expected = filtered_in_every_way(Subgraph(plain))
    for subgraph, same in zip(filtered_in_every_way(Subgraph(graph)), expected):
        assert ids_of(subgraph, model) == ids_of(same, model) != []
    assert Subgraph(graph).has_edges(model.src, model.dst).all()
    sums = np.zeros(model.x.shape)
    np.add.at(sums, model.dst, model.weights[:, None] * model.x[model.src])
    np.testing.assert_allclose(spmm(graph, graph.node_data["x"], weights=True), sums, rtol=1e-4, atol=1e-4)


@given(
    largest=st.sampled_from([5, 2**20, 2**32 - 1, 2**40]),
    pairs=st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=12),
    listed=st.lists(st.integers(0, 5), max_size=5),
    one_type=st.booleans(),
)
def test_a_block_numbers_nodes_of_any_size_as_they_appear(largest, pairs, listed, one_type):
    nodes = np.array([0, 1, 2**32 % (largest + 1), largest // 2, largest - 1, largest])
    src, dst = nodes[np.array(pairs, int).reshape(-1, 2).T]
    count = largest + 1
    block = Subgraph.from_coo(src, dst, num_nodes=count if one_type else (count, count)).to_block(nodes[listed])
    dst_nodes = list(dict.fromkeys([*nodes[listed], *dst]))
    assert block.dst_nodes.tolist() == dst_nodes
    assert block.src_nodes.tolist() == list(dict.fromkeys([*dst_nodes, *src] if one_type else src))
    assert np.array_equal([block.src_nodes[block.edge_index[0]], block.dst_nodes[block.edge_index[1]]], [src, dst])
