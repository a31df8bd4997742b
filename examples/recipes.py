"""Published samplers, each written as a few steps of `gformat.ops`. `rng` is a NumPy generator.

Layer-wise recipes give their blocks from the input layer to the output layer. All read in-edges, from the CSC layout.
"""

import numpy as np

from gformat.ops import HashTable, OrderedSet, Subgraph


def next_seed(rng):
    return int(rng.integers(2**63))


def graphsage(g, seeds, fanouts, rng):
    blocks = []
    for fanout in fanouts:
        edges = Subgraph(g).select_nodes(dst=seeds).sample_neighbors(fanout, rng_seed=next_seed(rng))
        blocks.insert(0, edges.to_block(dst=seeds))
        seeds = blocks[0].src_nodes
    return blocks


def fastgcn(g, seeds, sizes, importance, rng):
    """`importance` has a fixed weight per node, such as its out-degree."""
    blocks = []
    for size in sizes:
        edges = Subgraph(g).select_nodes(dst=seeds)
        edges = edges.sample_nodes(size, bias=importance[edges.src_nodes], rng_seed=next_seed(rng))
        blocks.insert(0, edges.to_block(dst=seeds))
        seeds = blocks[0].src_nodes
    return blocks


def ladies(g, seeds, sizes, rng):
    """Gives each block with its edges' new weights. The graph needs weights above 0."""
    layers = []
    for size in sizes:
        edges, chance = Subgraph(g).select_nodes(dst=seeds), HashTable()
        chance.update(edges.src, edges.weights**2, "add")
        block = edges.sample_nodes(size, bias=chance[edges.src_nodes], rng_seed=next_seed(rng)).to_block(dst=seeds)
        weights, rows = block.weights / chance[block.src_nodes[block.edge_index[0]]], block.edge_index[1]
        layers.insert(0, (block, weights / np.bincount(rows, weights)[rows]))
        seeds = block.src_nodes
    return layers


def neighborhoods(g, groups, nodes, fanouts, rng):
    """For all groups at once, the subgraph that each one's neighbourhood induces: groups, nodes and `edge_index`."""
    reached, done = OrderedSet(groups * g.num_nodes + nodes), 0
    for fanout in fanouts:
        (groups, nodes), done = np.divmod(reached.keys()[done:], g.num_nodes), len(reached)
        edges = Subgraph(g).expand(dst=nodes).sample_neighbors(fanout, rng_seed=next_seed(rng))
        reached.insert(groups[edges.owners] * g.num_nodes + edges.src)
    groups, nodes = np.divmod(reached.keys(), g.num_nodes)
    edges = Subgraph(g).expand(dst=nodes)
    edge_index = np.stack([reached.index(groups[edges.owners] * g.num_nodes + edges.src), edges.owners])
    return groups, nodes, edge_index[:, edge_index[0] >= 0]


def seal(g, src, dst, hops, rng):
    """Each link's enclosing subgraph, without the link. Its endpoints must differ, and are at 2i and 2i + 1."""
    endpoints = np.stack([src, dst], axis=1).ravel()
    groups, nodes, edge_index = neighborhoods(g, np.arange(len(endpoints)) // 2, endpoints, [-1] * hops, rng)
    link = (edge_index[0] < len(endpoints)) & (edge_index[0] ^ 1 == edge_index[1])
    return groups, nodes, edge_index[:, ~link]
