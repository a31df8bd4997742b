"""Writers of other formats. Each streams a listing of edges, and says what it had to leave out."""

from __future__ import annotations

import json
import logging
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

import numpy as np

from gformat._arguments import one_of
from gformat._arrays import as_bytes, is_float, without_half_floats
from gformat._graph.relations import RelationKey
from gformat._store.strings import Strings
from gformat.errors import InputError, UsageError

EXPORT_FORMATS = ("csv", "tsv", "parquet", "mtx", "npz")
_ALIASES = {"txt": "tsv", "pq": "parquet", "mm": "mtx"}
_FORMULA = r"'*[=+\-@\t\r](?s:.*)"
_PLAIN_NUMBER = r"[+-]\d+(?:\.\d+)?"
_log = logging.getLogger("gformat")

Windows = Callable[[], Iterator[Any]]  # a column, as at least one array or Strings; all columns are cut alike


@dataclass
class Listing:
    relation: RelationKey
    num_edges: int
    columns: dict[str, Windows]  # "src", "dst", and maybe "relation" and "weight"
    edge_data: dict[str, Windows]
    num_nodes: dict[str, int] = field(default_factory=dict)
    mapped: bool = False
    node_ids: Windows | None = None
    node_data: dict[str, Windows] = field(default_factory=dict)

    def table(self) -> Iterator[dict[str, Any]]:
        """The edges' columns, window by window. Data whose name is taken gets the prefix `data_`."""
        reserved = ("src", "dst", "relation", "weight")
        columns = self.columns | {"data_" * (name in reserved) + name: data for name, data in self.edge_data.items()}
        if self.node_data:
            _log.warning("left out the node data %s, which only an .npz export holds", list(self.node_data))
        return (dict(zip(columns, windows)) for windows in zip(*(column() for column in columns.values())))


def choose_writer(name: str, kind: str | None, escape: bool) -> tuple[str, Callable[[IO[bytes], Listing], None]]:
    extension = name.rpartition(".")[2].lower()
    if kind is None and (kind := _ALIASES.get(extension, extension)) not in EXPORT_FORMATS:
        raise UsageError(
            f"cannot tell the format from the name {name}; end it with one of {EXPORT_FORMATS}, or pass --format"
        )
    writers: dict[str, Any] = {"csv": partial(_write_text, ",", escape), "tsv": partial(_write_text, "\t", escape)}
    writers |= {"parquet": _write_parquet, "mtx": _write_matrix_market, "npz": _write_npz}
    return str(kind), writers[one_of("format", str(kind), EXPORT_FORMATS)]


def _to_arrow(values: Any) -> Any:
    import pyarrow as pa

    if isinstance(values, Strings):
        return values.to_arrow()
    array = pa.array(without_half_floats(values).ravel())
    for size in reversed(values.shape[1:]):
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def _cells(values: Any, escape: bool) -> Any:
    """Quotes whatever `convert`, or any other reader, could take for something else."""
    import pyarrow as pa
    import pyarrow.compute as pc

    array = _to_arrow(values).cast(pa.large_string())
    if not isinstance(values, Strings):
        if values.dtype.kind == "M":
            return pc.replace_substring(array, " ", "T")
        whole = pc.match_substring_regex(array, r"^-?\d+$") if is_float(values.dtype) else None
        return array if whole is None else pc.if_else(whole, _joined([array, "0"], "."), array)
    formulas = values.matching(_FORMULA)
    if formulas.any():
        formulas &= ~values.matching(_PLAIN_NUMBER) & (escape | values.matching("'(?s:.*)"))
        array = pc.if_else(formulas, _joined(["'", array], ""), array)
    if not (quoted := formulas | values.matching(r'(?s:[#%/\x{feff}].*|.*[\s",;|].*|.* #.*|src)')).any():
        return array
    return pc.if_else(quoted, _joined(['"', pc.replace_substring(array, '"', '""'), '"'], ""), array)


def _joined(items: list[Any], separator: str) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = [pa.scalar(item, pa.large_string()) if isinstance(item, str) else item for item in (*items, separator)]
    return pc.binary_join_element_wise(*texts)


def _write_lines(file: IO[bytes], cells: list[Any], separator: str) -> None:
    file.write(Strings.from_arrow(_joined([_joined(cells, separator), ""], "\n")).data.data)


def _warn_of_types(listing: Listing) -> None:
    if len(listing.num_nodes) > 1:
        _log.warning("the two ends are of different node types; convert this export with --bipartite")


def _write_text(separator: str, escape: bool, file: IO[bytes], listing: Listing) -> None:
    _warn_of_types(listing)
    for number, window in enumerate(listing.table()):
        flat = {}
        for name, values in window.items():
            if isinstance(values, Strings) or values.ndim == 1:
                flat[name] = values.view(np.uint8) if name == "weight" and values.dtype == bool else values
            else:
                flat |= {
                    f"{name}_{i}": column
                    for i, column in enumerate(values.reshape(len(values), int(np.prod(values.shape[1:]))).T)
                }
        if not number:
            names = _cells(Strings.from_objects(list(flat)[1:]), escape).to_pylist()
            file.write(separator.join(["src", *names]).encode() + b"\n")
        _write_lines(file, [_cells(values, escape) for values in flat.values()], separator)


def _write_parquet(file: IO[bytes], listing: Listing) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from gformat._formats.arrow.tables import METADATA_KEY

    src, name, dst = listing.relation
    counts = {node_type: None if listing.mapped else count for node_type, count in listing.num_nodes.items()}
    note = json.dumps({"relation": [src, name, dst], "num_nodes": counts})
    tables = (
        pa.table({k: _to_arrow(v) for k, v in window.items()}, metadata={METADATA_KEY: note})
        for window in listing.table()
    )
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, compression="zstd", use_dictionary=["relation"]) as writer:
        writer.write_table(first)
        del first
        for table in tables:
            writer.write_table(table)


def _write_matrix_market(file: IO[bytes], listing: Listing) -> None:
    lost = [what for what, there in (("original ids", listing.mapped), ("edge data", listing.edge_data)) if there]
    if lost:
        _log.warning("Matrix Market holds node numbers and weights only, so the %s are left out", " and ".join(lost))
    if len(set(listing.num_nodes.values())) == 1:  # else the shape tells
        _warn_of_types(listing)
    listing.edge_data = {}
    for number, window in enumerate(listing.table()):
        weights = window.get("weight")
        if not number:
            kind = "pattern" if weights is None else "real" if is_float(weights.dtype) else "integer"
            height, width = (listing.num_nodes[name] for name in listing.relation[::2])
            file.write(
                f"%%MatrixMarket matrix coordinate {kind} general\n{height} {width} {listing.num_edges}\n".encode()
            )
        columns = [window[end].astype(np.int64) + 1 for end in ("src", "dst")]
        columns += [] if weights is None else [weights.astype(np.uint8) if weights.dtype == bool else weights]
        _write_lines(file, [_cells(column, False) for column in columns], " ")


def _write_npz(file: IO[bytes], listing: Listing) -> None:
    nodes = next(iter(listing.num_nodes.values()))
    members = {"weights" if name == "weight" else name: (w, listing.num_edges) for name, w in listing.columns.items()}
    members |= {f"edge_data/{name}": (windows, listing.num_edges) for name, windows in listing.edge_data.items()}
    members |= {f"node_data/{name}": (windows, nodes) for name, windows in listing.node_data.items()}
    small = {"node_types": np.array(list(listing.num_nodes))} if len(listing.num_nodes) > 1 else {}
    if not listing.mapped:
        small["num_nodes"] = np.array(list(listing.num_nodes.values())).squeeze()
    elif listing.node_ids:
        members["node_ids"] = (listing.node_ids, nodes)
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in small.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        for name, (windows, count) in members.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                _write_npy(member, windows, count)


def _write_npy(file: IO[bytes], windows: Windows, count: int) -> None:
    first = next(windows())
    if isinstance(first, Strings):
        dtype, shape = np.dtype(f"U{max(int(np.diff(texts.offsets).max(initial=1)) for texts in windows())}"), ()
    else:
        dtype, shape = (np.dtype(np.float32) if first.dtype.name == "bfloat16" else first.dtype), first.shape[1:]
    header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": (count, *shape)}
    np.lib.format.write_array_header_1_0(file, header)
    for window in windows():
        if not isinstance(window, Strings):
            file.write(as_bytes(window.astype(dtype, copy=False)).data)
            continue
        if not window.data.all():
            raise InputError("an id holds a zero byte, which a .npz file cannot keep; export to Parquet")
        for start in range(0, len(window), step := max(1, (1 << 22) // dtype.itemsize)):
            file.write(window[start : start + step].to_arrow().to_numpy(zero_copy_only=False).astype(dtype).tobytes())
