"""Compares the batches of a loader, ours or PyG's, with the model of its graph."""


def check_batch(batch, model):
    ids, nodes = batch.e_id.numpy(), batch.n_id.numpy()
    src, dst = nodes[batch.edge_index.numpy()]
    model.check_edges(ids, src=src, dst=dst, weights=batch.edge_weight, attr=batch.attr)
    assert batch.x.tolist() == model.x[nodes].tolist()
    assert sum(batch.num_sampled_nodes) == batch.num_nodes == len(nodes)
    assert sum(batch.num_sampled_edges) == len(ids)


def exactly(count, loader):
    """The batches of one epoch. Counting them keeps a loop of assertions from passing on an empty loader."""
    batches = list(loader)
    assert len(batches) == count
    return batches
