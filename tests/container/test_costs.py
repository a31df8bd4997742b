"""Work follows what is asked for, counted in bytes and calls."""

import numpy as np
import pytest

import gformat
from gformat._container.header import Header
from gformat._container.reader import Container
from gformat.sampling import NeighborSampler
from tests.servers import serve

NODES = np.arange(1_000_000)


@pytest.mark.parametrize("compress", [False, True])
def test_one_seed_by_url_fetches_and_decodes_a_few_blocks(path, tmp_path, monkeypatch, compress):
    gformat.write(path, NODES, np.roll(NODES, -1), compress=compress)
    decoded = []
    decode = Container.decode_blocks

    def counting(container, segment, first, out, *arguments, **options):
        decoded.append(len(out))
        return decode(container, segment, first, out, *arguments, **options)

    monkeypatch.setattr(Container, "decode_blocks", counting)
    with serve(tmp_path) as server:
        batch = NeighborSampler(gformat.open(server.url("g.gf")), [2]).sample([500_000], 0)
    assert batch.nodes.tolist() == [500_000, 499_999]
    topology_bytes = 3 * 4 * len(NODES)
    assert 0 < sum(decoded) <= topology_bytes / 3
    assert server.sent <= topology_bytes / 3


def test_reading_every_blob_looks_at_each_key_a_few_times(path, monkeypatch):
    gformat.write(path, [0], [1], blobs={str(number): b"%d" % number for number in range(300)})
    looks = []
    key = Header.key
    monkeypatch.setattr(Header, "key", lambda header, name: looks.append(name) or key(header, name))
    blobs = gformat.open(path).blobs
    assert all(blobs[name].tobytes() == name.encode() for name in blobs)
    assert 300 <= len(looks) <= 3 * 300
