"""From the three tables of a generated shop to a model that tells whether a user will order in the next 30 days.

    python examples/temporal_tables.py

A user stops ordering at some point, and sooner after buying a faulty product. Nothing in the user's own row tells that:
the model has to read it from the times of earlier orders, and from their products.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch_geometric.nn import HeteroConv, SAGEConv

import gformat
from gformat.torch import NeighborLoader

MANIFEST = """
[tables.users]
files = "users.parquet"
primary_key = "id"
time = "joined"

[tables.products]
files = "products.parquet"
primary_key = "sku"

[tables.orders]
files = "orders.parquet"
foreign_keys = { user = "users", product = "products" }
time = "placed"
"""
FEATURES = {"users": "age", "products": "defect_rate", "orders": "price"}
OPENING = np.datetime64("2024-01-01", "ms")
DAY = np.timedelta64(1, "D")
HORIZON = 30 * DAY
WIDTH = 32


def generate(rng, num_users=1500, num_products=100, orders_per_user=30):
    user_ids = np.array([f"user-{number}" for number in range(num_users)])
    joined = OPENING + rng.integers(0, 200, num_users) * DAY
    skus = 1000 + np.arange(num_products)
    defect_rates = rng.random(num_products) ** 4

    shape = (num_users, orders_per_user)
    placed = joined[:, None] + rng.integers(1, 25, shape).cumsum(axis=1) * DAY
    products = rng.integers(0, num_products, shape)
    is_last = rng.random(shape) < 0.02 + 0.3 * defect_rates[products]
    happens = is_last.cumsum(axis=1) - is_last == 0
    users, _ = happens.nonzero()
    return {
        "users": {"id": user_ids, "joined": joined, "age": rng.normal(40, 10, num_users)},
        "products": {"sku": skus, "defect_rate": defect_rates},
        "orders": {
            "user": user_ids[users],
            "product": skus[products[happens]],
            "placed": placed[happens],
            "price": rng.lognormal(3, 0.5, len(users)),
        },
    }


def convert(tables, folder):
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), folder / f"{name}.parquet")
    (folder / "shop.toml").write_text(MANIFEST)
    gformat.convert(folder / "shop.toml", folder / "shop.gf", reorder="time")
    return folder / "shop.gf"


def task_table(tables, days):
    """A row of (user, time, label) for each of some days, and each user who has joined by then."""
    users = tables["users"]
    orders = tables["orders"]
    parts = []
    for day in days:
        now = OPENING + day * DAY
        ids = users["id"][users["joined"] <= now]
        is_soon = (orders["placed"] > now) & (orders["placed"] <= now + HORIZON)
        labels = np.isin(ids, orders["user"][is_soon])
        parts.append(pa.table({"user": ids, "time": np.full(len(ids), now), "label": labels.astype(np.float32)}))
    return pa.concat_tables(parts)


def task_loader(g, task, **options):
    """Its batches have the labels as `batch["users"].y`."""
    labels = torch.tensor(task["label"].to_numpy())

    def add_labels(batch):
        batch["users"].y = labels[batch["users"].input_id]
        return batch

    return NeighborLoader(
        g,
        [4, 4],
        input_nodes=("users", g["users"].ids.from_original(task["user"])),
        input_time=task["time"],
        time_attr="time",
        temporal_strategy="last",
        transform=add_labels,
        batch_size=256,
        **options,
    )


class Model(torch.nn.Module):
    def __init__(self, g):
        super().__init__()
        self.ticks_per_month = HORIZON / np.timedelta64(1, g["orders"].node_data["time"].time_unit)
        self.means = {name: g[name].node_data[column][:].mean() for name, column in FEATURES.items()}
        self.spreads = {name: g[name].node_data[column][:].std() for name, column in FEATURES.items()}
        self.encoders = torch.nn.ModuleDict({name: torch.nn.Linear(2, WIDTH) for name in FEATURES})
        self.layers = torch.nn.ModuleList(
            HeteroConv({relation: SAGEConv(WIDTH, WIDTH, aggr="max") for relation in g.relations}) for _ in range(2)
        )
        self.head = torch.nn.Linear(WIDTH, 1)

    def encode(self, batch, name):
        """A row's feature, and its age at the time of the seed whose subgraph it is in."""
        rows = batch[name]
        feature = (rows[FEATURES[name]] - self.means[name]) / self.spreads[name]
        months = torch.zeros(len(feature))
        if "time" in rows:
            months = (batch["users"].seed_time[rows.batch] - rows.time) / self.ticks_per_month
        return self.encoders[name](torch.stack([feature.float(), months.float().log1p()], dim=1))

    def forward(self, batch):
        x = {name: self.encode(batch, name) for name in FEATURES}
        for layer in self.layers:
            x = {name: values.relu() for name, values in layer(x, batch.edge_index_dict).items()}
        return self.head(x["users"][: batch["users"].batch_size]).flatten()


def train(g, task, epochs, seed):
    model = Model(g)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    loader = task_loader(g, task, shuffle=True, seed=seed)
    for _ in range(epochs):
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(model(batch), batch["users"].y).backward()
            optimizer.step()
    return model


@torch.no_grad()
def accuracy(model, g, task):
    hits = [(model(batch) > 0) == batch["users"].y for batch in task_loader(g, task)]
    return torch.cat(hits).float().mean().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    tables = generate(np.random.default_rng(args.seed))
    training = task_table(tables, [90, 120, 150, 180, 210])
    test = task_table(tables, [240])  # no training label looks past this day
    with tempfile.TemporaryDirectory() as folder, gformat.open(convert(tables, Path(folder))) as g:
        model = train(g, training, args.epochs, args.seed)
        share = test["label"].to_numpy().mean()
        print(f"always guessing the commoner label {max(share, 1 - share):.3f}")
        print(f"test accuracy {accuracy(model, g, test):.3f}")


if __name__ == "__main__":
    main()
