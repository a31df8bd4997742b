"""What a deletion does to the blobs of a file.

Files of release 0.2.0 keep sparse features and `TensorFrame`s as blobs (`torch/_pyg/attachments.py`), whose rows are
erased here. What any other blob says of a node cannot be known, so the caller has to choose.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gformat._builder.records.owners import Nodes
from gformat._container.blobs import ATTACHMENTS_KEY, ROW_SUFFIX, BlobContent, collect_blobs
from gformat._container.header import BLOB_PREFIX
from gformat._formats.model import DATA
from gformat._runtime.arrays import Array, starts_of
from gformat._tasks.workspace import Spill, Workspace
from gformat.errors import FormatError, UsageError

_COPIES = 4  # of a blob, while its rows are erased

_Recipe = dict[str, Any]
_Blobs = dict[str, BlobContent]


def _entries(metadata: Mapping[str, str]) -> list[_Recipe]:
    try:
        entries = json.loads(metadata.get(ATTACHMENTS_KEY, "[]"))
        return [entry | {"blobs": list(_blob_keys(entry["value"]))} for entry in entries if "per_row" in entry]
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise FormatError(f"the metadata {ATTACHMENTS_KEY!r} is damaged ({error!r})") from None


def _blob_keys(recipe: Any) -> Iterator[str]:
    if isinstance(recipe, dict) and recipe.get("kind") == "tensor":
        yield BLOB_PREFIX + recipe["blob"]
    elif isinstance(recipe, (dict, list)):
        for part in recipe.values() if isinstance(recipe, dict) else recipe:
            yield from _blob_keys(part)


def _store(entries: list[_Recipe], metadata: dict[str, str]) -> None:
    if ATTACHMENTS_KEY in metadata:
        plain = [{name: value for name, value in entry.items() if name != "blobs"} for entry in entries]
        metadata[ATTACHMENTS_KEY] = json.dumps(plain)


def choose_blobs(blobs: _Blobs, metadata: dict[str, str], keep: bool | None, risk: str) -> _Blobs:
    """Those of an input's blobs that stay. `risk` says what they may hold that this build would make wrong."""
    if keep or (keep is None and not risk):
        return blobs
    entries = [entry for entry in _entries(metadata) if entry["per_row"] or not entry["blobs"]]
    own = {key for entry in entries for key in entry["blobs"]}
    others = [key.removeprefix(BLOB_PREFIX) for key in blobs if key not in own]
    if others and keep is None:
        raise UsageError(
            f"the blobs {others[:10]} may hold {risk}; "
            "pass --keep-blobs to copy them as they are, or --no-keep-blobs to leave them out"
        )
    if others:
        _store(entries, metadata)
    return {key: blob for key, blob in blobs.items() if key in own}


def detach(metadata: dict[str, str], node_type: str, removed: list[str]) -> list[str]:
    """Takes out the attachments whose columns are removed, and returns the keys of their blobs."""
    if not any(name.endswith(ROW_SUFFIX) for name in removed):
        return []
    entries = _entries(metadata)
    gone = [each for each in entries if each["owner"] in (None, node_type) and each["name"] + ROW_SUFFIX in removed]
    _store([entry for entry in entries if entry not in gone], metadata)
    return [key.removeprefix(BLOB_PREFIX) for entry in gone for key in entry["blobs"]]


def erase_attached_rows(
    workspace: Workspace, blobs: _Blobs, metadata: dict[str, str], nodes: Mapping[str, Nodes]
) -> None:
    """Empties the rows that no node has any more."""
    entries = _entries(metadata)
    for entry in entries:
        if not entry["per_row"] or not blobs.keys() >= set(entry["blobs"]):
            continue
        workspace.reserve(_COPIES * sum(blobs[key].size for key in entry["blobs"]), f"erasing from {entry['name']!r}")
        owners = [each for name, each in nodes.items() if entry["owner"] in (None, name)]
        live = [workspace.run("check ids", _live_rows, (each, entry["name"])) for each in owners]
        try:
            _erase(entry["value"], np.concatenate(live), blobs)
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise FormatError(f"the blobs of {entry['name']!r} are damaged ({error!r})") from None
    _store(entries, metadata)


def _live_rows(item: tuple[Nodes, str], spill: Spill) -> Array:
    nodes, name = item
    column = nodes.data.get(DATA + name + ROW_SUFFIX)
    if column is None:
        return np.zeros(0, np.int64)
    return np.delete(column.read(), nodes.retired)


def _erase(recipe: _Recipe, live: Array, blobs: _Blobs) -> None:
    kind = recipe["kind"]
    if kind == "tensor":
        values = _read(recipe, blobs)
        values[~np.isin(np.arange(len(values)), live)] = 0
        _write(recipe, values, blobs)
    elif kind == "sparse":
        indptr, *arrays = recipe["arrays"]
        _erase_runs(indptr, arrays, 1, live, blobs)
    elif kind == "MultiNestedTensor":
        fields = recipe["fields"]["members"]
        _erase_runs(fields["offset"], [fields["values"]], fields["num_cols"]["value"], live, blobs)
    elif kind == "MultiEmbeddingTensor":
        _erase(recipe["fields"]["members"]["values"], live, blobs)
    elif kind != "constant":
        for part in recipe["members"].values() if kind == "dict" else (recipe["features"], recipe["y"]):
            _erase(part, live, blobs)


def _erase_runs(offsets: _Recipe, arrays: list[_Recipe], runs_per_row: int, live: Array, blobs: _Blobs) -> None:
    old = _read(offsets, blobs)
    sizes = np.diff(old)
    stays = np.isin(np.arange(len(sizes)) // runs_per_row, live)
    _write(offsets, starts_of(sizes * stays).astype(old.dtype), blobs)
    for recipe in arrays:
        _write(recipe, _read(recipe, blobs)[np.repeat(stays, sizes)], blobs)


def _read(recipe: _Recipe, blobs: _Blobs) -> Array:
    blob = blobs[BLOB_PREFIX + recipe["blob"]]
    return np.concatenate([np.zeros(0, np.uint8), *blob.chunks()]).view(blob.dtype).reshape(recipe["shape"])


def _write(recipe: _Recipe, values: Array, blobs: _Blobs) -> None:
    recipe["shape"] = list(values.shape)
    blobs |= collect_blobs({recipe["blob"]: values.reshape(-1)})
