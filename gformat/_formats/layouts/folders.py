"""Tells a benchmark's folder from a folder of shards."""

from __future__ import annotations

import os

from gformat._formats.find.streams import Spool
from gformat._formats.layouts.ogb import ogb_manifest
from gformat._formats.layouts.tudataset import tudataset_manifest
from gformat._formats.manifest.sections import Manifest
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

# By format: the function, which returns None for any other folder, and what such a folder has.
_LAYOUTS = {
    "ogb": (ogb_manifest, "OGB folder: it has no raw/edge.csv.gz with raw/num-node-list.csv.gz, nor raw/data.npz"),
    "tudataset": (tudataset_manifest, "TUDataset folder: it has no NAME_A.txt with NAME_graph_indicator.txt"),
}


def folder_manifest(location: str, spool: Spool, options: ReadOptions) -> Manifest | None:
    for name, (layout, lacking) in _LAYOUTS.items():
        if (
            options.format in (None, name)
            and os.path.isdir(location)
            and (manifest := layout(location, spool, options))
        ):
            return manifest
        if options.format == name:
            raise InputError(f"{location} is no {lacking}")
    return None
