"""Notices an input that changes while it is read. Tasks open it by name, so each could see another file."""

from __future__ import annotations

import os
from collections.abc import Iterable

from gformat._container.preamble import MAGIC
from gformat._formats.find.streams import Digest
from gformat._formats.model import Source
from gformat._runtime.messages import file_errors
from gformat.errors import FileError

_NPY_MAGIC = b"\x93NUMPY"


class InputWatch:
    """Remembers the local files of some sources. A `.gf` file is left out, since it is held open and checks itself."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._statuses: dict[str, os.stat_result] = {}
        self._arrays: list[str] = []
        for name in {name for source in sources for name in source.files}:
            if isinstance(name, Digest) or not os.path.isfile(name):
                continue
            with file_errors("read", name), open(name, "rb") as file:
                start = file.read(len(MAGIC))
                if start != MAGIC:
                    self._statuses[name] = os.fstat(file.fileno())
            if start.startswith(_NPY_MAGIC):
                self._arrays.append(name)

    def check_read(self) -> None:
        """For when all sources have been read."""
        self._check(self._statuses)

    def check_copied(self) -> None:
        """For when the output has been written. Rows of a `.npy` file stay in place until then."""
        self._check(self._arrays)

    def _check(self, names: Iterable[str]) -> None:
        for name in names:
            before = self._statuses[name]
            with file_errors("read", name):
                now = os.stat(name)
            # A file that only grew, like a log, still has the bytes that were read.
            rewritten = now.st_mtime_ns != before.st_mtime_ns and now.st_size <= before.st_size
            if rewritten or not os.path.samestat(before, now):
                raise FileError(f"{name} changed while it was being read; run the command again")
