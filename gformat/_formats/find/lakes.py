"""Tables whose log says which of their Parquet files count. The others hold rows that were deleted or replaced.

deltalake reads the log: the files, the schema and the partitions' values. The files are then read like any Parquet,
since deltalake's own scan gives the rows in another order at each run, and equal input has to give equal bytes.
"""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from gformat._files.listing import StorageOptions, below, files_below, identity, is_folder, parent_and_name
from gformat._files.remote import download
from gformat._files.urls import is_url, without_secrets
from gformat._runtime.arguments import import_extra
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_DELTA = "Delta"
_DELTA_LOG = "_delta_log"
# These change neither the rows nor the columns of a data file.
_HARMLESS_FEATURES = {"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "variantType", "columnMapping"}
_ADVICE = "save its rows as plain Parquet with the engine that wrote it, and convert that"


Constants = Mapping[str, Any]  # by column, the value that it has in each row of a file that does not store it


class _Table(NamedTuple):
    kind: str
    folder: str


def current_files(files: Sequence[str], storage_options: StorageOptions) -> dict[str, Constants]:
    """The files, but for those that a Delta table no longer lists. Other kinds of table are refused."""
    in_tables: dict[str, Constants | None] = {}
    for table in _tables_of(files, storage_options):
        if table.kind != _DELTA:
            name = without_secrets(table.folder)
            raise InputError(f"{name} is an {table.kind} table, whose files may hold deleted rows; {_ADVICE}")
        stored = files_below(table.folder, storage_options)
        listed = _delta_files(table.folder, stored, storage_options)
        in_tables |= {identity(file): listed.get(name) for name, file in stored.items()}
    found = {file: in_tables.get(identity(file), {}) if in_tables else {} for file in files}
    return {file: constants for file, constants in found.items() if constants is not None}


def note_named_files(locations: Sequence[str]) -> None:
    """Local files that are named one by one, as by a shell's glob, are read whatever a log says."""
    files = [location for location in locations if os.path.isfile(location)]
    for table in _tables_of(files, None):
        _log.warning(
            "the files named in the %s table %s are read whole, with any rows that its log has deleted; "
            "to heed the log, name the table's folder",
            table.kind,
            table.folder,
        )


def _tables_of(files: Sequence[str], storage_options: StorageOptions) -> list[_Table]:
    folders = {parent_and_name(file)[0] for file in files if ".parquet" in file}
    kind_of = cache(partial(_kind_of, storage_options=storage_options))
    tables = set()
    for folder in folders:
        for candidate in _possible_tops(folder):
            if kind := kind_of(candidate):
                tables.add(_Table(kind, candidate))
                break
    return sorted(tables)


def _possible_tops(folder: str) -> Iterator[str]:
    """Between a table's top and its files lie the folders of its partitions, and maybe one more, such as `data`."""
    parent, name = parent_and_name(folder)
    while "=" in name:
        if "=" not in parent_and_name(parent)[1]:
            yield folder  # the table's own name may look like a partition's
        folder = parent
        parent, name = parent_and_name(folder)
    yield folder
    if name:
        yield parent


def _kind_of(folder: str, storage_options: StorageOptions) -> str | None:
    if is_folder(below(folder, _DELTA_LOG), storage_options):
        return _DELTA
    if is_folder(below(folder, ".hoodie"), storage_options):
        return "Apache Hudi"
    metadata = below(folder, "metadata")
    if is_folder(metadata, storage_options):
        names = files_below(metadata, storage_options, recursive=False)
        if any(".metadata.json" in name for name in names):
            return "Apache Iceberg"
    return None


def _delta_files(folder: str, stored: dict[str, str], storage_options: StorageOptions) -> dict[str, Constants]:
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
    listed = {path if path in stored else unquote(path): constants for path, constants in log.items()}
    if lacking := sorted(listed.keys() - stored.keys()):
        raise InputError(f"the Delta table {name} lists {without_secrets(lacking[0])}, which is not in its folder")
    return listed


def _copy_log(stored: dict[str, str], copy: str, storage_options: StorageOptions) -> None:
    for name, file in stored.items():
        if name.startswith(f"{_DELTA_LOG}/") and os.pardir not in name.split("/"):
            target = below(copy, name)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            download(file, target, storage_options or {})


def _read_log(folder: str, name: str) -> dict[str, Constants]:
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
    except (deltalake.exceptions.DeltaError, OSError) as error:
        raise InputError(f"cannot read the log of the Delta table {name}: {error}") from None
    # A column that was added later is null in the files from before.
    nulls = {field.name: pa.scalar(None, field.type) for field in schema if not pa.types.is_nested(field.type)}
    keys = {key: actions[f"partition.{key}"] for key in table.metadata().partition_columns if len(actions)}
    paths = actions["path"].to_pylist()
    return {path: nulls | {key: values[row] for key, values in keys.items()} for row, path in enumerate(paths)}


def _refuse_features(table: Any, name: str) -> None:
    features = set(table.protocol().reader_features or ()) - _HARMLESS_FEATURES
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        features.add("columnMapping")
    if features:
        raise InputError(f"the Delta table {name} uses {', '.join(sorted(features))}, which gformat lacks; {_ADVICE}")
