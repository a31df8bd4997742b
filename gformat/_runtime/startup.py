"""Readies the `gformat` command for its imports: Ctrl-C ends them quietly, and they do no needless work.

Python imports the whole package before it reaches the command's own code, so this is the package's first import. In
any other program it does nothing.
"""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Iterator

INTERRUPTED = 130  # the exit status that shells give a command ended by SIGINT


@contextlib.contextmanager
def raising_interrupts() -> Iterator[None]:
    """Within this, Ctrl-C raises KeyboardInterrupt as usual, so that a command can clean up."""
    if signal.getsignal(signal.SIGINT) is not _exit_at_once:
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, _exit_at_once)


def _exit_at_once(*_: object) -> None:
    os._exit(INTERRUPTED)  # an exception would reach a library's import, which may report it as a broken install


def _is_the_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Python is still looking for the module, whose name stands just before its arguments
        return sys.orig_argv[-len(sys.argv)] in ("gformat", "-mgformat")
    return bool(sys.argv) and os.path.basename(sys.argv[0]) in ("gformat", "gformat.exe")


if _is_the_command():
    gc.set_threshold(200_000)  # importing NumPy and Numba makes many objects and no garbage
    # Importing NumPy starts a thread per core for linear algebra, which no command does.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit_at_once)
