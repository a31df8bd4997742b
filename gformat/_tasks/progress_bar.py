"""Shows a job's progress on standard error: as a bar in a terminal, and otherwise as a line now and then."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from gformat._runtime.messages import printable
from gformat._tasks.progress import Progress

_SECONDS_BETWEEN_LINES = 30.0


@contextlib.contextmanager
def _progress_lines() -> Iterator[Progress]:
    """For a log file, where a bar would be noise. A thread prints them, since one task may take minutes."""
    start = time.monotonic()
    finished = threading.Event()
    latest = ""

    def update(step: str, done: int, total: int) -> None:
        nonlocal latest
        latest = f"{step}, {done / max(total, 1):.0%}"

    def print_lines() -> None:
        while not finished.wait(_SECONDS_BETWEEN_LINES):
            if latest:
                print(f"progress: {printable(latest)} after {time.monotonic() - start:,.0f} s", file=sys.stderr)

    printer = threading.Thread(target=print_lines, daemon=True)
    printer.start()
    try:
        yield update
    finally:
        finished.set()
        printer.join()


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        with _progress_lines() as update:
            yield update
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:12}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
    )
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True
    ) as display:
        task = display.add_task("start", total=None)
        yield lambda step, done, total: display.update(
            task, description=printable(step), completed=done, total=max(total, done + 1)
        )
