"""A generated graph for the examples to learn from: most edges stay within a community, and `y` names it."""

import numpy as np

import gformat


def write_communities(path, num_nodes=3000, communities=5):
    rng = np.random.default_rng(0)
    y = np.arange(num_nodes) % communities
    src, dst = rng.integers(num_nodes, size=(2, 5 * num_nodes))
    dst = np.where(rng.random(len(src)) < 0.9, dst - y[dst] + y[src], dst)
    x = rng.normal(np.eye(16)[y], 1.0).astype(np.float32)
    gformat.write(path, src, dst, node_data={"x": x, "y": y}, undirected=True, num_partitions=4)
    return path
