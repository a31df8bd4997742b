"""All that is printed goes through here, so that a name from a file cannot steer the terminal."""

from __future__ import annotations

import contextlib
import logging
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import click

from gformat._runtime.messages import printable

_MOST_ALIKE = 12
_SECONDS_BETWEEN_LINES = 30.0


def say(text: str = "", error: bool = False) -> None:
    click.echo("\n".join(map(printable, text.split("\n"))), err=error)


def say_table(head: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = ()) -> None:
    """Columns are aligned right, but for those in `left`."""
    lines = [list(head)]
    lines += [list(map(_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    aligns = [str.ljust if column in left else str.rjust for column in range(len(head))]
    for line in lines:
        cells = [align(cell, width) for align, cell, width in zip(aligns, line, widths)]
        say("  ".join(cells).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return printable(value)


def bar(share: float, width: int = 30) -> str:
    """Any share above 0 shows."""
    if share <= 0:
        return ""
    encoding = getattr(sys.stdout, "encoding", None) or ""
    block = "█" if encoding.lower().startswith("utf") else "#"
    return block * max(round(share * width), 1)


class NoteHandler(logging.Handler):
    """Guesses and warnings go to standard error. A note that each of many shards would repeat is shown a few times."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: Counter[object] = Counter()

    def emit(self, record: logging.LogRecord) -> None:
        topic = getattr(record, "topic", record.msg)
        self._seen[topic] += 1
        count = self._seen[topic]
        if count > _MOST_ALIKE:
            return
        kind = "warning" if record.levelno >= logging.WARNING else "note"
        text = f"{kind}: {printable(record.getMessage())}"
        if count == _MOST_ALIKE:
            text += " (more like this are not shown)"
        say(text, error=True)


@contextlib.contextmanager
def _progress_lines() -> Iterator[Callable[[str, int, int], None]]:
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
                say(f"progress: {latest} after {time.monotonic() - start:,.0f} s", error=True)

    printer = threading.Thread(target=print_lines, daemon=True)
    printer.start()
    try:
        yield update
    finally:
        finished.set()
        printer.join()


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty():
        with _progress_lines() as update:
            yield update
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("{task.description:12}"), progress.BarColumn(), progress.TaskProgressColumn())
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True
    ) as display:
        task = display.add_task("start", total=None)
        yield lambda step, done, total: display.update(
            task, description=step, completed=done, total=max(total, done + 1)
        )
