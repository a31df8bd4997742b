"""What is settled before anything is read. Every stage may look at it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from gformat._builder.options import BuildOptions
from gformat._builder.records.history import History
from gformat._container.blobs import BlobContent
from gformat._formats.find.watching import InputWatch
from gformat._formats.model import GraphInput
from gformat._runtime.arrays import Array


@dataclass(frozen=True)
class Partitioning:
    """What is known of the partitions before anything is read."""

    count: int | None  # None where nothing says
    fixed: Mapping[str, Array] = field(default_factory=dict)  # the bounds of some node types
    starts: Mapping[str, Array] = field(default_factory=dict)  # of the partitions of others, which grow at the end


@dataclass(frozen=True)
class BuildPlan:
    graph: GraphInput
    options: BuildOptions  # with the defaults that the input brings
    partitioning: Partitioning
    metadata: dict[str, str]
    blobs: dict[str, BlobContent]
    fingerprint: str | None  # None where the build cannot be resumed
    watch: InputWatch
    stored_options: dict[str, str]
    history: History  # that of the file that grows or is copied; the stage of edges adds to it
