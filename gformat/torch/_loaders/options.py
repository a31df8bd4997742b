"""The keywords that both loaders take."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from enum import Enum
from multiprocessing.context import BaseContext
from typing import Any, Literal, TypedDict

import numpy as np
import torch
from torch.distributed import ProcessGroup
from torch.utils.data import Dataset

from gformat._runtime.arguments import one_of, whole_number
from gformat._runtime.threads import MAX_THREADS
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.torch._loaders.epochs import MAX_COUNT, MAX_SEED

Names = str | Sequence[str] | Mapping[str, Sequence[str]] | Mapping[RelationKey, Sequence[str]]

_MAX_RANKS = 1 << 30
_MAX_PREFETCH_FACTOR = 1 << 16
# PyG's hooks that have no place here. They may be passed as None.
_INSTEAD = {
    "collate_fn": "see transform",
    "neighbor_sampler": "for a sampler of PyG's, use its loaders",
    "custom_cls": "a batch has the class of `data`",
}


class LoaderOptions(TypedDict, total=False):
    """docs/training.md explains each."""

    batch_size: int | None
    shuffle: bool | None
    drop_last: bool
    sampler: Iterable[int] | Iterable[Sequence[int]] | None
    batch_sampler: Iterable[Sequence[int]] | None
    generator: torch.Generator | None
    seed: int | None
    rank: int | None
    world_size: int
    process_group: ProcessGroup | None
    direction: Literal["in", "out"]
    replace: bool
    disjoint: bool
    directed: bool | None
    subgraph_type: Literal["directional", "bidirectional", "induced"] | Enum
    weight_attr: str | None
    time_attr: str | None
    temporal_strategy: Literal["uniform", "last"]
    window: float | timedelta | np.timedelta64 | None
    edge_mask: str | None
    joint_fanout: bool
    merge_relations: bool
    node_data: Names | None
    edge_data: Names | None
    transform_sampler_output: Callable[[Any], Any] | None
    is_sorted: bool
    filter_per_worker: bool | None
    threads: int | None
    device: torch.device | str | int | None
    num_workers: int
    prefetch_factor: int | None
    pin_memory: bool
    pin_memory_device: str
    persistent_workers: bool
    multiprocessing_context: BaseContext | str | None
    timeout: float
    worker_init_fn: Callable[[int], object] | None
    in_order: bool
    dataset: Dataset[int]


@dataclasses.dataclass
class Options:
    """`LoaderOptions` with their defaults."""

    batch_size: int | None = 1
    shuffle: bool = False
    drop_last: bool = False
    sampler: Iterable[Any] | None = None
    batch_sampler: Iterable[Any] | None = None
    generator: torch.Generator | None = None
    seed: int | None = None
    rank: int | None = None
    world_size: int = 1
    process_group: ProcessGroup | None = None
    direction: Literal["in", "out"] = "in"
    replace: bool = False
    disjoint: bool = False
    directed: bool | None = True
    subgraph_type: str = "directional"
    weight_attr: str | None = None
    time_attr: str | None = None
    temporal_strategy: str = "uniform"
    window: float | timedelta | np.timedelta64 | None = None
    edge_mask: str | None = None
    joint_fanout: bool = False
    merge_relations: bool = False
    node_data: Names | None = None
    edge_data: Names | None = None
    transform_sampler_output: Callable[[Any], Any] | None = None
    is_sorted: bool = False  # sorting sorted edges costs little, so this promise is not relied on
    filter_per_worker: bool | None = None
    threads: int | None = None
    device: torch.device | str | int | None = None
    num_workers: int = 0
    prefetch_factor: int | None = None
    pin_memory: bool = False
    pin_memory_device: str = ""
    persistent_workers: bool = False
    multiprocessing_context: BaseContext | str | None = None
    timeout: float = 0
    worker_init_fn: Callable[[int], Any] | None = None
    in_order: bool = True  # False allows any order, and batches come in order all the same

    def __post_init__(self) -> None:
        kind = getattr(self.subgraph_type, "value", self.subgraph_type)
        self.subgraph_type = one_of("subgraph_type", kind, ("directional", "bidirectional", "induced"))
        if self.directed is not None and not self.directed:
            self.subgraph_type = "induced"
        one_of("temporal_strategy", self.temporal_strategy, ("uniform", "last"))
        self._check_schedule()
        self._check_prefetching()

    def _check_schedule(self) -> None:
        self.shuffle = bool(self.shuffle)
        self.drop_last = bool(self.drop_last)
        if self.batch_size is not None:
            self.batch_size = whole_number("batch_size", self.batch_size, 1, MAX_COUNT)
        if self.generator is not None and not isinstance(self.generator, torch.Generator):
            raise UsageError(f"generator must be a torch.Generator, but is {self.generator!r}; for a number, see seed")
        if self.seed is not None:
            self.seed = whole_number("seed", self.seed, 0, MAX_SEED)
        self.world_size = whole_number("world_size", self.world_size, 1, _MAX_RANKS)
        if self.rank is not None:
            self.rank = whole_number("rank", self.rank, 0, self.world_size - 1)

    def _check_prefetching(self) -> None:
        self.num_workers = whole_number("num_workers", self.num_workers, 0, MAX_THREADS)
        if self.threads is not None:
            self.threads = whole_number("threads", self.threads, 0, MAX_THREADS)
        if self.num_workers and self.threads:
            raise UsageError("give num_workers, for processes, or threads, but not both")
        if self.prefetch_factor is not None:
            self.prefetch_factor = whole_number("prefetch_factor", self.prefetch_factor, 1, _MAX_PREFETCH_FACTOR)


def parse_options(given: Mapping[str, Any], earlier: Options | None = None) -> Options:
    """What is not given is as in `earlier`, or has its default."""
    names = {field.name for field in dataclasses.fields(Options)}
    for name, value in given.items():
        if name in _INSTEAD and value is not None:
            raise UsageError(f"the loader has no option {name!r}; {_INSTEAD[name]}")
        if name not in names and name not in _INSTEAD:
            raise UsageError(f"the loader has no option {name!r}")
    known = {name: value for name, value in given.items() if name in names}
    return dataclasses.replace(earlier or Options(), **known)
