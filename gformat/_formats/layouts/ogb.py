"""The raw folders of the Open Graph Benchmark, in CSV or in `.npz`. Both hold the same tables under the same names."""

from __future__ import annotations

import os
import re
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from gformat._formats import notes
from gformat._formats.find.streams import Spool
from gformat._formats.layouts.number_files import data_entry, edges_entry, load_numbers, whole_text
from gformat._formats.manifest.sections import EdgeSection, Entry, GraphSizes, Manifest, NodeSection
from gformat._formats.model import DEFAULT_NODE_TYPE, GRAPHS, HOMOGENEOUS, MAX_DECLARED_NODES
from gformat._formats.numpy.npz import load_arrays
from gformat._formats.options import ReadOptions
from gformat._formats.splits import MASKS, split_number
from gformat._runtime.arrays import Array
from gformat.errors import InputError

# Files or arrays by their names, for each node type and relation. Those of a graph without types are under "".
_Tables = dict[str, dict[str, Any]]

_SEPARATOR = "___"  # in the name of a relation
_NUMBERS = re.compile(rb'(?:[-+.,"\s\deE]+|nan|inf)', re.IGNORECASE)
# By the names of their folders, as OGB's loaders make them and as its archives have them.
_UNDIRECTED = re.compile(
    r"(?:ogbn_)?(?:proteins|products)|(?:ogbl_)?(?:collab|ddi)|ogb[lg]_ppa|ppassoc|ogbg_ppi_medium|ogbg_mollipo"
    r"|(?:ogbg_mol)?(?:bace|bbbp|chembl|clintox|esol|freesolv|hiv|lipophilicity|muv|pcba|sider|tox21|toxcast)"
)
_AS_LISTED = re.compile(
    r"(?:ogbn_)?(?:arxiv|mag|papers100m(?:_bin)?)|(?:ogbg_)?code2"
    r"|(?:ogbl_)?(?:(?:citation|wikikg)(?:_v)?2|biokg|vessel)"
)
_PYG_NAMES = {"node-feat": "x", "node-label": "y", "edge-feat": "edge_attr"}
_CSV_NAMES = {
    **dict.fromkeys(("edge_index", "edge_index_dict"), "edge"),
    **dict.fromkeys(("num_nodes_list", "num_nodes_dict"), "num-node-list"),
    **dict.fromkeys(("num_edges_list", "num_edges_dict"), "num-edge-list"),
    "graph_label": "graph-label",
}


def ogb_manifest(folder: str, spool: Spool, options: ReadOptions) -> Manifest | None:
    for raw in (Path(folder), Path(folder, "raw")):
        if tables := _csv_tables(raw, spool) or _binary_tables(raw, spool):
            break
    else:
        return None
    options.refuse_columns(str(raw), "an OGB folder")
    manifest = _homogeneous(raw, tables[""], spool) if "" in tables else _heterogeneous(raw, tables, spool)
    if not (options.directed or options.undirected) and _is_undirected(raw):
        notes.note(str(raw), "this set is undirected, so each edge is stored in both directions")
        for section in manifest.edges:
            section.symmetric = True
    if raw.resolve().name == "raw":
        pickles = _add_splits(manifest, raw.resolve().parent / "split", spool)
        if pickles and not options.split and raw != Path(folder):  # who names `raw` does not ask for the splits
            raise _pickles_refusal(manifest, Path(folder), pickles, options)
    return manifest


def _is_undirected(raw: Path) -> bool:
    """OGB lists an undirected edge once, and only the set's name tells."""
    for folder in (Path(os.path.abspath(raw)), raw.resolve()):
        name = (folder.parent if folder.name == "raw" else folder).name.lower().replace("-", "_")
        if _UNDIRECTED.fullmatch(name) or _AS_LISTED.fullmatch(name):
            return bool(_UNDIRECTED.fullmatch(name))
    raise InputError(
        f"{raw} is not named as a set of OGB is, and its files do not say whether it is directed; "
        "pass --undirected to add the reverse of each edge, or --directed to take the edges as listed"
    )


def _csv_files(folder: Path) -> dict[str, Any]:
    return {path.name.partition(".")[0]: path for path in sorted(folder.glob("*.csv*"))}


def _csv_tables(raw: Path, spool: Spool) -> _Tables:
    files = _csv_files(raw)
    if "num-node-dict" not in files:
        return {"": files} if {"edge", "num-node-list"} <= set(files) else {}
    path = files["num-node-dict"]
    lines = [line.split(",") for line in whole_text(spool, path).decode(errors="replace").splitlines() if line]
    if len(lines) != 2 or len(lines[0]) != len(lines[1]) or not all(re.fullmatch(r"\d{1,11}", n) for n in lines[1]):
        raise InputError(f"{path} must have a line of node types and one of counts, for a single graph")
    tables: _Tables = {name: {"num-node-list": np.array([int(count)])} for name, count in zip(*lines)}
    for folder in sorted(raw.glob("node-*/*")):
        tables.get(folder.name, {}).update(_csv_files(folder))
    return tables | {folder.name: _csv_files(folder) for folder in sorted(raw.glob("relations/*___*___*"))}


def _binary_tables(raw: Path, spool: Spool) -> _Tables:
    """As of ogbn-papers100M. The arrays are unpacked to scratch files."""
    has_types = (raw / "edge_index_dict.npz").exists() and (raw / "num_nodes_dict.npz").exists()
    if not has_types and not _has_edges_and_counts(raw / "data.npz"):
        return {}
    tables: _Tables = defaultdict(dict)
    for path in sorted(raw.glob("*.npz"), key=lambda path: (path.stem != "num_nodes_dict", path)):
        for key, array in load_arrays(spool.stream(str(path)), spool, ReadOptions()).items():
            owner, name = (key, path.stem) if has_types else ("", key)
            is_one_column = array.shape[1:] == (1,) and not name.startswith("edge_index")
            tables[owner][_CSV_NAMES.get(name, name)] = array.select(1, 0) if is_one_column else array
    return tables


def _has_edges_and_counts(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {"edge_index.npy", "num_nodes_list.npy", "num_edges_list.npy"} <= set(archive.namelist())


def _take(folder: Path, tables: dict[str, Any], name: str) -> Any:
    if name not in tables:
        raise InputError(f"{folder} lacks {name}.csv.gz")
    return tables.pop(name)


def _take_counts(folder: Path, tables: dict[str, Any], name: str, spool: Spool) -> Array:
    given = _take(folder, tables, name)
    counts = load_numbers(spool, given) if isinstance(given, Path) else np.asarray(given)
    is_valid = counts.ndim == 1 and counts.dtype.kind in "iu" and not (counts < 0).any()
    if not is_valid or counts.sum(dtype=float) > MAX_DECLARED_NODES:
        raise InputError(f"{folder}: {name} must list one count per graph, with a total of up to {MAX_DECLARED_NODES}")
    return counts.astype(np.int64)


def _data(tables: dict[str, Any], prefix: str = "") -> list[Entry]:
    """Under PyG's names, where it has them."""
    names = [name for name in tables if name.startswith(prefix)]
    return [data_entry(tables.pop(name), _PYG_NAMES.get(name.replace("_", "-"), name)) for name in names]


def _homogeneous(raw: Path, tables: dict[str, Any], spool: Spool) -> Manifest:
    num_nodes, num_edges = (_take_counts(raw, tables, name, spool) for name in ("num-node-list", "num-edge-list"))
    if len(num_nodes) != len(num_edges):
        raise InputError(f"{raw} counts the nodes of {len(num_nodes)} graphs, but the edges of {len(num_edges)}")
    ids = range(int(num_nodes.sum()))
    nodes = NodeSection(len(ids), numbered=True, data=_data(tables, "node"))
    edges = edges_entry(tables.pop("edge"), ids, ids)
    section = EdgeSection(HOMOGENEOUS, edges, _data(tables, "edge"), int(num_edges.sum()))
    manifest = Manifest(str(raw), {DEFAULT_NODE_TYPE: nodes}, [section])
    if len(num_nodes) > 1 or "graph-label" in tables:
        manifest.graph_sizes = GraphSizes(num_nodes, num_edges)
        manifest.nodes[GRAPHS] = NodeSection(len(num_nodes))
    if "graph-label" in tables:
        manifest.nodes[GRAPHS].data.append(data_entry(_graph_labels(tables.pop("graph-label"), spool), "y"))
    _add_blobs(manifest, tables, "", spool)
    return manifest


def _add_blobs(manifest: Manifest, tables: dict[str, Any], prefix: str, spool: Spool) -> None:
    """For tables that OGB's layout does not have, so that it is unknown whose rows they are."""
    for name, given in tables.items():
        content = whole_text(spool, given) if isinstance(given, Path) else np.asarray(given)
        if isinstance(content, np.ndarray) and content.dtype.kind not in "biuf":
            content = "\n".join(content.ravel().astype(str)).encode()
        manifest.blobs.append((prefix + name, content))
        notes.note(manifest.name, f"OGB's layout has no table {prefix + name!r}, so it is stored as a blob")


def _graph_labels(given: Any, spool: Spool) -> Array:
    """As OGB's evaluators take them: a column for each task, or else a text for each graph."""
    if isinstance(given, Path) and _NUMBERS.sub(b"", text := whole_text(spool, given)):
        return np.array(text.decode(errors="replace").splitlines(), object)
    labels = load_numbers(spool, given) if isinstance(given, Path) else np.asarray(given)
    if isinstance(given, Path) and labels.dtype.kind == "f":
        labels = labels.astype(np.float32)
    return labels[:, None] if labels.ndim == 1 else labels


def _heterogeneous(raw: Path, tables: _Tables, spool: Spool) -> Manifest:
    manifest = Manifest(str(raw))
    ids = {}
    for name in [name for name, own in tables.items() if "num-node-list" in own]:
        counts = _take_counts(raw, tables[name], "num-node-list", spool)
        if len(counts) != 1:
            raise InputError(f"{raw} has {len(counts)} graphs with node types, but only a single one can be read")
        ids[name] = range(int(counts[0]))
        manifest.nodes[name] = NodeSection(len(ids[name]), numbered=True, data=_data(tables.pop(name)))
    for key, own in tables.items():
        if _SEPARATOR not in key and "edge" not in own:
            _add_blobs(manifest, own, f"{key}/", spool)
            continue
        names = key.split(_SEPARATOR)
        if len(names) != 3 or names[0] not in ids or names[2] not in ids:
            raise InputError(f"{raw}: {key!r} is not like author___writes___paper, with two of its node types")
        src, name, dst = names
        edges = edges_entry(_take(raw / "relations" / key, own, "edge"), ids[src], ids[dst])
        count = int(_take_counts(raw / "relations" / key, own, "num-edge-list", spool).sum())
        manifest.edges.append(EdgeSection((src, name, dst), edges, _data(own), count))
    return manifest


def _add_splits(manifest: Manifest, folder: Path, spool: Spool) -> list[Path]:
    """`split/SCHEME/train.csv.gz`, or with node types `split/SCHEME/TYPE/train.csv.gz`, lists the rows of a mask.

    It returns the pickles, unless there are such lists too.
    """
    files = [path for path in sorted(folder.glob("*/**/*")) if path.is_file() and not path.name.startswith("nodetype-")]
    schemes = {path.relative_to(folder).parts[0] for path in files}
    pickles = [path for path in files if path.suffix == ".pt"]
    for path in [path for path in files if path.suffix != ".pt" and not path.name.startswith(".")]:
        scheme, *types, _ = path.relative_to(folder).parts
        number = split_number(path.name.partition(".")[0])
        owner = types[0] if types else DEFAULT_NODE_TYPE
        if manifest.graph_sizes:
            owner = GRAPHS
        if number is None or ".csv" not in path.name or owner not in manifest.nodes:
            _add_blobs(manifest, {path.relative_to(folder).as_posix().partition(".")[0]: path}, "split/", spool)
            continue
        section = manifest.nodes[owner]
        prefix = f"{scheme}_" if len(schemes) > 1 else ""
        section.data.append(data_entry(_mask(path, section.num_nodes or 0, spool), prefix + MASKS[number]))
        pickles = [each for each in pickles if each.relative_to(folder).parts[0] != scheme]
    return sorted(pickles, key=lambda path: split_number(path.stem) or 0)


def _mask(path: Path, count: int, spool: Spool) -> Array:
    rows = load_numbers(spool, path)
    if rows.ndim != 1 or rows.dtype.kind != "i" or ((rows < 0) | (rows >= count)).any():
        raise InputError(f"{path} must list numbers below {count}, one a line")
    mask = np.zeros(count, bool)
    mask[rows] = True
    return mask


def _pickles_refusal(manifest: Manifest, root: Path, paths: list[Path], options: ReadOptions) -> InputError:
    """A pickle can run any code, so only the user may choose to load it. The raw folder has the training links."""
    splits = {path.stem: f"torch.load({str(path)!r}, weights_only=False)" for path in paths}
    data = [entry.name for section in manifest.edges for entry in section.data]
    if "edge_reltype" not in data:  # only the pickles of a knowledge graph name all its links' relations
        splits = {"train": repr(str(root))} | {name: code for name, code in splits.items() if name != "train"}
    listed = ", ".join(f"{name!r}: {code}" for name, code in splits.items())
    more = ", missing_ids='fill'" if data else ""
    more += "".join(f", {name}=True" for name in ("directed", "undirected") if getattr(options, name))
    advice = f"this adds them, with masks: gformat.convert([], 'graph.gf', split={{{listed}}}{more})"
    if len(manifest.nodes) > 1 or any(split_number(path.stem) is None for path in paths):
        advice = "load each by torch.load(FILE, weights_only=False), and give what it lists to the loader"
    names = ", ".join(path.name for path in paths)
    return InputError(
        f"{paths[0].parent}: the splits in {names} are pickles, which gformat never loads. "
        f"Name {root / 'raw'} to convert the graph without them; or {advice}"
    )
