"""What only a GPU can show. Batches on the device are compared with those of the same loader on the host."""

import copy
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader as PygLoader
from torch_geometric.nn import GraphSAGE
from torch_geometric.transforms import ToDevice

import gformat
from gformat.torch import DataLoader, LinkNeighborLoader, NeighborLoader, to_pyg
from gformat.torch._loaders.device import Transfer
from tests.graphs import WRITES, random_model, write_papers
from tests.torch.batches import exactly
from tests.torch.small_graphs import contents, first, in_memory, plain, ring, typed

WAYS = [{}, {"threads": 0}, {"threads": 3}, {"num_workers": 1}, {"num_workers": 1, "pin_memory": True}]
BUSY_CYCLES = 20_000_000  # about 10 ms, in which the loader gets far ahead of the device


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """A test that takes it also runs on the host, which keeps it working where there is no GPU."""
    return request.param


@pytest.fixture(autouse=True)
def needs_a_gpu(request):
    device = request.getfixturevalue("device") if "device" in request.fixturenames else "cuda"
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


def tensors_of(batch):
    return {
        (place, name): value
        for place, store in enumerate(batch.stores)
        for name, value in store.items()
        if torch.is_tensor(value)
    }


def assert_same_batches(loader, on_host, *, on_gpu=None):
    """`on_gpu` names the tensors that must be on the device, if not all."""
    expected = list(on_host)
    assert expected
    for batch, twin in zip(loader, expected, strict=True):
        found = tensors_of(batch)
        for (_, name), tensor in found.items():
            assert tensor.is_cuda == (on_gpu is None or name in on_gpu), name
        torch.testing.assert_close(found, tensors_of(twin), rtol=0, atol=0, check_device=False)


@pytest.fixture
def wide():
    """Its features are large enough to be gathered by a kernel, into pinned memory."""
    return ring(wide=torch.randn(8, 1 << 20))


@pytest.mark.parametrize("options", WAYS, ids=str)
def test_batches_on_a_gpu_equal_those_on_the_host(given, wide, options):
    graph = given(wide)
    loader = NeighborLoader(graph, [1], seed=0, device="cuda", **options)
    assert_same_batches(loader, NeighborLoader(graph, [1], seed=0))


@pytest.mark.parametrize("own_stream", [False, True])
@pytest.mark.parametrize("options", WAYS, ids=str)
def test_a_dropped_batch_lasts_until_the_device_has_read_it(given, wide, options, own_stream):
    graph = given(wide)
    expected = [batch.wide for batch in exactly(8, NeighborLoader(graph, [1], seed=0))]
    copies = torch.empty(8, 2, 1 << 20, device="cuda")
    stream = torch.cuda.Stream() if own_stream else torch.cuda.current_stream()
    with torch.cuda.stream(stream):
        for step, batch in enumerate(NeighborLoader(graph, [1], seed=0, device="cuda", **options)):
            torch.cuda._sleep(BUSY_CYCLES)
            copies[step] = batch.wide
    stream.synchronize()
    assert torch.equal(copies.cpu(), torch.stack(expected))


@pytest.mark.parametrize("options", [{}, {"threads": 2}, {"num_workers": 1}], ids=str)
def test_a_pinned_batch_lasts_until_the_users_own_copy_is_done(given, wide, options):
    graph = given(wide)
    expected = [batch.wide for batch in exactly(8, NeighborLoader(graph, [1], seed=0))]
    copies = []
    for batch in NeighborLoader(graph, [1], seed=0, pin_memory=True, **options):
        assert all(tensor.is_pinned() for tensor in tensors_of(batch).values())
        torch.cuda._sleep(BUSY_CYCLES)
        copies.append(batch.wide.to("cuda", non_blocking=True))
    assert torch.equal(torch.stack(copies).cpu(), torch.stack(expected))


@pytest.mark.parametrize("options", [{}, {"threads": 0}], ids=str)
def test_a_transform_may_start_a_copy_of_its_own(given, wide, options):
    graph = given(wide)

    def transform(batch):
        torch.cuda._sleep(BUSY_CYCLES)
        return ToDevice("cuda", non_blocking=True)(batch)

    expected = [batch.wide for batch in exactly(8, NeighborLoader(graph, [1], seed=0))]
    loader = NeighborLoader(graph, [1], seed=0, device="cuda", transform=transform, **options)
    assert torch.equal(torch.stack([batch.wide for batch in loader]).cpu(), torch.stack(expected))


@pytest.mark.parametrize(
    ("written", "opened"),
    [
        ({}, {"access": "read"}),
        ({}, {"access": "direct"}),
        ({"compress": True}, {}),
        ({"feature_dtype": "bfloat16"}, {}),
        ({"feature_dtype": "qint4"}, {}),
    ],
    ids=str,
)
def test_every_kind_of_file_reaches_the_gpu(model, path, written, opened):
    graph = gformat.open(model.write(path, **written), **opened)
    options = {"batch_size": 16, "seed": 0}
    loader = NeighborLoader(graph, [3, 2], device="cuda", **options)
    assert_same_batches(loader, NeighborLoader(graph, [3, 2], **options))


@pytest.mark.parametrize("written", [{}, {"feature_dtype": "qint8"}, {"feature_dtype": "qint4"}], ids=str)
@pytest.mark.parametrize("free", [0, 1 << 18, 1 << 30])
def test_the_card_may_keep_none_some_or_all_of_the_features(path, monkeypatch, written, free):
    random = np.random.default_rng(0)
    node_data = {"x": random.random((4000, 65), np.float32)}
    gformat.write(path, *random.integers(0, 4000, (2, 40_000)), node_data=node_data, **written)
    monkeypatch.setattr(Transfer, "free_bytes", lambda _: free)
    same = {"batch_size": 500, "seed": 0}
    on_host = list(NeighborLoader(path, [5, 5], **same))
    for ours, expected in zip(NeighborLoader(path, [5, 5], device="cuda", threads=4, **same), on_host, strict=True):
        assert ours.x.is_cuda and torch.equal(ours.x.cpu(), expected.x)


@pytest.mark.parametrize("options", [{}, {"merge_relations": True}], ids=str)
def test_links_between_types_reach_the_gpu(path, options):
    write_papers(path)
    options = options | {"edge_label_index": WRITES, "neg_sampling": "binary", "batch_size": 32, "seed": 0}
    loader = LinkNeighborLoader(path, [3, 2], device="cuda", **options)
    assert_same_batches(loader, LinkNeighborLoader(path, [3, 2], **options))


def test_empty_and_sparse_tensors_reach_the_gpu(given):
    graph = given(ring(edge_attr=torch.ones(8, 3), words=torch.eye(8).to_sparse_csr(), num_nodes=8))
    assert_same_batches(NeighborLoader(graph, [0], seed=0, device="cuda"), NeighborLoader(graph, [0], seed=0))


@pytest.mark.parametrize("options", [{}, {"pin_memory": True}], ids=str)
def test_a_tensor_frame_reaches_the_gpu(given, options):
    frames = pytest.importorskip("torch_frame")
    frame = frames.TensorFrame({frames.numerical: ring().x}, {frames.numerical: ["a"]})
    batch = first(NeighborLoader(given(ring(tf=frame)), [1], [3], device="cuda", **options))
    assert batch.tf.device.type == "cuda"
    assert batch.tf.cpu() == frame[batch.n_id.cpu()]


@pytest.mark.parametrize("options", [{}, {"threads": 2}, {"num_workers": 1}], ids=str)
@pytest.mark.parametrize("moved", [("x", "y"), ("x", "y", "edge_index", "attr", "time", "edge_weight")], ids=len)
def test_a_data_may_be_on_the_gpu_already(graph, moved, options):
    """As in PyG's own example for Reddit."""
    data = to_pyg(graph)
    mask = data.y > 1
    same = {"batch_size": 16, "seed": 0, "weight_attr": "edge_weight"}
    loader = NeighborLoader(copy.copy(data).to("cuda", *moved), [3, 2], mask.cuda(), **same, **options)
    assert_same_batches(loader, NeighborLoader(data, [3, 2], mask, **same), on_gpu=moved)


def test_links_and_their_labels_may_be_on_the_gpu(graph):
    def loader(data):
        links = {"edge_label_index": data.edge_index, "edge_label": data.edge_weight, "edge_label_time": data.time}
        options = {"neg_sampling": "binary", "time_attr": "time", "batch_size": 128, "seed": 0, "device": data.x.device}
        return LinkNeighborLoader(data, [3], **links, **options)

    assert_same_batches(loader(to_pyg(graph).cuda()), loader(to_pyg(graph)))


def devices_of(batch):
    return {tensor.device.type for tensor in tensors_of(batch).values()}


@pytest.mark.parametrize("make", [plain, typed])
@pytest.mark.parametrize(
    ("kind", "options"),
    [("mmap", {}), ("mmap", {"threads": 3}), ("mmap", {"num_workers": 1}), ("read", {}), ("set", {}), ("list", {})],
    ids=str,
)
def test_whole_graphs_reach_the_device(path, device, make, kind, options):
    graphs = make()
    gformat.write_graphs(path, graphs, num_partitions=2)
    source = {"set": in_memory(graphs), "list": graphs}.get(kind) or gformat.open(path, access=kind)
    batches = exactly(5, DataLoader(source, 5, follow_batch=["x"], device=device, **options))
    assert all(devices_of(batch) == {device} for batch in batches)
    assert list(map(contents, batches)) == list(map(contents, PygLoader(graphs, 5, follow_batch=["x"])))
    if make is plain:  # PyG cannot take apart a batch of its own that has a node type without data
        assert [contents(graph) for batch in batches for graph in batch.to_data_list()] == list(map(contents, graphs))


@pytest.mark.parametrize("options", [{}, {"threads": 0}, {"threads": 3}], ids=str)
def test_a_dropped_batch_of_whole_graphs_lasts_until_the_device_has_read_it(path, device, options):
    """Its features are large enough to be copied into pinned memory."""
    x = torch.randn(16, 2, 1 << 17)
    gformat.write_graphs(path, [Data(x=each) for each in x])
    copies = torch.empty(8, 4, 1 << 17, device=device)
    for step, batch in enumerate(DataLoader(path, 2, device=device, **options)):
        if device == "cuda":
            torch.cuda._sleep(BUSY_CYCLES)
        copies[step] = batch.x
    assert torch.equal(copies.cpu().view_as(x), x)


def test_texts_of_whole_graphs_stay_on_the_host(path, device):
    graphs = [Data(pos=torch.rand(n, 3), smiles="C" * n, names=["c"] * n) for n in (2, 4, 5)]
    gformat.write_graphs(path, graphs)
    (batch,) = DataLoader(path, 3, device=device)
    assert devices_of(batch) == {device}
    assert contents(batch) == contents(first(PygLoader(graphs, 3)))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("options", [{}, {"threads": 2}, {"num_workers": 1}], ids=str)
def test_ragged_columns_reach_the_device(given, device, options):
    """Lists of tensors and sparse features move, and texts stay as they are."""
    points = [torch.rand(node % 3, 2) for node in range(8)]
    data = ring(points=points, title=list("abcdefgh"), words=torch.eye(8).to_sparse_csr())
    for batch in exactly(2, NeighborLoader(given(data), [1], batch_size=4, device=device, **options)):
        nodes = batch.n_id.tolist()
        assert devices_of(batch) == {each.device.type for each in batch.points} == {device}
        assert [each.tolist() for each in batch.points] == [points[node].tolist() for node in nodes]
        assert batch.title == [data.title[node] for node in nodes]
        assert torch.equal(batch.words.to_dense().cpu(), torch.eye(8)[nodes])


def test_training_gives_the_same_model_as_with_plain_copies(path):
    random_model(2000, 20000).write(path)

    def train(**options):
        torch.manual_seed(0)
        network = GraphSAGE(3, 16, num_layers=2, out_channels=5).double().cuda()
        optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
        for batch in NeighborLoader(path, [5, 5], batch_size=100, shuffle=True, seed=0, **options):
            batch = batch.to("cuda")
            optimizer.zero_grad()
            scores = network(batch.x.double(), batch.edge_index)
            torch.nn.functional.cross_entropy(scores[:100], batch.y[:100]).backward()
            optimizer.step()
        return network.state_dict()

    torch.testing.assert_close(train(device="cuda", threads=3), train())


def test_a_dropped_pass_leaves_no_thread_and_no_memory_on_the_device(given, wide):
    loader = NeighborLoader(given(wide), [1], device="cuda")
    before = torch.cuda.memory_allocated()
    assert first(loader).wide.is_cuda
    del loader  # which keeps a file's features there
    assert torch.cuda.memory_allocated() <= before
    assert not [each for each in threading.enumerate() if each.name.startswith("gformat-loader")]


def test_later_passes_use_the_device_memory_of_earlier_ones(wide):
    loader = NeighborLoader(wide, [1], device="cuda")
    torch.cuda.empty_cache()
    before = torch.cuda.memory_reserved()
    for _ in range(20):
        for batch in loader:
            batch_bytes = batch.wide.nbytes
    assert torch.cuda.memory_reserved() - before < 12 * batch_bytes


def test_a_gpu_that_is_not_there_is_named_at_once():
    count = torch.cuda.device_count()
    with pytest.raises(gformat.UsageError, match=f"cuda:{count}"):
        NeighborLoader(ring(), [1], device=f"cuda:{count}")


def test_aggregation_refuses_tensors_on_a_gpu(graph):
    with pytest.raises(gformat.UsageError, match="CPU"):
        gformat.torch.spmm(graph, torch.ones(graph.num_nodes, 2, device="cuda"))


WITH_NCCL = """
import os, sys, torch, torch.distributed as dist
from gformat.torch import NeighborLoader

os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
path = sys.argv[1]
dist.init_process_group("nccl", f"file://{path}.rendezvous", rank=0, world_size=1, device_id=torch.device("cuda:0"))
options = {"batch_size": 16, "seed": 0}
loader = NeighborLoader(path, [3, 2], process_group=dist.group.WORLD, device="cuda", **options)
for batch, expected in zip(loader, NeighborLoader(path, [3, 2], **options), strict=True):
    dist.all_reduce(batch.x)
    print(torch.equal(batch.x.cpu(), expected.x))
dist.destroy_process_group()
"""


def test_a_rank_samples_beside_a_group_for_gpus(model, path):
    done = subprocess.run([sys.executable, "-c", WITH_NCCL, model.write(path)], capture_output=True, text=True)
    assert done.stdout.split()[-4:] == ["True"] * 4, done.stderr
