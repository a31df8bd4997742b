"""Real files against their published counts. Skipped where the folder is absent."""

import numpy as np
import pytest

import gformat
from tests.graphs import edge_list


def test_every_file_gives_its_counts_or_an_error(corpus, corpus_graphs, path, caplog):
    for entry in corpus_graphs:
        file = corpus / entry["file"]
        if entry.get("expect_error"):
            with pytest.raises(gformat.InputError):
                gformat.convert(file, path, force=True)
            continue
        options = {"relation": 1} if "relations" in entry else {}
        if entry["format"] == "ogb-raw":  # its counts are those of the edges as listed
            options["directed"] = True
        gformat.convert(file, path, force=True, num_partitions=3, **options)
        graph = gformat.open(path)
        gformat.validate(path)
        assert not [record for record in caplog.records if record.levelname == "WARNING"], file
        assert graph.num_edges == entry["edges"], file
        counts = {entry.get("declared_nodes"), entry.get("distinct_nodes"), entry.get("max_id", -1) + 1}
        assert graph.num_nodes in counts | {entry.get("bipartite", {}).get("total_if_separate")}, file
        if "relations" in entry:
            assert len(graph.relations) == entry["relations"], file
            continue
        edges = graph.edges()
        if "weight_sum" in entry:
            assert edges.weights.sum(dtype=np.float64) == pytest.approx(entry["weight_sum"], rel=1e-5), file
        for name, ends in ("max_in_degree", edges.dst), ("max_out_degree", edges.src):
            assert name not in entry or np.bincount(ends).max() == entry[name], file


@pytest.mark.parametrize("partitions", [1, 8])
@pytest.mark.parametrize("name", ["wiki-Vote.txt", "git_edges.csv", "cora.cites"])
def test_edge_lists_equal_an_independent_reading(corpus, path, name, partitions):
    csv = name.endswith(".csv")
    pairs = np.loadtxt(corpus / name, np.int64, delimiter="," if csv else None, skiprows=int(csv))
    for layout in ("csc", "csr"):
        gformat.convert(corpus / name, path, ids="keep", num_partitions=partitions, layout=layout, force=True)
        assert edge_list(path) == list(map(tuple, pairs.tolist()))


def test_a_node_table_joins_by_id(corpus, path):
    gformat.convert(corpus / "cora.cites", path, node_data=corpus / "cora.content")
    graph = gformat.open(path)
    lines = [line.split() for line in (corpus / "cora.content").read_text().splitlines()]
    nodes = graph.ids.from_original([int(line[0]) for line in lines])
    np.testing.assert_array_equal(graph.node_data["x"][nodes], np.array([line[1:-1] for line in lines], np.float32))
    labels = graph.node_data["y"]
    assert [labels.labels[code] for code in labels[nodes]] == [line[-1] for line in lines]
