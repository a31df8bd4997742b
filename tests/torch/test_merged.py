import numpy as np
import pytest
import torch

import gformat
from gformat.torch import LinkNeighborLoader, NeighborLoader
from tests.graphs import WRITES, write_papers
from tests.torch.batches import exactly


@pytest.fixture
def papers(path):
    features = {"author": {"x": -np.arange(30.0)}, "paper": {"x": np.arange(40.0), "pages": np.arange(40)}}
    ends = write_papers(path)
    gformat.update(path, node_data=features["author"], node_type="author")
    gformat.update(path, node_data=features["paper"], node_type="paper")
    return gformat.open(path), ends


@pytest.mark.parametrize("seeds", ["author", "paper"])
def test_one_edge_list_has_the_edges_of_the_typed_batch(papers, seeds):
    graph, ends = papers
    options = {"batch_size": 20, "seed": 1, "input_nodes": seeds}
    typed = exactly(2, NeighborLoader(graph, [2, 2], **options))
    for expected, batch in zip(typed, NeighborLoader(graph, [2, 2], merge_relations=True, **options), strict=True):
        assert torch.equal(batch.n_id[: batch.batch_size], batch.input_id) and "pages" not in batch
        assert batch.node_type[: batch.batch_size].unique().tolist() == [graph.node_types.index(seeds)]
        is_paper = batch.node_type == graph.node_types.index("paper")
        assert torch.equal(batch.x, torch.where(is_paper, batch.n_id, -batch.n_id).double())
        for number, key in enumerate(graph.relations):
            ids, edges = batch.e_id[batch.edge_type == number], batch.edge_index[:, batch.edge_type == number]
            assert torch.equal(ids, expected[key].e_id)
            assert batch.n_id[edges].tolist() == [each[ids.numpy()].tolist() for each in ends[key]]


def test_links_in_one_edge_list(papers):
    graph, ends = papers
    for batch in exactly(2, LinkNeighborLoader(graph, [2], WRITES, batch_size=75, merge_relations=True)):
        assert batch.n_id[batch.edge_label_index].tolist() == [each[batch.input_id].tolist() for each in ends[WRITES]]
        types = [[graph.node_types.index(name)] * 75 for name in WRITES[::2]]
        assert batch.node_type[batch.edge_label_index].tolist() == types


def test_a_joint_fanout_counts_all_relations_together(papers):
    loader = NeighborLoader(papers[0], [3], "paper", batch_size=40, joint_fanout=True, merge_relations=True)
    (batch,) = loader
    assert batch.edge_index[1].bincount().max() == 3 and len(batch.edge_type.unique()) == 2


def test_codes_of_different_labels_are_not_mixed(path):
    write_papers(path)
    gformat.update(path, node_data={"kind": ["b"] * 30}, node_type="author")
    gformat.update(path, node_data={"kind": ["a"] * 40}, node_type="paper")
    assert "kind" not in next(iter(NeighborLoader(path, [1], "paper", merge_relations=True)))


def test_data_that_only_some_types_have_is_refused_by_name(papers):
    with pytest.raises(gformat.UsageError, match="'pages'"):
        NeighborLoader(papers[0], [1], "paper", node_data=["pages"], merge_relations=True)


def test_a_bidirectional_batch_can_be_merged(papers):
    graph, _ = papers
    options = {"batch_size": 40, "seed": 1, "subgraph_type": "bidirectional"}
    (typed,), (batch,) = (
        NeighborLoader(graph, [2], "paper", merge_relations=each, **options) for each in (False, True)
    )
    for number, key in enumerate(graph.relations):
        expected = [typed[name].n_id[nodes].tolist() for name, nodes in zip(key[::2], typed[key].edge_index)]
        assert batch.n_id[batch.edge_index[:, batch.edge_type == number]].tolist() == expected != [[], []]
