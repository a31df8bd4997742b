"""Trains GraphSAGE on several ranks, each of which fetches only its own partitions of one file.

    torchrun --nproc-per-node 2 examples/train_on_parts.py [GRAPH.gf]

The graph may be a URL. It needs the node data `x`, `y` and `train_mask`, and a partition or more for each rank.
"""

import argparse
import tempfile
import time

import numpy as np
import torch
import torch.distributed as dist
from communities import generate
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.nn import GraphSAGE

import gformat
from gformat.torch import NeighborLoader


def write_example(path):
    src, dst, x, y = generate()
    node_data = {"x": x, "y": y, "train_mask": np.arange(len(y)) % 4 != 0}
    gformat.write(path, src, dst, node_data=node_data, undirected=True, num_partitions=4)
    return path


def fetch_own_part(source, path):
    with gformat.open(source) as whole:  # reads the header alone
        shares = np.array_split(np.arange(whole.num_partitions), dist.get_world_size())
    gformat.fetch(source, path, partitions=shares[dist.get_rank()].tolist())
    return gformat.open(path)


def train(part, classes, epochs, batch_size):
    # The ranks share out the masked nodes, and ask each other for the edges and features that they lack.
    options = {"batch_size": batch_size, "shuffle": True, "node_data": ["x", "y"], "edge_data": []}
    loader = NeighborLoader(part, [15, 10], "train_mask", process_group=dist.group.WORLD, **options)
    model = DistributedDataParallel(GraphSAGE(part.node_data["x"].shape[1], 64, 2, classes))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(epochs):
        started = time.perf_counter()
        counts = torch.zeros(2)
        for batch in loader:
            scores = model(batch.x.float(), batch.edge_index)[: batch.batch_size]
            labels = batch.y[: batch.batch_size].flatten().long()
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(scores, labels).backward()
            optimizer.step()
            counts += torch.tensor([batch.batch_size, (scores.argmax(1) == labels).sum()])
        dist.all_reduce(counts)
        seeds, correct = counts.tolist()
        if dist.get_rank() == 0:
            rate = seeds / (time.perf_counter() - started)
            print(f"epoch {epoch}: {seeds:.0f} seeds, {rate:.0f} a second, accuracy {correct / seeds:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graph", nargs="?", help="a .gf file or its URL; by default, a generated graph")
    parser.add_argument("--classes", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=128, help="on each rank")
    args = parser.parse_args()
    dist.init_process_group("gloo")
    with tempfile.TemporaryDirectory() as folder:
        source = args.graph or write_example(f"{folder}/whole.gf")
        with fetch_own_part(source, f"{folder}/part.gf") as part:
            train(part, args.classes, args.epochs, args.batch_size)
    dist.destroy_process_group()
