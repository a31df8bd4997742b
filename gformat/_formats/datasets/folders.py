"""Tells a benchmark's folder from a folder of shards."""

from __future__ import annotations

import os

from gformat._formats.datasets.ogb import ogb_folder, read_ogb
from gformat._formats.datasets.tudataset import edge_file, read_tudataset
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Spool
from gformat.errors import InputError

_NEEDS = {
    "ogb": "is no OGB folder: it has no raw/edge.csv.gz with raw/num-node-list.csv.gz, nor raw/data.npz",
    "tudataset": "is no TUDataset folder: it has no NAME_A.txt with NAME_graph_indicator.txt",
}


def read_dataset(location: str, spool: Spool, options: ReadOptions) -> GraphInput | None:
    if os.path.isdir(location):
        if options.format in (None, "ogb") and (raw := ogb_folder(location)):
            return read_ogb(raw, spool, options)
        if options.format in (None, "tudataset") and (edges := edge_file(location)):
            return read_tudataset(edges, spool, options)
    if options.format in _NEEDS:
        raise InputError(f"{location} {_NEEDS[options.format]}")
    return None
