"""Memory maps that hold no descriptor, so that any number of parts can be open.

Python's own `mmap` keeps a duplicate of the descriptor until 3.13, so on Unix the C library is called directly.
"""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import sys

import numpy as np

from gformat._runtime.arrays import Array, ceil_div

_NORESERVE = 0x4000 if sys.platform == "linux" else 0  # without it, a private map larger than memory is refused
_MADV_COLLAPSE = 25  # which Python has no name for
_FAILED = ctypes.c_void_p(-1).value

if sys.platform != "win32":
    _libc = ctypes.CDLL(None, use_errno=True)
    _libc.mmap.restype = ctypes.c_void_p
    _libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
    _libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    _libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    _libc.mincore.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p]


def map_file(descriptor: int, offset: int, size: int, writable: bool = False) -> Array:
    """Some bytes of a file, mapped until the last view of them is gone. Writes stay private to the result."""
    skipped = offset % mmap.ALLOCATIONGRANULARITY
    if sys.platform == "win32":
        access = mmap.ACCESS_COPY if writable else mmap.ACCESS_READ
        mapped = mmap.mmap(descriptor, skipped + size, offset=offset - skipped, access=access)
        return np.frombuffer(mapped, np.uint8)[skipped:]
    return np.asarray(_Map(descriptor, offset - skipped, skipped + size, writable))[skipped:]


def advise_map(data: Array, advice: str) -> None:
    """Gives `madvise` the advice of a name, such as "RANDOM", for bytes that start at a page of a map."""
    code = getattr(mmap, f"MADV_{advice}", None)
    if code is not None:
        _libc.madvise(data.ctypes.data, len(data), code)


def collapse_pages(data: Array) -> None:
    """Asks Linux to hold one aligned `HUGE_PAGE` of a map as one page. Many kernels and file systems decline."""
    if sys.platform == "linux":
        _libc.madvise(data.ctypes.data, len(data), _MADV_COLLAPSE)


def is_resident(data: Array) -> bool:
    """Whether all of some bytes that start at a page of a map are in memory, or else the system cannot tell."""
    if sys.platform == "win32":
        return True
    pages = np.ones(ceil_div(len(data), mmap.PAGESIZE), np.uint8)
    _libc.mincore(data.ctypes.data, len(data), pages.ctypes.data)
    return bool((pages & 1).all())


def is_mapped_from(address: int, path: str) -> bool:
    """Whether memory maps the file that a path names now. Where the system does not tell, the answer is no."""
    with contextlib.suppress(OSError), open("/proc/self/maps", errors="replace") as maps:
        for line in maps:
            span, *details = line.rstrip("\n").split(maxsplit=5)
            start, end = (int(bound, 16) for bound in span.split("-"))
            if start <= address < end:
                return details[-1] == os.path.realpath(path)  # Linux follows a rename, and adds "(deleted)"
    return False


class _Map:
    """NumPy makes it the base of the arrays that view it."""

    def __init__(self, descriptor: int, offset: int, size: int, writable: bool) -> None:
        self._address = None
        self._size = size
        self._unmap = _libc.munmap  # module globals may be gone when the interpreter's exit frees this
        protection = mmap.PROT_READ
        flags = mmap.MAP_SHARED
        if writable:
            protection |= mmap.PROT_WRITE
            flags = mmap.MAP_PRIVATE | _NORESERVE
        address = _libc.mmap(None, size, protection, flags, descriptor, offset)
        if address == _FAILED:
            code = ctypes.get_errno()
            raise OSError(code, os.strerror(code))
        self._address = address
        self.__array_interface__ = {"version": 3, "typestr": "|u1", "shape": (size,), "data": (address, not writable)}

    def __del__(self) -> None:
        if self._address is not None:
            self._unmap(self._address, self._size)
