"""The one declaration of the keywords that all loaders take."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from multiprocessing.context import BaseContext
from typing import Any, Literal

import torch
from torch.distributed import ProcessGroup
from torch.utils.data import Dataset

from gformat._runtime.arguments import one_of, whole_number
from gformat._runtime.threads import MAX_THREADS
from gformat.errors import UsageError
from gformat.sampling._options import SharedOptions
from gformat.torch._loaders.epochs import MAX_COUNT, MAX_SEED
from gformat.torch._loaders.selection import Names

_MAX_REUSE = 1 << 30
_MAX_RANKS = 1 << 30
_MAX_PREFETCH_FACTOR = 1 << 16
# PyG's hooks that are refused here. They may be passed as None.
_INSTEAD = {
    "collate_fn": "see transform, or override the method in a subclass",
    "neighbor_sampler": "for a sampler of PyG's, use its loaders",
    "custom_cls": "a batch has the class of `data`",
}


@dataclasses.dataclass(kw_only=True)
class EpochOptions:
    """Those that say in which order batches are made, and where, whatever is in them."""

    drop_last: bool = False
    sampler: Iterable[int] | Iterable[Sequence[int]] | None = None
    batch_sampler: Iterable[Sequence[int]] | None = None
    generator: torch.Generator | None = None
    seed: int | None = None
    rank: int | None = None
    world_size: int = 1
    threads: int | None = None
    device: torch.device | str | int | None = None
    num_workers: int = 0
    prefetch_factor: int | None = None
    pin_memory: bool = False
    pin_memory_device: str = ""
    persistent_workers: bool = False
    multiprocessing_context: BaseContext | str | None = None
    timeout: float = 0
    worker_init_fn: Callable[[int], object] | None = None
    in_order: bool = True  # False allows any order, and batches come in order all the same


@dataclasses.dataclass(kw_only=True)
class Options(EpochOptions, SharedOptions):
    """docs/training.md explains each. `make reference` writes `_keywords.py` from these fields."""

    batch_size: int | None = 1
    shuffle: bool | None = False
    process_group: ProcessGroup | None = None
    directed: bool | None = True
    subgraph_type: Literal["directional", "bidirectional", "induced"] | Enum = "directional"
    weight_attr: str | None = None
    edge_mask: str | Literal[False] | None = None
    time_attr: str | Literal[False] | None = None
    strict_time: bool | None = None
    temporal_strategy: Literal["uniform", "last"] = "uniform"
    reuse_draws: int = 1
    merge_relations: bool = False
    node_data: Names | None = None
    edge_data: Names | None = None
    transform_sampler_output: Callable[[Any], Any] | None = None
    is_sorted: bool = False  # sorting sorted edges costs little, so this promise is not relied on
    filter_per_worker: bool | None = None
    dataset: Dataset[int] | None = None  # Lightning passes that of a loader which it makes again; see `Plan`

    def __post_init__(self) -> None:
        kind: Any = getattr(self.subgraph_type, "value", self.subgraph_type)
        self.subgraph_type = one_of("subgraph_type", kind, ("directional", "bidirectional", "induced"))
        if self.directed is not None and not self.directed:
            self.subgraph_type = "induced"
        one_of("temporal_strategy", self.temporal_strategy, ("uniform", "last"))
        one_of("direction", self.direction, ("in", "out"))
        for name, value in (("edge_mask", self.edge_mask), ("time_attr", self.time_attr)):
            if not isinstance(value, str | None) and value is not False:
                raise UsageError(f"{name} must be the name of stored data, or False, but is a {type(value).__name__}")
        if self.merge_relations and self.transform_sampler_output is not None:
            raise UsageError("merge_relations does not go with transform_sampler_output; see transform")
        self.reuse_draws = whole_number("reuse_draws", self.reuse_draws, 1, _MAX_REUSE)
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
    known = {name: value for name, value in given.items() if name in names and name != "dataset"}
    return dataclasses.replace(earlier or Options(), **known)
