"""The one declaration of the options of sampling. `NeighborSampler` explains each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from gformat._runtime.arguments import one_of
from gformat._runtime.arrays import ArrayLike
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.sampling._times import Window

Direction = Literal["in", "out"]
Fanouts = Sequence[int] | Mapping[RelationKey, Sequence[int]] | Mapping[str, Sequence[int]]
Exclude = bool | str | Sequence[RelationKey | str]

_MOST_NEGATIVES = 1 << 20  # for each link


@dataclass(kw_only=True)
class SharedOptions:
    """Those that samplers and loaders take under the same names. For the others, the loaders have PyG's names."""

    direction: Direction = "in"
    replace: bool = False
    disjoint: bool = False
    window: Window | None = None
    joint_fanout: bool = False


@dataclass(kw_only=True)
class SamplerOptions(SharedOptions):
    weighted: bool | str = False
    induced: bool = False
    time: str | None = None
    latest: bool = False
    strict_time: bool = False
    edge_mask: str | None = None

    def __post_init__(self) -> None:
        one_of("direction", self.direction, ("in", "out"))
        if self.time is None and (self.latest or self.strict_time or self.window is not None):
            raise UsageError("`latest`, `strict_time` and `window` need `time`, the name of the edges' or nodes' times")
        if self.latest and (self.weighted or self.replace):
            raise UsageError("`latest` draws nothing at random, so it goes with neither `weighted` nor `replace`")
        for name, value in (("time", self.time), ("edge_mask", self.edge_mask)):
            if not isinstance(value, str | None):
                raise UsageError(f"{name} must be the name of stored data, but is of the type {type(value).__name__}")


@dataclass(kw_only=True)
class LinkOptions:
    negatives: float = 0
    triplets: bool = False
    check_negatives: bool = False
    exclude: Exclude = False
    src_weights: ArrayLike | str | None = None
    dst_weights: ArrayLike | str | None = None

    def __post_init__(self) -> None:
        amount = self.negatives
        if not 0 <= amount <= _MOST_NEGATIVES or (self.triplets and amount != int(amount)):
            raise UsageError(f"negatives must be a number from 0, and a whole one for triplets, but is {amount!r}")


def values_for(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of some named values, such as a function's arguments, that a class of options declares."""
    return {field.name: values[field.name] for field in fields(kind)}
