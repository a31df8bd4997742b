"""Batches of whole graphs, against those of PyG's own loader."""

import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import Subset
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader as PygLoader

import gformat
from conformance.run import SUITE
from gformat.torch import DataLoader, GraphDataset, from_pyg
from tests.graphs import small_graphs
from tests.torch.small_graphs import contents, in_memory, plain, typed


def assert_as_pyg(source, graphs, **options):
    ours = list(DataLoader(source, 5, **options))
    theirs = list(PygLoader(graphs, 5, **options))
    assert list(map(contents, ours)) == list(map(contents, theirs))
    for own, other in zip(ours, theirs):
        assert own.num_graphs == other.num_graphs
        if isinstance(other, Data):  # PyG cannot take apart one that has a node type without data
            assert list(map(contents, own.to_data_list())) == list(map(contents, other.to_data_list()))


@pytest.fixture
def path(tmp_path):
    gformat.write_graphs(tmp_path / "c.gf", plain(), num_partitions=3)
    return tmp_path / "c.gf"


@pytest.mark.parametrize("make", [plain, typed])
@pytest.mark.parametrize(
    "options",
    [{}, {"num_partitions": 30, "index_dtype": "int64"}, {"num_partitions": 3, "compress": True}, {"indptr": "sparse"}],
    ids=str,
)
def test_a_files_batches_are_pygs(tmp_path, make, options):
    graphs = make()
    gformat.write_graphs(tmp_path / "c.gf", graphs, **options)
    assert_as_pyg(tmp_path / "c.gf", graphs, follow_batch=["x", "y"], exclude_keys=["number"])
    assert list(map(contents, GraphDataset(tmp_path / "c.gf"))) == list(map(contents, graphs))
    batch = next(iter(DataLoader(tmp_path / "c.gf", 9)))
    assert list(map(contents, batch.to_data_list())) == list(map(contents, graphs[:9]))


@pytest.mark.parametrize("make", [plain, typed])
def test_a_data_set_in_memory_and_a_batch_are_written_as_their_graphs_are(tmp_path, make):
    graphs = make()
    gformat.write_graphs(tmp_path / "set.gf", in_memory(graphs)[[7, 2, 11]])
    assert_as_pyg(tmp_path / "set.gf", [graphs[7], graphs[2], graphs[11]])
    from_pyg(next(iter(DataLoader(in_memory(graphs), 23))), tmp_path / "batch.gf")
    assert_as_pyg(tmp_path / "batch.gf", graphs)


def test_numbers_and_texts_come_as_in_pygs_batches(tmp_path):
    graphs = [Data(pos=torch.rand(n, 3), y=n / 2, smiles="C" * n, names=["c"] * n) for n in (2, 4, 5)]
    gformat.write_graphs(tmp_path / "c.gf", graphs)
    assert list(map(contents, DataLoader(tmp_path / "c.gf", 2))) == list(map(contents, PygLoader(graphs, 2)))


def test_a_batch_that_has_changed_is_refused(tmp_path):
    batch = Batch.from_data_list(plain())
    batch.extra = batch.x + 1
    with pytest.raises(gformat.UsageError, match="'extra' has changed"):
        from_pyg(batch, tmp_path / "c.gf")


def test_rows_by_source_give_the_same_edges(tmp_path):
    gformat.write_graphs(tmp_path / "c.gf", plain(), layout="csr")
    for access in ("mmap", "read"):
        (batch,) = DataLoader(gformat.open(tmp_path / "c.gf", access=access), 23)
        assert contents(batch.sort(sort_by_row=False).edge_index) == contents(Batch.from_data_list(plain()).edge_index)


@pytest.mark.parametrize("make", [plain, typed])
def test_lists_data_sets_and_subsets_give_pygs_batches(make):
    graphs = make()
    for number, graph in enumerate(graphs):
        graph.name = f"m{number}"
        graph.node_stores[-1].pos = torch.rand(graph.node_stores[-1].num_nodes, 2)
    dataset = in_memory(graphs).shuffle()[3:]
    for source in (make(), graphs, dataset, Subset(dataset, [5, -1, 0, 2, 3, 4])):
        assert_as_pyg(source, source, follow_batch=["x"], exclude_keys=["y"])


def test_changes_after_the_loader_was_made_show():
    graphs = plain()
    dataset = in_memory(graphs)
    loaders = DataLoader(graphs, 23), DataLoader(dataset, 23)
    graphs[0].number = torch.tensor([-1])
    dataset._data.number = dataset._data.number - 1
    assert [next(iter(loader)).number[0] for loader in loaders] == [-1, -1]
    dataset.transform = abs
    with pytest.raises(gformat.UsageError, match="has changed"):
        iter(loaders[1])


class Pair(Data):
    def __inc__(self, key, value, *args, **kwargs):
        return 100 if key == "number" else super().__inc__(key, value, *args, **kwargs)


def with_faces(graph):
    graph.face = graph.edge_index[[0, 1, 0]]
    return graph


def test_what_only_pyg_can_batch_is_left_to_it(path, tmp_path):
    pairs = [Pair(**graph.to_dict()) for graph in plain()]
    for source in (pairs, in_memory(pairs), GraphDataset(path, transform=with_faces)[2:]):
        assert_as_pyg(source, source)
    for graphs, name in ((pairs, "number"), (list(map(with_faces, plain())), "face")):
        with pytest.raises(gformat.InputError, match=f"graph 0: PyG shifts '{name}'"):
            gformat.write_graphs(tmp_path / "no.gf", graphs)


def numbers(batches):
    return [batch.number.tolist() for batch in batches]


def test_the_data_set_slices_shuffles_and_reports(path):
    gformat.update(path, graph_data={"y": np.arange(23) % 4, "train_mask": np.arange(23) < 3})
    dataset = pickle.loads(pickle.dumps(GraphDataset(path)))
    assert (len(dataset), dataset.num_features, dataset.num_edge_features, dataset.num_classes) == (23, 3, 2, 4)
    shuffled, order = dataset.shuffle(return_perm=True)
    assert numbers(DataLoader(shuffled[:0.5], 23)) == [order[:12].tolist()] == [shuffled[:12].number.tolist()]
    assert numbers(DataLoader(path, 23, graphs="train_mask")) == [[0, 1, 2]]
    assert numbers(DataLoader(dataset[1:], 23, graphs=[-1, 0])) == [[22, 1]]
    assert DataLoader(dataset[[4, 5]]).dataset[1].number == 5
    part = gformat.open(path, partitions=[1])
    assert numbers(DataLoader(part, 23)) == [list(range(*part.graphs.bounds[1:3]))]


@pytest.mark.parametrize("size", [{"batch_size": 4}, {"max_nodes": 12}], ids=str)
def test_it_gets_threads_workers_devices_and_resuming(path, size):
    same = {"shuffle": True, "seed": 0, **size}
    expected = list(map(contents, DataLoader(path, **same)))
    direct = gformat.open(path, access="direct", cache="1M")
    for source, options in ((path, {"num_workers": 1}), (path, {"threads": 2}), (direct, {})):
        assert list(map(contents, DataLoader(source, **same, **options))) == expected
    stopped, resumed = (DataLoader(path, shuffle=True, **size) for _ in range(2))
    batches = iter(stopped)
    next(batches)
    resumed.load_state_dict(stopped.state_dict())
    assert numbers(resumed) == numbers(batches)
    assert next(iter(DataLoader(path, device="meta", **size))).x.is_meta


@pytest.mark.parametrize(("max_nodes", "world_size"), [(6, 1), (7, 3), (60, 4), (10_000, 2)])
def test_a_budget_gives_ranks_equal_steps_and_work(tmp_path, max_nodes, world_size):
    gformat.write_graphs(tmp_path / "c.gf", [each | {"number": i} for i, each in enumerate(small_graphs(300))])
    options = {"max_nodes": max_nodes, "shuffle": True, "world_size": world_size}
    loaders = [DataLoader(tmp_path / "c.gf", rank=rank, **options) for rank in range(world_size)]
    orders = []
    for _ in range(2):
        shares = list(map(list, loaders))
        assert {len(share) for share in shares} == {len(loaders[0])}
        orders.append([number for share in shares for batch in numbers(share) for number in batch])
        assert sorted(orders[-1]) == list(range(300))
        sizes = [batch.num_nodes for share in shares for batch in share]
        assert max(sizes) <= max_nodes and max(sizes) - min(sizes) <= 6
        assert len(sizes) == world_size or sum(sizes) > 0.6 * max_nodes * len(sizes)
    assert orders[0] != orders[1]


def test_bad_options_and_files_are_refused(path):
    for options, message in (
        ({"max_nodes": 5}, "has 6 nodes, but max_nodes is 5"),
        ({"max_nodes": 50, "batch_size": 3}, "leave out batch_size"),
        ({"disjoint": True}, "no option 'disjoint'"),
    ):
        with pytest.raises(gformat.UsageError, match=message):
            DataLoader(path, **options)
    with pytest.raises(gformat.UsageError, match="no collection"):
        DataLoader(SUITE / "valid" / "example.gf")
    for name in ("I18-fall", "I19-graph", "I19-partition"):
        with pytest.raises(gformat.FormatError, match=name[:3]):
            list(DataLoader(SUITE / "invalid" / f"{name}.gf", 2))
