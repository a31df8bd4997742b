"""What `reuse_draws` does to a model's accuracy."""

import numpy as np
from bench_quantizing import CORA

import gformat


def _train(path, cora, seed, reuse_draws):
    """Small batches of all nodes but the test set's, so that an epoch has many steps to reuse draws in."""
    import torch
    from torch_geometric.nn import GraphSAGE

    from gformat.torch import NeighborLoader

    torch.manual_seed(seed)
    options = {"batch_size": 32, "shuffle": True, "seed": seed, "reuse_draws": reuse_draws}
    loader = NeighborLoader(path, [3, 2], ~cora["test_mask"], **options)
    model = GraphSAGE(cora["x"].shape[1], 32, 2, int(cora["y"].max()) + 1, dropout=0.5)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)

    def predict(batch):
        return model(batch.x, batch.edge_index)[: batch.batch_size], batch.y[: batch.batch_size].long()

    for _ in range(3):
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(*predict(batch)).backward()
            optimizer.step()
    model.eval()
    (batch,) = NeighborLoader(path, [-1, -1], cora["test_mask"], batch_size=len(cora["y"]))
    scores, labels = predict(batch)
    return (scores.argmax(1) == labels).float().mean().item()


def accuracy(inputs, seeds=5):
    if not inputs.corpus:
        return
    cora = dict(np.load(inputs.corpus / CORA))
    cora["test_mask"] = cora["test_mask"].astype(bool)
    path = inputs.data / "cora.gf"
    data = {"x": (cora["x"] != 0).astype(np.float32), "y": cora["y"]}
    gformat.write(path, *cora["edges"], num_nodes=len(cora["y"]), node_data=data, force=True)
    yield "`reuse_draws`", f"Cora's test accuracy, {seeds} seeds"
    for reuse_draws in (1, 16, 256):
        found = 100 * np.array([_train(path, cora, seed, reuse_draws) for seed in range(seeds)])
        yield str(reuse_draws), f"{found.mean():.1f}% ± {found.std(ddof=1):.1f}"
