"""Trains node2vec embeddings on random walks over a file, and stores them in it.

python examples/communities.py
gformat convert follows.csv follows.gf --undirected --node-data users.csv
python examples/node2vec.py follows.gf
"""

import argparse

import numpy as np
import torch
from torch.nn.functional import logsigmoid

import gformat
from gformat.sampling import random_walks

LENGTH = 20
WINDOW = 5  # the nodes that follow one on a walk, and count as its context
WALKS_PER_STEP = 256


def skip_gram_loss(embedding, walks):
    """Nodes that are near on a walk should be alike, and random nodes unlike them."""
    windows = walks.unfold(1, WINDOW + 1, 1).flatten(0, 1)
    windows = windows[windows[:, -1] >= 0]  # a walk that met a dead end is filled up with -1
    centres = embedding(windows[:, :1])
    near = (centres * embedding(windows[:, 1:])).sum(-1)
    far = (centres * embedding(torch.randint(embedding.num_embeddings, near.shape))).sum(-1)
    return -(logsigmoid(near) + logsigmoid(-far)).sum() / max(near.numel(), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("-p", type=float, default=1)
    parser.add_argument("-q", type=float, default=0.5)
    args = parser.parse_args()

    torch.manual_seed(0)
    graph = gformat.open(args.file)
    embedding = torch.nn.Embedding(graph.num_nodes, 32, sparse=True)
    torch.nn.init.normal_(embedding.weight, std=0.1)
    optimizer = torch.optim.SparseAdam(embedding.parameters(), lr=0.02)
    for epoch in range(args.epochs):
        losses = []
        for starts in torch.randperm(graph.num_nodes).split(64 * WALKS_PER_STEP):
            walks = random_walks(graph, starts, LENGTH, args.p, args.q, rng_seed=int(torch.randint(2**62, ())))
            for some in torch.from_numpy(walks).split(WALKS_PER_STEP):
                optimizer.zero_grad()
                loss = skip_gram_loss(embedding, some)
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
        print(f"epoch {epoch}: loss {np.mean(losses):.3f}")
    gformat.update(args.file, node_data={"node2vec": embedding.weight.detach()})


if __name__ == "__main__":
    main()
