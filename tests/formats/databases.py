"""Random databases, their files, and the graph that pandas says they are."""

import numpy as np
import pandas as pd

import gformat

FOREIGN_KEYS = {
    "users": {"invited_by": "users"},
    "products": {},
    "orders": {"user": "users", "product": "products"},
    "reviews": {"order": "orders", "author": "users"},
}
PRIMARY_KEYS = {"users": "id", "products": "sku", "orders": "id"}
TIMES = {"users": "joined", "orders": "at", "reviews": "written"}
# Each turns distinct numbers from 0 into keys.
KEY_KINDS = {
    "from zero": lambda numbers: pd.array(numbers, "Int64"),
    "from one": lambda numbers: pd.array(numbers + 1, "Int64"),
    "large": lambda numbers: pd.array((numbers - 3) * (2**50 + 1), "Int64"),
    "text": lambda numbers: pd.array([f"#k {number}" for number in numbers], "string"),
    "codes": lambda numbers: pd.array([f"{number:02}" for number in numbers], "string"),
}


def random_database(seed, kind, size=40):
    """Its rows are in no order. About a sixth of the foreign keys dangle, and a fifth are null."""
    rng = np.random.default_rng(seed)
    as_keys = KEY_KINDS[kind]
    counts = {name: int(rng.integers(size // 2, size)) for name in FOREIGN_KEYS}
    tables = {}
    for name, count in counts.items():
        table = pd.DataFrame(index=range(count))
        for column, target in FOREIGN_KEYS[name].items():
            table[column] = as_keys(rng.integers(0, counts[target] * 6 // 5, count))
            table[column] = table[column].mask(rng.random(count) < 0.2)
        table["amount"] = rng.integers(0, 400, count) / 4 + 0.125
        table["kind"] = rng.choice(["red", "green", "blue"], count)
        if name in PRIMARY_KEYS:
            table[PRIMARY_KEYS[name]] = as_keys(rng.permutation(count))
        if name in TIMES:
            table[TIMES[name]] = np.datetime64("2024-01-01T12:00:00") + rng.integers(0, 60, count).astype("m8[D]")
        tables[name] = table
    return tables


def save_database(folder, tables, suffix, shards=1):
    """Returns the manifest's path."""
    lines = []
    for name, table in tables.items():
        for number, rows in enumerate(np.array_split(np.arange(len(table)), shards)):
            file = folder / f"{name}-{number}.{suffix}"
            if suffix == "csv":
                table.iloc[rows].to_csv(file, index=False)
            else:
                table.iloc[rows].to_parquet(file, index=False)
        keys = ", ".join(f'{column} = "{target}"' for column, target in FOREIGN_KEYS[name].items())
        lines += [f"[tables.{name}]", f'files = "{name}-*.{suffix}"', f"foreign_keys = {{{keys}}}"]
        if name in PRIMARY_KEYS:
            lines.append(f'primary_key = "{PRIMARY_KEYS[name]}"')
        if name in TIMES:
            lines.append(f'time = "{TIMES[name]}"')
    manifest = folder / "shop.toml"
    manifest.write_text("\n".join(lines))
    return manifest


def ids_of(tables, name):
    if name in PRIMARY_KEYS:
        return tables[name][PRIMARY_KEYS[name]].tolist()
    return list(range(len(tables[name])))


def joined_edges(tables):
    """Each relation's pairs of ids, in the order of the rows."""
    edges = {}
    for name, foreign_keys in FOREIGN_KEYS.items():
        for column, target in foreign_keys.items():
            rows = pd.DataFrame({"row": ids_of(tables, name), "key": tables[name][column]})
            found = rows[rows["key"].isin(ids_of(tables, target))]
            edges[name, f"f2p_{column}", target] = list(zip(found["row"], found["key"]))
            edges[target, f"rev_f2p_{column}", name] = list(zip(found["key"], found["row"]))
    return edges


def stored_edges(graph):
    edges = {}
    for key in graph.relations:
        table = graph[key].to_arrow()
        edges[key] = list(zip(table["src"].to_pylist(), table["dst"].to_pylist()))
    return edges


def assert_is_database(path, tables):
    gformat.validate(path)
    graph = gformat.open(path)
    assert list(graph.node_types) == list(tables)
    assert stored_edges(graph) == joined_edges(tables)
    for name, table in tables.items():
        stored = graph[name].to_arrow().to_pandas().set_index("id")
        assert len(stored) == len(table)
        stored = stored.loc[ids_of(tables, name)]
        expected = table.rename(columns={TIMES.get(name): "time"})
        expected = expected.drop(columns=[*FOREIGN_KEYS[name], PRIMARY_KEYS.get(name)], errors="ignore")
        assert list(stored) == list(expected)
        for column in expected:
            np.testing.assert_array_equal(stored[column].to_numpy(expected[column].to_numpy().dtype), expected[column])
