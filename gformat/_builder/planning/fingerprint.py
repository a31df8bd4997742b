"""What a resumed build must find unchanged."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Sequence

import xxhash

from gformat._builder.options import BuildOptions
from gformat._formats.model import GraphInput, Source
from gformat._formats.options import ReadOptions
from gformat._formats.streams import file_stamp
from gformat._runtime.arrays import Array
from gformat._runtime.version import __version__

# Options that only the assembly reads, after the last task.
_LATE = {"metadata", "blobs", "align", "compress", "segment_alignment", "balance", "num_partitions", "bounds"}


def fingerprint_of(
    graph: GraphInput,
    sources: Sequence[Source],
    options: BuildOptions,
    bounds: Mapping[str, Array],
    reading: ReadOptions | None,
) -> str | None:
    """None where some input is no file, so that a change could not be noticed."""
    if reading is None or not all(source.files for source in sources):
        return None
    late = _LATE
    if options.reorder == "metis" or options.partition_by is not None:
        late = _LATE - {"balance", "num_partitions"}
    names = [field.name for field in dataclasses.fields(options) if field.name not in late]
    files = [name for source in sources for name in source.files]
    if graph.earlier is not None:
        files += graph.earlier.files
    facts = {
        "version": __version__,
        "options": {name: getattr(options, name) for name in names},
        "reading": repr(reading),
        "files": [file_stamp(name, reading.storage_options) for name in dict.fromkeys(files)],
        "counts": {name: nodes.num_nodes for name, nodes in graph.nodes.items()},
        "last bounds": {name: int(each[-1]) for name, each in bounds.items()},  # they can decide how ids are numbered
        "pieces": [(source.name, len(source.pieces)) for source in sources],
        "grows": graph.earlier and graph.earlier.grows,
        "dropped": [[table.name for table in nodes.dropped] for nodes in graph.nodes.values()],
        "dropped edges": [name for name, _ in graph.dropped_edges],
        "stamp": graph.stamp,
    }
    return xxhash.xxh3_128_hexdigest(json.dumps(facts, default=repr).encode())
