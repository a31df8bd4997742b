"""Tables whose log says which of their Parquet files count. The others hold rows that were deleted or replaced.

deltalake reads the log: the files, their deleted rows, the schema and the partitions' values. The files are then read
like any Parquet, since deltalake's own scan gives the rows in another order at each run, and equal input has to give
equal bytes.
"""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from gformat._files.listing import StorageOptions, below, files_below, identity, is_folder, parent_and_name
from gformat._files.remote import download
from gformat._files.urls import is_http, is_url, without_secrets
from gformat._runtime.arguments import import_extra
from gformat._runtime.arrays import Array
from gformat.errors import FileError, InputError

_DELTA = "Delta"
_DELTA_LOG = "_delta_log"
_READ_FEATURES = {"deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "variantType"}
_ICEBERG_VERSION = re.compile(r"(?:v\d+|\d+-[\w-]+)(?:\.gz)?\.metadata\.json(?:\.gz)?")
_DELETION_VECTORS = re.compile(r"(?:.*/)?deletion_vector_[^/]*\.bin")
_ADVICE = "save its rows as plain Parquet with the engine that wrote it, and convert that"


Constants = Mapping[str, Any]  # by column, the value that it has in each row of a file that does not store it


class Logged(NamedTuple):
    """What a table's log says of one of its files."""

    constants: Constants
    deleted: Array | None  # the numbers of its rows that no longer count, ascending


class _Table(NamedTuple):
    kind: str
    folder: str


def current_files(files: Sequence[str], storage_options: StorageOptions) -> dict[str, Logged | None]:
    """The files, but for those that a Delta table no longer lists. Other kinds of table are refused."""
    stored: set[str] = set()
    listed: dict[str, Logged] = {}
    for table in _tables_of(files, storage_options):
        if table.kind != _DELTA:
            name = without_secrets(table.folder)
            raise InputError(f"{name} is an {table.kind} table, whose files may hold deleted rows; {_ADVICE}")
        own = files_below(table.folder, storage_options)
        stored.update(map(identity, own.values()))
        listed |= {identity(own[name]): log for name, log in _delta_files(table.folder, own, storage_options).items()}
    if not stored:
        return dict.fromkeys(files)
    replaced = stored - listed.keys()
    return {file: listed.get(identity(file)) for file in files if identity(file) not in replaced}


def _tables_of(files: Sequence[str], storage_options: StorageOptions) -> list[_Table]:
    """A table's files may lie at any depth below its top."""

    @cache
    def nearest(folder: str) -> _Table | None:
        if kind := _kind_of(folder, storage_options):
            return _Table(kind, folder)
        parent, name = parent_and_name(folder)
        return nearest(parent) if name else None

    folders = {parent_and_name(file)[0] for file in files if ".parquet" in file and not is_http(file)}
    return sorted({table for table in map(nearest, folders) if table})


def _kind_of(folder: str, storage_options: StorageOptions) -> str | None:
    if is_folder(below(folder, _DELTA_LOG), storage_options):
        return _DELTA
    if is_folder(below(folder, ".hoodie"), storage_options):
        return "Apache Hudi"
    metadata = below(folder, "metadata")
    if is_folder(metadata, storage_options):
        with contextlib.suppress(FileError):  # far above the input, it may be someone else's
            if any(map(_ICEBERG_VERSION.fullmatch, files_below(metadata, storage_options, recursive=False))):
                return "Apache Iceberg"
    return None


def _delta_files(folder: str, stored: dict[str, str], storage_options: StorageOptions) -> dict[str, Logged]:
    """The files of a table's latest version, by their paths within its folder."""
    name = without_secrets(folder)
    if is_url(folder):
        # A copy of the log serves every store, with the caller's options and gformat's handling of secrets.
        with tempfile.TemporaryDirectory(prefix="gformat-") as copy:
            _copy_log(stored, copy, storage_options)
            log = _read_log(copy, name)
    else:
        log = _read_log(folder, name)
    # A log has its paths percent-encoded. Some releases of deltalake decode them, and others do not.
    listed = {path if path in stored else unquote(path): logged for path, logged in log.items()}
    if lacking := sorted(listed.keys() - stored.keys()):
        raise InputError(f"the Delta table {name} lists {without_secrets(lacking[0])}, which is not in its folder")
    return listed


def _copy_log(stored: dict[str, str], copy: str, storage_options: StorageOptions) -> None:
    for name, file in stored.items():
        is_of_log = name.startswith(f"{_DELTA_LOG}/") or _DELETION_VECTORS.fullmatch(name)
        if is_of_log and os.pardir not in name.split("/"):
            target = below(copy, name)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            download(file, target, storage_options or {})


def _read_log(folder: str, name: str) -> dict[str, Logged]:
    import pyarrow as pa

    try:
        deltalake = import_extra("deltalake", "delta")
    except ImportError as error:
        raise type(error)(f"{name} is a Delta table: {error}") from None
    try:
        table = deltalake.DeltaTable(folder)
        _refuse_features(table, name)
        actions = pa.table(table.get_add_actions(flatten=True))
        schema = pa.schema(table.schema().to_arrow())
        deleted = _deleted_rows(table)
    except (deltalake.exceptions.DeltaError, pa.ArrowException, OSError) as error:
        raise InputError(f"cannot read the log of the Delta table {name}: {error}") from None
    # A column that was added later is null in the files from before.
    columns = schema.empty_table()
    while any(map(pa.types.is_struct, columns.schema.types)):
        columns = columns.flatten()
    nulls = {field.name: pa.scalar(None, field.type) for field in columns.schema}
    keys = {key: actions[f"partition.{key}"] for key in table.metadata().partition_columns if len(actions)}
    files = {}
    for row, path in enumerate(actions["path"].to_pylist()):
        partition = {key: values[row] for key, values in keys.items()}
        files[path] = Logged(nulls | partition, deleted.pop(path if path in deleted else unquote(path), None))
    if deleted:
        raise InputError(f"the Delta table {name} deletes rows of {min(deleted)}, which it does not list; {_ADVICE}")
    return files


def _deleted_rows(table: Any) -> dict[str, Array]:
    """By the decoded path of each file within the table."""
    import pyarrow as pa

    if "deletionVectors" not in (table.protocol().reader_features or ()):
        return {}
    top = unquote(table.table_uri).rstrip("/") + "/"
    deleted = {}
    for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for uri, is_kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"]):
            deleted[unquote(uri).removeprefix(top)] = np.flatnonzero(~np.asarray(is_kept.values))
    return deleted


def _refuse_features(table: Any, name: str) -> None:
    features = set(table.protocol().reader_features or ()) - _READ_FEATURES - {"columnMapping"}
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        features.add("columnMapping")
    if features:
        raise InputError(f"the Delta table {name} uses {', '.join(sorted(features))}, which gformat lacks; {_ADVICE}")
