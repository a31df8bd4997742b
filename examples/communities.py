"""A generated graph for the examples to learn from: most edges stay within a community, and `y` names it.

python examples/communities.py    # writes follows.csv and users.csv, where the ids are text
"""

import numpy as np
import pyarrow as pa
import pyarrow.csv

import gformat


def generate(num_nodes=3000, communities=5):
    rng = np.random.default_rng(0)
    y = np.arange(num_nodes) % communities
    src, dst = np.arange(num_nodes).repeat(5), rng.integers(num_nodes, size=5 * num_nodes)
    dst = np.where(rng.random(len(src)) < 0.9, dst - y[dst] + y[src], dst)
    return src, dst, rng.normal(np.eye(16)[y], 1.0).astype(np.float32), y


def write_communities(path):
    src, dst, x, y = generate()
    gformat.write(path, src, dst, node_data={"x": x, "y": y}, undirected=True, num_partitions=4)
    return path


if __name__ == "__main__":
    src, dst, x, y = generate()
    names = np.char.add("user-", np.arange(len(y)).astype(str))
    topics = np.array(["birds", "chess", "cooking", "films", "sailing"])
    features = {f"x_{number}": column for number, column in enumerate(x.T)}
    pyarrow.csv.write_csv(pa.table({"from": names[src], "to": names[dst]}), "follows.csv")
    pyarrow.csv.write_csv(pa.table({"id": names, "y": topics[y], **features}), "users.csv")
