"""Compiled kernels on disk, in the folder that Numba would use.

Numba's own cache misses a change to what a kernel inlines from another file, and processes that compile at once can
spoil its index. Here each entry is one file, named after all that its code depends on, so there is no index. An entry
appears by a rename, and starts with a checksum: one that is damaged or misplaced is a miss.
"""

from __future__ import annotations

import contextlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import xxhash
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature

from gformat._runtime.kernel_sources import source_stamp

_CHECKSUM_SIZE = 16


class KernelCache(NullCache):
    """The entries of one kernel. Raises RuntimeError where no cache folder can be written."""

    takes_portable = True  # whether one that `gformat compile` made for all processors stands in for a missing entry

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._numba = CompileResultCacheImpl(function)
        self._folder = Path(self._numba.locator.get_cache_path())
        file = inspect.getfile(function)
        # The sources are read now, since an upgrade may replace them before the kernel's first call.
        sources = source_stamp(function.__module__, file)
        self._module_prefix = f"{Path(file).stem}.{sys.implementation.cache_tag}.kernel."
        self._current_prefix = self._module_prefix + _hash((sources, numba.__version__, np.__version__))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel for some argument types, or None."""
        processor = context.codegen().magic_tuple()
        path = self._path(signature, processor)
        if self.takes_portable and not os.path.exists(path):
            path = self._path(signature, (processor[0], "generic", ""))
        try:
            entry = path.read_bytes()
        except OSError:
            return None
        payload = entry[_CHECKSUM_SIZE:]
        if entry[:_CHECKSUM_SIZE] != _checksum(path, payload):
            return None
        # Finished code needs only the runtime. Numba would first import all that it can compile, SciPy included, which
        # takes half a second. The shortcut leans on Numba's internals, so its own way is the second try.
        with contextlib.suppress(Exception):
            rtsys.initialize(context)
            return self._numba.rebuild(context, pickle.loads(payload))
        with contextlib.suppress(Exception):
            context.refresh()
            return self._numba.rebuild(context, pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._numba.check_cachable(compiled):
            return
        path = self._path(signature, compiled.codegen.magic_tuple())
        payload = dumps(self._numba.reduce(compiled))
        temporary = path.with_name(f"{path.name}.{os.urandom(6).hex()}")
        with contextlib.suppress(OSError):  # a full disk costs the next process a compile, and no more
            self._folder.mkdir(parents=True, exist_ok=True)
            self._remove_outdated()
            try:
                temporary.write_bytes(_checksum(path, payload) + payload)
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)

    def _path(self, signature: Any, processor: tuple[str, ...]) -> Path:
        function = self._function
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        kinds, _ = normalize_signature(signature)
        arguments = [_describe(kind) for kind in kinds]
        variant = (function.__code__.co_firstlineno, dumps(closure), arguments, processor, numba.config.BOUNDSCHECK)
        return self._folder / f"{self._current_prefix}.{function.__name__}.{_hash(variant)}"

    def _remove_outdated(self) -> None:
        """Removes what was compiled from earlier versions of this kernel's module."""
        for path in self._folder.glob(f"{self._module_prefix}*"):
            if not path.name.startswith(self._current_prefix):
                with contextlib.suppress(OSError):
                    path.unlink()


def _describe(kind: Any) -> object:
    """A Numba type in full. Its name leaves out the fields of a named tuple, whose order the code depends on."""
    if isinstance(kind, numba.types.BaseNamedTuple):
        return kind.instance_class.__module__, kind.name, kind.fields, [_describe(item) for item in kind]
    if isinstance(kind, numba.types.BaseTuple):
        return [_describe(item) for item in kind]
    return str(kind)


def _hash(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(repr(value).encode())


def _checksum(path: Path, payload: bytes) -> bytes:
    return xxhash.xxh3_128_digest(os.fsencode(path.name) + payload)
