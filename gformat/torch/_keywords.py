"""The keywords of the loaders and of the distributed sampler, for editors and type checkers.

`make reference` writes the classes below from the declarations of the options. Do not edit them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from multiprocessing.context import BaseContext
from typing import Any, Literal, TypedDict

import torch
from torch.distributed import ProcessGroup
from torch.utils.data import Dataset

from gformat._runtime.arrays import ArrayLike
from gformat.sampling._options import Direction, Exclude
from gformat.sampling._times import Window
from gformat.torch._loaders.selection import Names


class SamplerKeywords(TypedDict, total=False):
    direction: Direction
    replace: bool
    disjoint: bool
    window: Window | None
    joint_fanout: bool
    weighted: bool | str
    induced: bool
    time: str | None
    latest: bool
    strict_time: bool
    edge_mask: str | None


class LinkKeywords(TypedDict, total=False):
    negatives: float
    triplets: bool
    check_negatives: bool
    exclude: Exclude
    src_weights: ArrayLike | str | None
    dst_weights: ArrayLike | str | None


class EpochKeywords(TypedDict, total=False):
    drop_last: bool
    sampler: Iterable[int] | Iterable[Sequence[int]] | None
    batch_sampler: Iterable[Sequence[int]] | None
    generator: torch.Generator | None
    seed: int | None
    rank: int | None
    world_size: int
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


class LoaderKeywords(TypedDict, total=False):
    direction: Direction
    replace: bool
    disjoint: bool
    window: Window | None
    joint_fanout: bool
    drop_last: bool
    sampler: Iterable[int] | Iterable[Sequence[int]] | None
    batch_sampler: Iterable[Sequence[int]] | None
    generator: torch.Generator | None
    seed: int | None
    rank: int | None
    world_size: int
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
    batch_size: int | None
    shuffle: bool | None
    process_group: ProcessGroup | None
    directed: bool | None
    subgraph_type: Literal["directional", "bidirectional", "induced"] | Enum
    weight_attr: str | None
    edge_mask: str | Literal[False] | None
    time_attr: str | Literal[False] | None
    strict_time: bool | None
    temporal_strategy: Literal["uniform", "last"]
    reuse_draws: int
    merge_relations: bool
    node_data: Names | None
    edge_data: Names | None
    transform_sampler_output: Callable[[Any], Any] | None
    is_sorted: bool
    filter_per_worker: bool | None
    dataset: Dataset[int] | None
