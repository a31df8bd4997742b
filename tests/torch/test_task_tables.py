"""A task table of (entity, time, label) over a converted database, against a search through its rows."""

import numpy as np
import pandas as pd
import pytest

import gformat
from gformat.torch import NeighborLoader
from tests.formats.databases import TIMES, ids_of, joined_edges, random_database, save_database


def rows_near(tables, user, time, hops):
    """The (table, id) of all rows within some hops of a user, through rows that exist at that time."""
    row_times = {name: dict(zip(ids_of(tables, name), tables[name][column])) for name, column in TIMES.items()}
    relations = joined_edges(tables)
    found = {("users", user)}
    for _ in range(hops):
        known = set(found)
        for (src_type, _, dst_type), pairs in relations.items():
            for src, dst in pairs:
                exists = src_type not in row_times or row_times[src_type][src] <= time
                if exists and (dst_type, dst) in known:
                    found.add((src_type, src))
    return found


@pytest.mark.parametrize(("suffix", "options"), [("csv", {}), ("parquet", {"reorder": "time", "num_partitions": 2})])
def test_each_row_of_a_task_sees_the_database_of_its_time(tmp_path, path, suffix, options):
    tables = random_database(3, "text")
    gformat.convert(save_database(tmp_path, tables, suffix), path, unknown_ids="drop", **options)
    graph = gformat.open(path)
    times = pd.to_datetime(["2024-01-20 12:00", "2024-02-10 12:00", "2024-03-01 12:00"], utc=True)
    task = pd.merge(pd.DataFrame({"user": ids_of(tables, "users")[:8]}), pd.DataFrame({"at": times}), how="cross")
    seeds = graph["users"].ids.from_original(task["user"])
    loader = NeighborLoader(
        graph, [-1, -1], ("users", seeds), task["at"], time_attr="time", batch_size=5, shuffle=True, seed=0
    )
    seen = {}
    for batch in loader:
        for place, row in enumerate(batch["users"].input_id.tolist()):
            seen[row] = set()
            for name in batch.node_types:
                nodes = batch[name].n_id[batch[name].batch == place]
                seen[row] |= {(name, each) for each in graph[name].ids.to_original(nodes).tolist()}
    expected = [rows_near(tables, user, at.tz_localize(None), 2) for user, at in task.itertuples(index=False)]
    assert seen == dict(enumerate(expected))
    assert np.any([early < late for early, late in zip(expected[::3], expected[2::3])])
