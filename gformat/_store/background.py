"""Verifies, at leisure, the raw arrays whose rows are read past the page cache.

Verifying a block for each row would read a hundred times as much, and verifying all first would hold up the first
batch. So a thread reads through them, and rests between its reads to leave the disk to the batches.
"""

from __future__ import annotations

import copy
import ctypes
import threading
import time
import weakref
from collections import deque
from collections.abc import Hashable, Iterable

import numpy as np

from gformat._container.stored_array import StoredArray
from gformat._files.sources import LocalSource
from gformat.errors import GFormatError

_AT_ONCE = 64 << 20  # bytes of a column that are verified before its first read, since that takes no time
_WINDOW_BYTES = 4 << 20
_RESTING = 19  # times as long as a window took, so that the pass has a twentieth of the disk and of a core


class BackgroundVerifier:
    """It belongs to one open graph. A worker process leaves to its parent the columns that the parent watches."""

    def __init__(self) -> None:
        self.watched: set[Hashable] = set()
        self._waiting: deque[tuple[StoredArray, int]] = deque()  # each with the first byte of a window
        self._fault: GFormatError | None = None
        self._thread: threading.Thread | None = None

    def watch(self, key: Hashable, arrays: Iterable[StoredArray]) -> None:
        """Has the arrays of a column verified, now or later."""
        raw = [array for array in arrays if array.raw and array.container.verifies]
        if sum(array.num_bytes for array in raw) <= _AT_ONCE:
            for array in raw:
                array.verify()
            self.watched.add(key)
            return
        self.watched.add(key)
        self._waiting.extend((array, start) for array in raw for start in range(0, array.num_bytes, _WINDOW_BYTES))
        self.verify_next()  # here, since a fork while the thread loads its kernels would leave the child stuck
        self._thread = threading.Thread(
            target=_run, args=(weakref.ref(self), self._thread), name="gformat-verify", daemon=True
        )
        self._thread.start()

    def raise_fault(self) -> None:
        """Raises what the thread has found, if anything."""
        if self._fault is not None:
            raise copy.copy(self._fault)

    def stop(self) -> None:
        self._waiting.clear()

    def verify_next(self) -> bool:
        """Verifies one window, and says whether to go on."""
        try:
            _verify_window(*self._waiting.popleft())
        except IndexError:
            return False
        except GFormatError as error:
            self._fault = copy.copy(error)  # without the traceback, which would keep the graph alive
            self.stop()
        return True


def _run(verifier: weakref.ref[BackgroundVerifier], earlier: threading.Thread | None) -> None:
    """It holds the verifier only during a window, so that a graph that is dropped is freed."""
    if earlier is not None:
        earlier.join()
    while True:
        start = time.monotonic()
        held = verifier()
        if held is None or not held.verify_next():
            return
        del held
        time.sleep(_RESTING * (time.monotonic() - start))


def _verify_window(array: StoredArray, start: int) -> None:
    from gformat._files.scattered.local import read_ranges
    from gformat._files.scattered.requests import Ranges

    container = array.container
    segment = array.segment
    assert segment is not None and isinstance(container.source, LocalSource)
    size = min(_WINDOW_BYTES, segment.size - start)
    first = start // segment.block_size
    if container.is_verified(segment, first, first + _WINDOW_BYTES // segment.block_size):
        return
    for arrived in read_ranges(container.source, Ranges(np.array([segment.offset + start]), np.array([size])), True):
        data = np.asarray((ctypes.c_ubyte * size).from_address(int(arrived.addresses[0])))
        container.check_not_overwritten()
        with container.reporting(array=array.key, partition=array.partition):
            container.verify_blocks(segment, first, data)
