"""Tells a folder of a known layout from a folder of shards."""

from __future__ import annotations

import os
from pathlib import Path

from gformat._formats.find.streams import Spool
from gformat._formats.layouts.descriptions import find_description
from gformat._formats.layouts.dgl_csv import dgl_manifest
from gformat._formats.layouts.graphbolt import graphbolt_manifest
from gformat._formats.layouts.ogb import ogb_manifest
from gformat._formats.layouts.tudataset import tudataset_manifest
from gformat._formats.manifest.sections import Manifest
from gformat._formats.options import ReadOptions
from gformat.errors import InputError


def _graphar(location: str, spool: Spool, options: ReadOptions) -> Manifest | None:
    path = find_description(location, "*.graph.y*ml")
    if path is None:
        return None
    from gformat._formats.layouts.graphar import graphar_manifest  # it loads pyarrow

    return graphar_manifest(path, options)


def _hgb(location: str, spool: Spool, options: ReadOptions) -> Manifest | None:
    if not all(Path(location, name).is_file() for name in ("node.dat", "link.dat")):
        return None
    from gformat._formats.layouts.hgb import hgb_manifest  # it loads pyarrow

    return hgb_manifest(location, spool, options)


# By format: the function, which returns None for any other folder, and what such a folder has.
_LAYOUTS = {
    "ogb": (ogb_manifest, "OGB folder: it has no raw/edge.csv.gz with raw/num-node-list.csv.gz, nor raw/data.npz"),
    "tudataset": (tudataset_manifest, "TUDataset folder: it has no NAME_A.txt with NAME_graph_indicator.txt"),
    "dgl": (dgl_manifest, "folder of DGL's CSVDataset: it has no meta.yaml"),
    "graphbolt": (graphbolt_manifest, "folder of GraphBolt's OnDiskDataset: it has no metadata.yaml"),
    "graphar": (_graphar, "GraphAr folder: it has no NAME.graph.yml"),
    "hgb": (_hgb, "HGB folder: it has no node.dat with link.dat"),
}


def folder_manifest(location: str, spool: Spool, options: ReadOptions) -> Manifest | None:
    """The location may also be the YAML file that describes a folder."""
    may_be_one = os.path.isdir(location) or (location.endswith((".yaml", ".yml")) and os.path.isfile(location))
    for name, (layout, lacking) in _LAYOUTS.items():
        if options.format in (None, name) and may_be_one and (manifest := layout(location, spool, options)):
            return manifest
        if options.format == name:
            raise InputError(f"{location} is no {lacking}")
    return None
