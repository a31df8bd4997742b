"""The folders of GraphBolt's `OnDiskDataset`: a `metadata.yaml` that names edge lists, features and tasks."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gformat._formats.find.streams import Spool
from gformat._formats.layouts.descriptions import description, find_description, node_count
from gformat._formats.layouts.number_files import data_entry, edges_entry
from gformat._formats.manifest.sections import EdgeSection, Manifest, NodeSection
from gformat._formats.model import DEFAULT_NODE_TYPE, HOMOGENEOUS
from gformat._formats.numpy.npy_array import NpyArray
from gformat._formats.options import ReadOptions
from gformat._runtime.arrays import Array
from gformat.errors import InputError

_SETS = {"train_set": "train", "validation_set": "val", "test_set": "test"}


def graphbolt_manifest(location: str, spool: Spool, options: ReadOptions) -> Manifest | None:
    path = find_description(location, "metadata.yaml")
    if path is None:
        return None
    options.refuse_columns(str(path), "a GraphBolt dataset")
    with description(path) as meta:
        if "graph_topology" in meta:
            raise InputError(f"{path} is of a preprocessed dataset, whose graph is a pickle; name the folder above it")
        manifest = Manifest(str(path), stamp=repr(meta))
        ids = {each.get("type") or DEFAULT_NODE_TYPE: range(node_count(each["num"])) for each in meta["graph"]["nodes"]}
        manifest.nodes = {name: NodeSection(len(own), numbered=True) for name, own in ids.items()}
        edges = {}
        for listed in meta["graph"]["edges"]:
            src_type, name, dst_type = listed["type"].split(":") if listed.get("type") else HOMOGENEOUS
            file = _file(path, listed)
            given = file if listed["format"] == "csv" else NpyArray.open(spool.stream(str(file)))
            entry = edges_entry(given, ids[src_type], ids[dst_type])
            edges[listed.get("type")] = EdgeSection((src_type, name, dst_type), entry)
            manifest.edges.append(edges[listed.get("type")])
        for listed in meta.get("feature_data") or ():
            entry = data_entry(_file(path, listed), listed["name"])
            if listed["domain"] == "node":
                manifest.nodes[listed.get("type") or DEFAULT_NODE_TYPE].data.append(entry)
            elif listed["domain"] == "edge":
                edges[listed.get("type")].data.append(entry)
            else:
                manifest.blobs.append((listed["name"], _array(path, listed, spool)))
        tasks = meta.get("tasks") or ()
        for number, task in enumerate(tasks):
            _add_task(manifest, path, task, f"{task.get('name', number)}_" if len(tasks) > 1 else "", spool)
    return manifest


def _file(path: Path, listed: Mapping[str, Any]) -> Path:
    file = path.parent / listed["path"]
    if listed["format"] == "torch":
        raise InputError(f"{file} is a pickle of torch, which gformat never loads; save it with numpy.save")
    return file


def _array(path: Path, listed: Mapping[str, Any], spool: Spool) -> Array:
    return np.asarray(NpyArray.open(spool.stream(str(_file(path, listed)))))


def _add_task(manifest: Manifest, path: Path, task: Mapping[str, Any], prefix: str, spool: Spool) -> None:
    """Seeds that are nodes become masks, and their labels `y`. Links and all else are blobs."""
    labels: dict[str, Array] = {}
    for key, split in _SETS.items():
        for listed in task.get(key) or ():
            arrays = {each.get("name") or str(n): _array(path, each, spool) for n, each in enumerate(listed["data"])}
            owner = listed.get("type") or DEFAULT_NODE_TYPE
            seeds = arrays.get("seeds", arrays.get("seed_nodes"))
            if seeds is None or seeds.ndim != 1 or len(np.unique(seeds)) < len(seeds):
                manifest.blobs += [(f"{prefix}{split}/{owner}/{name}", array) for name, array in arrays.items()]
                continue
            nodes = manifest.nodes[owner]
            mask = np.zeros(nodes.num_nodes or 0, bool)
            if seeds.min(initial=0) < 0 or seeds.max(initial=-1) >= len(mask):
                raise InputError(f"{path}: a seed of its {key} is not among the {len(mask)} nodes of {owner!r}")
            mask[seeds] = True
            nodes.data.append(data_entry(mask, f"{prefix}{split}_mask"))
            if "labels" in arrays:
                labels[owner] = _with_labels(labels.get(owner), len(mask), seeds, arrays["labels"])
            others = [name for name in arrays if name not in ("seeds", "seed_nodes", "labels")]
            if others:  # their rows follow the seeds
                manifest.blobs += [(f"{prefix}{split}/{owner}/{name}", array) for name, array in arrays.items()]
    for owner, values in labels.items():
        manifest.nodes[owner].data.append(data_entry(values, f"{prefix}y"))


def _with_labels(known: Array | None, num_nodes: int, seeds: Array, given: Array) -> Array:
    """A node in no set has NaN, or -1 among integers."""
    dtype = np.result_type(given, np.int8)
    if known is None:
        known = np.full((num_nodes, *given.shape[1:]), np.nan if dtype.kind == "f" else -1, dtype)
    known = known.astype(np.result_type(known, dtype), copy=False)
    known[seeds] = given
    return known
