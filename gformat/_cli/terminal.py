"""All that is printed goes through here, so that a name from a file cannot steer the terminal."""

from __future__ import annotations

import contextlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import click


def printable(text: object) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def say(text: str = "", error: bool = False) -> None:
    click.echo("\n".join(map(printable, text.split("\n"))), err=error)


def say_table(head: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = ()) -> None:
    """Columns are aligned right, but for those in `left`."""
    cells = [list(head), *([f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row] for row in rows)]
    widths = [max(len(row[i]) for row in cells) for i in range(len(head))]
    for row in cells:
        padded = (
            cell.ljust(width) if i in left else cell.rjust(width) for i, (cell, width) in enumerate(zip(row, widths))
        )
        say("  ".join(padded).rstrip())


def bar(share: float, width: int = 30) -> str:
    block = "█" if (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf") else "#"
    return block * max(round(share * width), share > 0)


class NoteHandler(logging.Handler):
    """Guesses and warnings go to standard error. A note that each of many shards would repeat is shown a few times."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[object, int] = {}

    def emit(self, record: logging.LogRecord) -> None:
        count = self._seen[record.msg] = self._seen.get(record.msg, 0) + 1
        if count <= 12:
            kind = "warning" if record.levelno >= logging.WARNING else "note"
            say(
                f"{kind}: {printable(record.getMessage())}" + " (more like this are not shown)" * (count == 12),
                error=True,
            )


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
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
