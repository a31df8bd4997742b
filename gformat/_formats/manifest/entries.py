"""What all kinds of section share: paths, and options for reading them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gformat._files.urls import is_url
from gformat._formats.options import ReadOptions
from gformat._formats.streams import Stream
from gformat.errors import UsageError

if TYPE_CHECKING:
    from gformat._formats.detect import InputReader

LIST_OPTIONS = ("columns", "exclude_columns")
_FLAGS = ("header", "keep_columns", "quoting")
FILE_OPTIONS = (
    "delimiter",
    "header",
    "comment",
    "encoding",
    "decimal",
    "skip_rows",
    "quoting",
    "time_format",
    *LIST_OPTIONS,
)


@dataclass(frozen=True)
class Entries:
    """Reads the values in the sections of one manifest."""

    stream: Stream
    reader: InputReader
    given_options: ReadOptions  # the caller's, which a section overrides

    def options(self, entry: Mapping[str, Any], names: tuple[str, ...]) -> ReadOptions:
        """The caller's options, with those of `names` that a section sets."""
        chosen = {key: value for key, value in entry.items() if key in names}
        for key, value in chosen.items():
            if key not in LIST_OPTIONS and not isinstance(value, (str, int)):
                raise UsageError(f"{key} must be text, a whole number, true or false")
            if key in _FLAGS and not isinstance(value, bool):
                raise UsageError(f"{key} must be true or false, without quotes")
        return replace(self.given_options, **chosen)

    def data(self, entry: Mapping[str, Any]) -> list[tuple[str | None, str]]:
        """The files of a section's `data`, each with its name if it has one."""
        named: list[tuple[str | None, Any]] = []
        for item in _as_list(entry.get("data", [])):
            if isinstance(item, Mapping):
                named += item.items()
            else:
                named.append((None, item))
        found = []
        for name, files in named:
            path, *others = self.paths(files)
            if others:
                raise UsageError(f"the data {name or ''!r} lists several files; name its shards by a glob or folder")
            found.append((name, path))
        return found

    def paths(self, value: Any) -> list[str]:
        files = _as_list(value)
        if not files or not all(map(_is_path, files)):
            raise UsageError(f"expected a path or a list of paths, but found {files!r}")
        return [self._beside_manifest(file) for file in files]

    def _beside_manifest(self, file: str) -> str:
        if is_url(file):
            return file
        origin = self.stream.origin
        if not origin:  # the manifest comes from a pipe
            return os.path.join(".", file)
        if is_url(origin):
            folder, _, _ = origin.rpartition("/")
            return f"{folder}/{file}"
        return os.path.join(os.path.dirname(self.stream.name) or ".", file)


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value]


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and bool(value) and "\0" not in value
