"""Verifies, at leisure, the raw arrays whose rows are read past the page cache.

Verifying a block for each row would read a hundred times as much, and verifying all first would hold up the first
batch. So a thread reads through them. While the graph is in use, it rests between its reads to leave the disk and the
cores to the batches; once nobody has asked for rows for a while, it runs at full rate.
"""

from __future__ import annotations

import copy
import threading
import time
import weakref
from collections import deque
from collections.abc import Hashable, Iterable

from gformat._container.stored_array import StoredArray
from gformat._files.sources import LocalSource, direct_buffer
from gformat._runtime.arrays import Array
from gformat.errors import GFormatError

_AT_ONCE = 64 << 20  # bytes of a column that are verified before its first read, since that takes no time
_WINDOW_BYTES = 4 << 20
_RESTING = 39  # times as long as a window took, so that the pass has a fortieth of the disk and of a core
_LONGEST_REST = 30.0  # seconds. A process that was suspended during a window has not used the disk for that long.
_IDLE_SECONDS = 10.0  # longer than a model's step, from which the pass must not take a core either


class BackgroundVerifier:
    """It belongs to one open graph. A worker process leaves to its parent the columns that the parent watches."""

    def __init__(self) -> None:
        self.watched: set[Hashable] = set()
        self.has_workers = False  # their reads cannot be seen from here, so the graph then never counts as idle
        self._last_use = 0.0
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
        self._last_use = time.monotonic()
        self._waiting.extend((array, start) for array in raw for start in range(0, array.num_bytes, _WINDOW_BYTES))
        self._thread = threading.Thread(
            target=_run, args=(weakref.ref(self), self._thread), name="gformat-verify", daemon=True
        )
        self._thread.start()

    def raise_fault(self) -> None:
        """Raises what the thread has found, if anything. Whoever reads rows asks, so this also marks a use."""
        self._last_use = time.monotonic()
        if self._fault is not None:
            raise copy.copy(self._fault)

    @property
    def is_in_use(self) -> bool:
        return self.has_workers or time.monotonic() < self._last_use + _IDLE_SECONDS

    def stop(self) -> None:
        self._waiting.clear()

    def verify_next(self, buffer: Array) -> bool:
        """Verifies one window, and says whether to go on."""
        try:
            _verify_window(*self._waiting.popleft(), buffer)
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
    buffer = direct_buffer(2 * _WINDOW_BYTES)  # with room for whole sectors. A new one for each window is far slower.
    while True:
        start = time.monotonic()
        held = verifier()
        if held is None or not held.verify_next(buffer):
            return
        rest = min(_RESTING * (time.monotonic() - start), _LONGEST_REST) if held.is_in_use else 0
        del held
        time.sleep(rest)


def _verify_window(array: StoredArray, start: int, buffer: Array) -> None:
    container = array.container
    segment = array.segment
    source = container.source
    assert segment is not None and isinstance(source, LocalSource)
    first = start // segment.block_size
    if container.is_verified(segment, first, first + _WINDOW_BYTES // segment.block_size):
        return
    data = source.read_past_cache(segment.offset + start, min(_WINDOW_BYTES, segment.size - start), buffer)
    container.check_not_overwritten()
    with array.reporting():
        container.verify_run(segment, first, data)
