"""Finds the files that an input names.

The keys of Hive folders are split off by hand: `pyarrow.dataset` reads `day=09` as the number 9, and takes only files
of one format that it can open. `test_a_key_takes_no_role_from_the_columns` has that case.
"""

from __future__ import annotations

import errno
import logging
import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from gformat._files.listing import (
    CURRENT_PARTS,
    Pattern,
    StorageOptions,
    as_pattern,
    current_parts,
    files_below,
    files_like,
    is_file,
)
from gformat._files.urls import is_http, is_url, without_secrets
from gformat._formats.find.lakes import Constants, Logged, current_files
from gformat._runtime.arguments import as_path
from gformat._runtime.messages import counted
from gformat.errors import InputError, MissingFileError, UsageError

_log = logging.getLogger("gformat")
_INTEGER = "0|-?[1-9][0-9]{0,17}"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_MARKER = re.compile(r"_SUCCESS|_(common_)?metadata|_(started|committed)_\w+")  # what Spark leaves beside its shards
_BACKUP = re.compile(r"(?i).*(?:~|\.(?:bak|orig|old|tmp|swp|crdownload))|#.*#|~\$.*")
_PACKING = re.compile(
    r"(?i)(?:\.(?:csv|tsv|jsonl|parquet|arrow|feather|xlsx))?(?:\.(?:gz|gzip|zst|bz2|xz|zip))?(?:~|\.bak)?$"
)
_NAMED_FILE = re.compile(r"(?P<name>[^=/\\]+)=(?P<file>.+)")


class Found(NamedTuple):
    name: str
    keys: Constants  # the columns that it has beside those it stores
    logged: Logged | None  # for a file of a Delta table


def is_paths(inputs: object) -> bool:
    return all(isinstance(item, (str, bytes, os.PathLike)) for item in _as_list(inputs))


def as_paths(inputs: object) -> list[str]:
    """Checks the inputs that a caller named."""
    paths = [as_path(item) for item in _as_list(inputs)]
    if not paths or paths.count("-") > 1:
        raise UsageError("name at least one input, and standard input at most once")
    return paths


def _as_list(inputs: object) -> list[Any]:
    if isinstance(inputs, (list, tuple)):
        return list(inputs)
    return [inputs]


def expand(location: str, storage_options: StorageOptions) -> list[str]:
    """The files that a path, glob or folder of shards stands for, in the order of their names: 2 comes before 10."""
    return list(_expand(location, storage_options) or [location])


def _expand(location: str, storage_options: StorageOptions) -> dict[str, Logged | None]:
    """Empty for a location that names one file."""
    pattern = _pattern_of(location)
    if pattern:
        found = files_like(pattern, storage_options)
    elif is_http(location) or not (is_url(location) or os.path.isdir(location)):
        return {}
    else:
        found = files_below(location, storage_options)
        if CURRENT_PARTS in found:
            return dict.fromkeys(current_parts(location, storage_options))
    if not found and is_url(location) and is_file(location, storage_options):
        return {}
    visible = {name: file for name, file in found.items() if not _is_hidden(name, pattern)}
    _note_hidden(location, found, visible)
    files = current_files(list(visible.values()), storage_options)
    if not files:
        raise MissingFileError(errno.ENOENT, f"there are no files in or like {without_secrets(location)}")
    return {name: files[name] for name in sorted(files, key=_natural)}


def _pattern_of(location: str) -> Pattern | None:
    if os.path.lexists(location):  # a name may hold brackets
        return None
    return as_pattern(location)


def _is_hidden(path: str, pattern: Pattern | None) -> bool:
    """Names that start with a dot or an underscore are their writers' own, as are backups, unless a pattern asks."""
    *folders, file = path.split("/")
    hidden = [name for name in folders if name.startswith(".") or (name.startswith("_") and "=" not in name)]
    if file.startswith(".") or _MARKER.fullmatch(file) or (file.startswith("_") and not pattern):
        hidden.append(file)
    if _BACKUP.fullmatch(file) and not (pattern and _BACKUP.fullmatch(pattern.names[-1])):
        return True
    asked_for = []
    if pattern:
        asked_for = [name for name in pattern.names if name.startswith((".", "_"))]
    return any(not any(fnmatch(name, asked) for asked in asked_for) for name in hidden)


def _note_hidden(location: str, found: Mapping[str, str], visible: Mapping[str, str]) -> None:
    """Markers, checksums and logs are no news. A file like the shards, beside them, may be one in spite of its `_`."""
    suffixes = {PurePosixPath(name).suffix for name in visible} - {""}
    hidden = [name for name in found if name not in visible and "_delta_log/" not in name]
    alike = [PurePosixPath(name) for name in hidden if PurePosixPath(name).suffix in suffixes]
    folders = {PurePosixPath(name).parent for name in visible}
    for path in alike:
        if path.name.startswith("_") and path.parent in folders:
            folder = f"{without_secrets(location).rstrip('/')}/{'**/' * (len(folders) > 1 or len(path.parts) > 1)}"
            advice = f"'{folder}*{path.suffix}' reads it, and '{folder}[!_]*{path.suffix}' leaves it out"
            raise InputError(f"{without_secrets(location)}: {path} may be a shard or a tool's own file; {advice}")
    if alike:
        count = counted(len(alike), "hidden file")
        _log.warning("%s: left out %s, such as %s", without_secrets(location), count, alike[0])


def _natural(name: str) -> tuple[list[str | int], str]:
    key: list[str | int] = []
    # A separator sorts before all else, so that a folder's files stay together.
    for text, digits in re.findall(r"([^0-9]*)([0-9]*)", re.sub(r"[/\\]", "\0", name)):
        key.append(text)
        if not digits:
            break
        key.append(int(digits))
    return key, name


def find_files(locations: Sequence[str], storage_options: StorageOptions) -> list[Found]:
    """The files of some locations in turn."""
    expanded = {location: _expand(location, storage_options) for location in locations}
    named = [location for location, files in expanded.items() if not files]
    current = current_files(named, storage_options)
    for name in named:
        if name not in current:
            cause = "is in a Delta table whose log does not list it, so its rows may have been deleted or replaced"
            raise InputError(f"{without_secrets(name)} {cause}; name the table's folder")
        expanded[name] = {name: current[name]}
    found = [(location, *each) for location in locations for each in expanded[location].items()]
    _refuse_twins([name for _, name, _ in found])
    all_keys = _folder_keys([(location, name) for location, name, _ in found])
    return [
        Found(name, {**keys, **(logged.constants if logged else {})}, logged)
        for (_, name, logged), keys in zip(found, all_keys)
    ]


def _refuse_twins(names: Sequence[str]) -> None:
    """Such as `a.csv` and `a.csv.gz`, whose rows would count twice."""
    by_stem: dict[str, str] = {}
    for name in names:
        twin = by_stem.setdefault(_PACKING.sub("", name), name)
        if twin != name:
            both = f"{without_secrets(twin)} and {without_secrets(name)}"
            raise InputError(f"{both} look like copies of one file; name only one, as by a glob, or rename one")


def _folder_keys(files: Sequence[tuple[str, str]]) -> list[Constants]:
    """The columns that Hive keeps in the names of folders, as in `year=2024`, for pairs of a location and its file.

    Files that are named one by one, as by a shell's glob, count from the folder that they share.
    """
    if not any("=" in name for _, name in files):
        return [{} for _ in files]
    folders_of_named = [os.path.dirname(os.path.abspath(name)) for location, name in files if location == name]
    tops = {location: _top(location) for location, _ in files}
    if folders_of_named:
        shared = os.path.commonpath(folders_of_named)
        tops |= {location: shared for location, name in files if location == name}
    texts = [_keys_below(tops[location], name) for location, name in files]
    text_keys = {key for keys in texts for key, text in keys.items() if not re.fullmatch(_INTEGER, text or "")}
    return [_with_numbers(keys, text_keys) for keys in texts]


def _top(location: str) -> str:
    if pattern := _pattern_of(location):
        return pattern.folder
    return location


def _keys_below(top: str, name: str) -> dict[str, str | None]:
    keys: dict[str, str | None] = {}
    for folder in Path(os.path.relpath(_own_path(name), _own_path(top) or os.curdir)).parent.parts:
        key, equals, value = folder.partition("=")
        if key and equals:
            keys[unquote(key)] = None if value == _HIVE_NULL else unquote(value)
    return keys


def _own_path(location: str) -> str:
    """Without a URL's query, or the archive that holds it."""
    if not is_url(location):
        return location
    own, _, _ = without_secrets(location).partition("::")
    return own


def _with_numbers(keys: Mapping[str, str | None], text_keys: set[str]) -> Constants:
    typed: dict[str, int | str | None] = dict(keys)
    for key, text in keys.items():
        if text and key not in text_keys:
            typed[key] = int(text)
    return typed


def named_inputs(given: object) -> list[tuple[str | None, Any]]:
    """Pairs for a mapping, or for one or several of FILE, NAME=FILE and tables."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        return list(given.items())
    return [_named_input(item) for item in _as_list(given)]


def _named_input(item: Any) -> tuple[str | None, Any]:
    if isinstance(item, tuple):
        return item
    if isinstance(item, str) and not os.path.exists(item) and (match := _NAMED_FILE.fullmatch(item)):
        return match["name"], match["file"]
    return None, item
