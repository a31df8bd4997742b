"""Writes the files beside this script, for the tests of parts and of the viewer. All their content is invented.

Run it from the root of the repository: python -m readers.ts.test.files.make
"""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa

import gformat
from tools.conformance import building
from tools.conformance import model as m
from tools.conformance.packing import Image

FOLDER = Path(__file__).parent
MARKUP = '<img src=x onerror="document.title=1">'


def write_shop(path: Path) -> None:
    """Customer c follows c + 1, and buys item 0 and item 1 + c % 9. The ids do not rise with the numbers."""
    customers = np.arange(200)
    names = [f"c{199 - c}" for c in customers]
    names[5] = MARKUP
    names[6] = "left\u202eright"
    names[7] = "1007"
    buyers = np.concatenate([customers, customers])
    bought = np.concatenate([np.zeros(200, int), 1 + customers % 9])
    when = np.datetime64("1969-12-31T23:59:59.500") + buyers * np.timedelta64(1, "D")
    edges = {
        ("customer", "buys", "item"): gformat.Edges(
            buyers, bought, weights=(buyers / 10).astype("float32"), edge_data={"when": when}
        ),
        ("customer", "follows", "customer"): (customers[:-1], customers[1:]),
    }
    node_data = {
        "customer": {"x": np.arange(200 * 20, dtype="int16").reshape(200, 20)},
        "item": {MARKUP: pa.array(["<b>tea</b>", "cup"] * 5), "sold": np.arange(10) % 2 == 1},
    }
    gformat.write_hetero(
        path,
        edges,
        node_data=node_data,
        original_ids={"customer": names, "item": 1000 + 7 * np.arange(10)},
        bounds={"customer": [0, 100, 150, 200], "item": [0, 1, 5, 10]},
        layout="both",
        segment_alignment=8,
        metadata={MARKUP: "</script><script>document.title=1</script>"},
        blobs={"note": b"open daily"},
    )


def write_ring(path: Path) -> None:
    """Each of 200,000 nodes points at the next, and the first 50 at node 70,000 too."""
    nodes = np.arange(200_000)
    src = np.concatenate([nodes, nodes[:50]])
    dst = np.concatenate([(nodes + 1) % 200_000, np.full(50, 70_000)])
    gformat.write(path, src, dst, num_partitions=2, compress=True, edge_ids=False)


def write_fan(path: Path) -> None:
    """Edge e goes from node 7 to node 2e, with the weight e / 4. The data of node n is n % 16 and its negative."""
    edges = np.arange(1500)
    level = np.arange(3000, dtype="float32") % 16
    gformat.write(
        path,
        np.full(1500, 7),
        2 * edges,
        weights=(edges / 4).astype("float32"),
        num_nodes=3000,
        node_data={"x": np.stack([level, -level], axis=1)},
        feature_dtype="qint4",
        indptr="sparse",
        num_partitions=2,
        compress=True,
    )


def write_notes(path: Path, first_part: Path, other_parts: Path) -> None:
    """Node 0 points at the 39 others, and has a long text, picture and list. Each array has its own page of 4 KiB."""
    body = [MARKUP + "\n" + "é" * 3000 + "END", *(f"note {node}" for node in range(1, 40))]
    data = {
        "body": building.texts(body),
        "picture": building.texts([(bytes(range(256)) * 2)[:300], *[b""] * 39], m.BYTES),
        "tokens": building.RaggedValues([list(range(100)), *([node] for node in range(1, 40))], m.INT32),
        "genre": building.Values([0, 1] * 20, m.INT8, {"labels": building.labels("drama", "comedy")}),
        "since": building.Values([-(2**63), *[0] * 39], m.INT64, {"time_unit": "s"}),
    }
    edges = building.Edges([(0, node) for node in range(1, 40)])
    whole = building.graph(building.node_type([0, 10, 20, 40], data=data), edges, required_to_read=["ragged-data"])
    whole.graph_id = "notes"
    Image().commit(building.part(whole, [1, 0, 0])).save(first_part)
    Image().commit(building.part(whole, [0, 1, 1])).save(other_parts)
    whole.segment_alignment = 4096
    Image().commit(whole).save(path)


if __name__ == "__main__":
    for old in FOLDER.glob("*.gf"):
        old.unlink()
    shutil.rmtree(FOLDER / "shop", ignore_errors=True)
    write_shop(FOLDER / "shop.gf")
    gformat.split(FOLDER / "shop.gf", FOLDER / "shop", tags={"side": ["x", "note"]})
    write_ring(FOLDER / "ring.gf")
    write_fan(FOLDER / "fan.gf")
    write_notes(FOLDER / "notes.gf", FOLDER / "notes-part.gf", FOLDER / "notes-rest.gf")
