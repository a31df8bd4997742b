"""Starts and ends a job: its engine, its memory budget and its scratch files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from gformat._arguments import as_path
from gformat._builder.engines import Engine
from gformat._builder.memory import plan_memory
from gformat._builder.options import JobOptions
from gformat._builder.scratch import Scratch
from gformat._builder.workspace import Workspace
from gformat._container.allocation import keep_freed_memory
from gformat._formats.model import Source


@contextlib.contextmanager
def start_job(
    engine: Engine, output: Any, job: JobOptions, sources: Sequence[Source] = (), fingerprint: str | None = None
) -> Iterator[Workspace]:
    """Only a job with a `fingerprint` can be resumed."""
    budget = plan_memory(job.memory, engine.threads, max((s.batch_memory for s in sources), default=0), engine.sharers)
    keep_freed_memory(budget.task_bytes)
    scratch = Scratch(os.path.realpath(as_path(output)), job.temp_dir)
    with Workspace(engine, budget, scratch, job.progress).cleaning_up() as workspace:
        workspace.begin(fingerprint, job.resume, sum(source.size or 0 for source in sources))
        yield workspace
