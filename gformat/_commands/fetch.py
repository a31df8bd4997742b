"""`fetch`: copies some partitions of a file from a URL, and goes on where an earlier try stopped."""

from __future__ import annotations

import contextlib
import glob
import logging
import os
from collections.abc import Iterable
from functools import partial
from typing import Any

import xxhash

from gformat._arguments import as_path
from gformat._commands.copying import editable_header, graph_id, keep_partitions, write_part
from gformat._container.output import Output, check_output, publish, sibling, try_lock
from gformat._container.sources import LocalSource
from gformat._graph.graph import open as open_graph
from gformat._messages import file_errors
from gformat._tasks.progress import Progress, unreported
from gformat.errors import FormatError, UsageError

_log = logging.getLogger("gformat")


def fetch(
    url: Any,
    output: Any,
    *,
    partitions: Iterable[int] | None = None,
    blobs: bool = True,
    threads: int | None = 4,
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes a part with some partitions, or a copy of the whole graph, reading only the ranges that it needs.

    After a failure, what arrived stays in a hidden file beside the output, and the same call goes on from there.
    """
    target = check_output(output, force)
    with open_graph(url, partitions=partitions, access="read", storage_options=storage_options) as graph:
        container, wanted = graph._parts.containers[0], graph._parts.opened
        header = editable_header(container)
        if (wanted is not None and not wanted.all()) or not blobs:
            header.graph_id = graph_id(container)
        if wanted is not None:
            keep_partitions(header, wanted)
        job = xxhash.xxh64_hexdigest(bytes(container.header_bytes) + header.present.tobytes() + bytes([blobs]))
        prefix = sibling(target, xxhash.xxh32_hexdigest(os.fsencode(os.path.basename(target))))
        path = f"{prefix}.{job}.partial"
        for stale in set(glob.glob(f"{glob.escape(prefix)}.*.partial")) - {path}:
            _log.warning("the object or the partitions have changed since the last try, so this one starts afresh")
            with contextlib.suppress(OSError):
                os.unlink(stale)
        resumed = os.path.exists(path)
        with file_errors("write", output):
            descriptor = os.open(
                path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0), 0o666
            )
        try:
            if not try_lock(descriptor):
                raise UsageError(f"another process is fetching to {output}")
            file = Output(descriptor, as_path(output), path)
            report = partial(progress or unreported, "fetch")
            with contextlib.closing(LocalSource(path, mapped=False)) as earlier:
                write_part(
                    container,
                    file,
                    header,
                    header.blobs() if blobs else (),
                    threads,
                    report,
                    earlier.read if resumed else None,
                )
            file.sync()
            publish(path, output, force)
        except FormatError:
            os.unlink(path)
            raise
        except BaseException:
            _log.warning("what has arrived is in %s; the same command goes on from there", path)
            raise
        finally:
            os.close(descriptor)
