"""The folders of the Heterogeneous Graph Benchmark, whose nodes of all types share one range of ids.

Each file mixes the types, and the rows of `node.dat` differ in length, so the files are loaded whole and split here.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gformat._formats.documents.document import ID, Document, as_input, whole_text
from gformat._formats.documents.records import Record, as_table
from gformat._formats.find.streams import Spool
from gformat._formats.manifest.sections import EdgeSection, Entry, Manifest, NodeSection
from gformat._formats.options import ReadOptions
from gformat._formats.schema import Schema
from gformat._formats.text.files import read_head
from gformat.errors import InputError

_MASKS = ("train_mask", "test_mask")
_MAX_CLASSES = 1 << 16


def hgb_manifest(location: str, spool: Spool, options: ReadOptions) -> Manifest:
    options.refuse_columns(location, "an HGB folder")
    reader = _Reader(Path(location), spool, replace(options, format=None))
    try:
        reader.read_nodes()
        reader.read_labels()
        links = reader.read_links()
    except KeyError as error:
        raise InputError(f"{reader.position}: the id {error} is not in node.dat") from None
    except (ValueError, IndexError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{reader.position}: the line does not have HGB's fields: {error}") from None
    info = reader.text("info.dat")
    type_names, link_names = _names(info)
    manifest = Manifest(location, metadata={"info.dat": info} if info else {})
    names = _distinct({key: type_names.get(key, key) for key in reader.nodes})
    for key, records in reader.nodes.items():
        entry = reader.entry(records, "node", replace(reader.options, id_column=ID))
        manifest.nodes[names[key]] = NodeSection(len(records), numbered=True, data=[entry], has_ids=True)
    link_names = _distinct({link: link_names.get(link, link) for _, link, _ in links})
    for (src_type, link, dst_type), records in sorted(links.items(), key=lambda item: int(item[0][1])):
        entry = reader.entry(records, "edge", replace(reader.options, src="src", dst="dst"))
        manifest.edges.append(EdgeSection((names[src_type], link_names[link], names[dst_type]), entry))
    return manifest


class _Reader:
    def __init__(self, folder: Path, spool: Spool, options: ReadOptions) -> None:
        self.folder = folder
        self.spool = spool
        self.options = options
        self.files: list[str] = []
        self.position = ""
        self.nodes: dict[str, list[Record]] = defaultdict(list)  # by the number of their type
        self.numbers: dict[int, tuple[str, int]] = {}  # of each id, its type and its number within that

    def text(self, name: str) -> str:
        if not (self.folder / name).exists():
            return ""
        stream = self.spool.stream(str(self.folder / name))
        self.files += stream.files
        return whole_text(read_head(stream, self.options.encoding), "HGB")

    def rows(self, name: str) -> Iterator[list[str]]:
        file = self.folder / name
        for number, line in enumerate(self.text(name).split("\n"), 1):
            if line.strip():
                self.position = f"{file}, line {number}"
                yield line.rstrip("\r").split("\t")

    def read_nodes(self) -> None:
        for node, name, node_type, *features in self.rows("node.dat"):
            records = self.nodes[str(int(node_type))]
            if int(node) in self.numbers:
                raise InputError(f"{self.position}: the id {node} is listed before")
            self.numbers[int(node)] = (str(int(node_type)), len(records))
            records.append({ID: int(node), "name": name})
            if any(features):
                records[-1]["x"] = np.array(features[0].split(","), np.float32)

    def read_labels(self) -> None:
        """A node without a label has -1. Where some have several, `y` has a column for each class."""
        labels: dict[str, dict[int, list[int]]] = defaultdict(dict)
        for name, mask in zip(("label.dat", "label.dat.test"), _MASKS):
            for node, _, _, listed in self.rows(name):
                node_type, number = self.numbers[int(node)]
                labels[node_type][number] = [int(word) for word in listed.split(",") if word]
                if not all(0 <= each < _MAX_CLASSES for each in labels[node_type][number]):
                    raise InputError(f"{self.position}: a class must be from 0 to {_MAX_CLASSES - 1}")
                self.nodes[node_type][number][mask] = True
        for node_type, given in labels.items():
            is_multiple = max(map(len, given.values())) > 1
            classes = np.arange(1 + max(max(own, default=0) for own in given.values()))
            for number, record in enumerate(self.nodes[node_type]):
                own = given.get(number, [])
                record["y"] = np.isin(classes, own).astype(np.float32) if is_multiple else next(iter(own), -1)
                record |= {mask: mask in record for mask in _MASKS}

    def read_links(self) -> dict[tuple[str, str, str], list[Record]]:
        links = defaultdict(list)
        has_test = (self.folder / "link.dat.test").exists()
        for name, own_mask in zip(("link.dat", "link.dat.test"), _MASKS):
            masks = {mask: mask == own_mask for mask in _MASKS if has_test}
            for source, target, link, weight in self.rows(name):
                (src_type, src), (dst_type, dst) = self.numbers[int(source)], self.numbers[int(target)]
                links[src_type, str(int(link)), dst_type].append(
                    {"src": src, "dst": dst, "weight": float(weight)} | masks
                )
        return links

    def entry(self, records: list[Record], noun: str, options: ReadOptions) -> Entry:
        document = Document(str(self.folder), "HGB", self.files)
        table = as_input(document, as_table(document.name, records, (), options), noun)
        return Entry([table], options, schema=Schema(("node", "node")))


def _names(info: str) -> tuple[dict[str, str], dict[str, str]]:
    """Of the node types and of the relations, by their numbers. `info.dat` is JSON, or tables with tabs."""
    try:
        parsed = json.loads(info)
        types = parsed["node.dat"].get("node type", parsed["node.dat"])
        links = parsed["link.dat"].get("link type", parsed["link.dat"])
        return _texts(types), _texts({key: each["meaning"] for key, each in links.items() if "meaning" in each})
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _listed(info, r"TYPE\s+MEANING"), _listed(info, r"LINK\s+START\s+END\s+MEANING")


def _texts(names: dict[str, Any]) -> dict[str, str]:
    return {key: name for key, name in names.items() if name and isinstance(name, str)}


def _listed(info: str, header: str) -> dict[str, str]:
    found = re.search(rf"(?m)^{header}[ \t\r]*\n((?:\d.*\n?)*)", info)
    rows = [line.strip().split("\t") for line in found[1].splitlines()] if found else []
    return {row[0]: row[-1] for row in rows}


def _distinct(names: dict[str, str]) -> dict[str, str]:
    """A name that several numbers have gets the number too."""
    listed = list(names.values())
    return {key: name if listed.count(name) == 1 else f"{name}_{key}" for key, name in names.items()}
