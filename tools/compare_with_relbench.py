"""Checks that a manifest of tables gives the graph that RelBench's builder makes of the same generated database.

    python tools/compare_with_relbench.py

It needs relbench and pytorch-frame, so it runs outside CI.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from relbench.base import Database, Table
from relbench.modeling.graph import make_pkey_fkey_graph
from torch_frame import stype

import gformat

SIZES = {"users": 300, "products": 80, "orders": 4000, "reviews": 1500}
FOREIGN_KEYS = {
    "users": {"invited_by": "users"},
    "products": {},
    "orders": {"user": "users", "product": "products"},
    "reviews": {"order": "orders", "author": "users"},
}


def generate(rng):
    """RelBench's builder wants keys that count the rows. `products` has no time, and `reviews` no primary key."""
    tables = {}
    for name, size in SIZES.items():
        frame = pd.DataFrame({"amount": rng.random(size, np.float32)})
        for column, target in FOREIGN_KEYS[name].items():
            frame[column] = pd.Series(rng.integers(0, SIZES[target], size), dtype="Int64").mask(rng.random(size) < 0.1)
        primary_key = None
        if name != "reviews":
            primary_key = "id"
            frame["id"] = range(size)
        time = None
        if name != "products":
            time = "at"
            frame["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 10**7, size), "s")
            frame["at"] = frame["at"].astype("M8[ns]")  # RelBench takes any dates for nanoseconds
        tables[name] = Table(frame, FOREIGN_KEYS[name], primary_key, time)
    return tables


def convert(tables, folder, suffix):
    lines = []
    for name, table in tables.items():
        file = folder / f"{name}.{suffix}"
        if suffix == "csv":
            table.df.to_csv(file, index=False)
        else:
            table.df.to_parquet(file)
        lines += [f"[tables.{name}]", f'files = "{file.name}"']
        lines += [f'foreign_keys.{column} = "{target}"' for column, target in table.fkey_col_to_pkey_table.items()]
        if table.pkey_col:
            lines.append(f'primary_key = "{table.pkey_col}"')
        if table.time_col:
            lines.append(f'time = "{table.time_col}"')
    (folder / "shop.toml").write_text("\n".join(lines))
    gformat.convert(folder / "shop.toml", folder / "shop.gf", unknown_ids="drop")
    return folder / "shop.gf"


def compare(g, data):
    np.testing.assert_equal(list(g.node_types), data.node_types)
    np.testing.assert_equal(list(g.relations), data.edge_types)
    for name in data.node_types:
        columns = g[name].node_data
        amounts = data[name].tf.feat_dict[stype.numerical].flatten()
        np.testing.assert_array_equal(columns["amount"][:].astype(np.float32), amounts)
        np.testing.assert_equal("time" in columns, "time" in data[name])
        if "time" in columns:
            dates = columns["time"][:].astype(f"M8[{columns['time'].time_unit}]")
            np.testing.assert_array_equal(dates, data[name].time.numpy().astype("M8[s]"))
    for key in data.edge_types:
        src, dst = g[key].to_coo()
        order = np.lexsort((dst, src))
        np.testing.assert_array_equal([src[order], dst[order]], data[key].edge_index)


def main():
    tables = generate(np.random.default_rng(0))
    data, _ = make_pkey_fkey_graph(Database(tables), {name: {"amount": stype.numerical} for name in tables})
    for suffix in ("parquet", "csv"):
        with tempfile.TemporaryDirectory() as folder, gformat.open(convert(tables, Path(folder), suffix)) as g:
            compare(g, data)
        print(f"{suffix}: RelBench's {len(data.node_types)} node types and {data.num_edges:,} edges")


if __name__ == "__main__":
    main()
