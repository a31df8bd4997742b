"""An epoch of batches that end up on a GPU, alone or with a training step for each."""

from pathlib import Path

import torch
from loader_work import check_batch
from our_work import make_loader
from torch_geometric.nn import GraphSAGE

from gformat.torch._loaders import resident

CLASSES = 47


def _trainer():
    network = GraphSAGE(128, 256, num_layers=3, out_channels=CLASSES).cuda()
    optimizer = torch.optim.Adam(network.parameters())

    def step(batch):
        optimizer.zero_grad()
        scores = network(batch.x, batch.edge_index)[: batch.batch_size]
        labels = batch.n_id[: batch.batch_size] % CLASSES
        torch.nn.functional.cross_entropy(scores, labels).backward()
        optimizer.step()

    return step


def epoch(threads, folder, options, train, repeats, share, preloaded):
    """An epoch has the standard seeds `repeats` times.

    share: of the features, that the loader may keep on the device; by default it decides.
    preloaded: the batches are on the device beforehand, which leaves only the model's time.
    """
    if share is not None:
        resident.SHARE = share * Path(folder, "x.npy").stat().st_size / torch.cuda.mem_get_info()[0]
    batches = make_loader(folder, repeats, seed=0, **options)
    if preloaded:
        batches = [batch.cuda() for batch in batches]
    step = _trainer()
    yield
    while True:
        edges = 0
        for batch in batches:
            on_gpu = batch.to("cuda", non_blocking=True)
            edges += on_gpu.num_edges
            if train:
                step(on_gpu)
        torch.cuda.synchronize()
        yield
        check_batch(folder, on_gpu.clone().cpu())
        yield {"edges": edges}
