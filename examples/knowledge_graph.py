"""From three files of triples to a filtered mean reciprocal rank (MRR).

    python examples/knowledge_graph.py [FOLDER]

The folder has train.txt, valid.txt and test.txt, with a head, a relation and a tail on each line, as FB15k-237's does.
Each relation gets its inverse, so ranking the tails of all links ranks the heads too.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch_geometric.utils import scatter

import gformat
from gformat.torch import LinkNeighborLoader, NeighborLoader

SPLITS = ("train", "valid", "test")
WIDTH = 64
SAMPLING = {"num_neighbors": [10], "merge_relations": True, "joint_fanout": True, "edge_data": [], "batch_size": 512}


def generate(folder, people=600):
    """A person's city tells the country and the language, and is that of their friends."""
    rng = np.random.default_rng(0)
    triples = {(f"city{city}", "lies_in", f"country{city % 10}") for city in range(30)}
    for person in range(people):
        name, city = f"person{person}", person % 30
        triples |= {(name, "lives_in", f"city{city}"), (name, "citizen_of", f"country{city % 10}")}
        triples.add((name, "speaks", f"language{city % 5}"))
        triples |= {(name, "knows", f"person{friend}") for friend in rng.choice(range(city, people, 30), 4)}
    lines = rng.permutation(["\t".join(triple) + "\n" for triple in sorted(triples)])
    for name, share in zip(SPLITS, np.split(lines, [len(lines) * 8 // 10, len(lines) * 9 // 10])):
        (folder / f"{name}.txt").write_text("".join(share))
    return folder


class Model(torch.nn.Module):
    """An entity's embedding, plus the mean of its neighbours' as their relations scale them. DistMult scores links."""

    def __init__(self, g):
        super().__init__()
        self.entities = torch.nn.Embedding(g.num_nodes, WIDTH)
        self.messages = torch.nn.Embedding(len(g.relations), WIDTH)
        self.relations = torch.nn.Embedding(len(g.relations), WIDTH)
        torch.nn.init.normal_(self.entities.weight, std=0.1)

    def forward(self, batch):
        x = self.entities(batch.n_id)
        src, dst = batch.edge_index
        return x + scatter(x[src] * self.messages(batch.edge_type), dst, dim_size=len(x), reduce="mean")


def train(g, epochs):
    model = Model(g)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    loader = LinkNeighborLoader(g, neg_sampling={"mode": "triplet", "amount": 32}, shuffle=True, **SAMPLING)
    for _ in range(epochs):
        for batch in loader:
            h = model(batch)
            queries = h[batch.src_index] * model.relations(batch.edge_label_type)
            tails = h[torch.column_stack([batch.dst_pos_index, batch.dst_neg_index])]
            scores = torch.einsum("lw,ltw->lt", queries, tails)
            optimizer.zero_grad()
            (-scores.log_softmax(1)[:, 0]).mean().backward()
            optimizer.step()
    return model


@torch.no_grad()
def filtered_mrr(model, g, mask):
    """A link's tail is ranked among all entities, but for the other true tails of its head and relation."""
    true_tails = defaultdict(list)
    for relation, key in enumerate(g.relations):
        for head, tail in zip(*(nodes.tolist() for nodes in g[key].to_coo())):
            true_tails[head, relation].append(tail)
    h = torch.cat([model(batch)[: batch.batch_size] for batch in NeighborLoader(g, edge_mask="train_mask", **SAMPLING)])
    ranks = []
    for batch in LinkNeighborLoader(g, [], mask, merge_relations=True, batch_size=512):
        heads, tails = batch.n_id[batch.edge_label_index]
        scores = (h[heads] * model.relations(batch.edge_label_type)) @ h.T
        own = scores.gather(1, tails[:, None])
        for row, query in enumerate(zip(heads.tolist(), batch.edge_label_type.tolist())):
            scores[row, true_tails[query]] = -torch.inf
        ranks.append(1 + (scores >= own).sum(1))  # a tie counts against the model
    return (1 / torch.cat(ranks)).mean().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="by default, generated triples")
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.folder or generate(Path(scratch))
        files = {name: folder / f"{name}.txt" for name in SPLITS}
        gformat.convert([], f"{scratch}/kg.gf", split=files, src=0, relation=1, dst=2, header=False, inverse=True)
        with gformat.open(f"{scratch}/kg.gf") as g:
            model = train(g, args.epochs)
            print(f"validation MRR {filtered_mrr(model, g, 'val_mask'):.3f}")
            print(f"test MRR {filtered_mrr(model, g, 'test_mask'):.3f}")


if __name__ == "__main__":
    main()
