"""The nodes or links of one batch, and what the batch then says about them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from gformat._runtime.arguments import one_of
from gformat._runtime.arrays import Array, as_array
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.sampling._negatives import NodeWeights
from gformat.torch._loaders.batches import Fields
from gformat.torch._tensors import as_tensor, optional_tensor

_NEGATIVE_FIELDS = ("mode", "amount", "src_weight", "dst_weight")


class LinkEnds(NamedTuple):
    """The places in a batch of its links' ends, and then of the negatives'."""

    src: Array
    dst: Array


def _time_tensor(times: Array | None, unit: str | None) -> torch.Tensor | None:
    """torch has no dates, so they count in the unit of the batch's other times."""
    if times is not None and times.dtype.kind == "M":
        times = times.astype(f"M8[{unit}]").astype(np.int64)
    return optional_tensor(times)


@dataclass
class NodeSeeds:
    """Only the seeds go to a worker, so that its memory does not grow with the inputs."""

    node_type: str
    nodes: Array
    input_id: Array
    times: Array | None = None

    def describe(self, time_unit: str | None) -> Fields:
        about = {
            "input_id": optional_tensor(self.input_id),
            "seed_time": _time_tensor(self.times, time_unit),
            "batch_size": len(self.nodes),
        }
        return {self.node_type: about}


@dataclass
class LinkSeeds:
    """The given links of one batch. The sampler adds the random negatives."""

    relation: RelationKey
    src: Array
    dst: Array
    input_id: Array
    labels: Array | None = None
    times: Array | None = None
    hard_negatives: Array | None = None

    @property
    def node_type(self) -> str:
        """That of the sources, which come first."""
        src_type, _, _ = self.relation
        return src_type

    def describe_pairs(self, ends: LinkEnds, time_unit: str | None) -> Fields:
        src, dst = ends
        times = None
        if self.times is not None:
            times = np.resize(self.times, len(src))
        about = {
            "input_id": optional_tensor(self.input_id),
            "edge_label_index": as_tensor(np.stack([src, dst])),
            "edge_label": optional_tensor(self._labels_with(len(src) - len(self.src))),
            "edge_label_time": _time_tensor(times, time_unit),
        }
        return {self.relation: about}

    def _labels_with(self, negatives: int) -> Array | None:
        labels = self.labels
        if labels is None and not negatives:
            return None
        if labels is None:
            labels = np.ones(len(self.src), np.float32)
        return np.concatenate([labels, np.zeros((negatives, *labels.shape[1:]), labels.dtype)])

    def describe_triplets(self, ends: LinkEnds, time_unit: str | None) -> Fields:
        """Negative `j * links + i` belongs to link i."""
        src, dst = ends
        count = len(self.src)
        per_link = len(dst) // max(count, 1) - 1
        negatives = dst[count:].reshape(max(per_link, 0), count).T.copy()
        times = _time_tensor(self.times, time_unit)
        src_type, _, dst_type = self.relation
        # A None removes the links that a `Data` brings along, whose node numbers are not the batch's.
        fields: Fields = {self.relation: {"input_id": optional_tensor(self.input_id), "edge_label_index": None}}
        fields[self.relation]["edge_label_time"] = None
        fields[src_type] = {"src_index": as_tensor(src[:count])}
        fields.setdefault(dst_type, {})["dst_pos_index"] = as_tensor(dst[:count])
        fields[dst_type]["dst_neg_index"] = as_tensor(negatives).squeeze(-1)
        fields[src_type]["seed_time"] = times
        fields[dst_type]["seed_time"] = times
        return fields


def negative_options(neg_sampling: Any, ratio: float | None) -> dict[str, Any]:
    """The arguments of `sample_links` for PyG's `NegativeSampling`, or the mode, tuple or dict that stands for one."""
    if isinstance(ratio, str):
        raise UsageError(f"neg_sampling_ratio must be a number, but is {ratio!r}")
    if ratio or neg_sampling is None:  # as in PyG, a ratio wins
        return {"negatives": ratio or 0, "triplets": False}
    if isinstance(neg_sampling, str):
        given = {"mode": neg_sampling}
    elif isinstance(neg_sampling, (tuple, list)):
        given = dict(zip(_NEGATIVE_FIELDS, neg_sampling))
    elif isinstance(neg_sampling, Mapping):
        given = dict(neg_sampling)
    elif hasattr(neg_sampling, "mode"):
        given = dict(vars(neg_sampling))
    else:
        raise UsageError(f"neg_sampling must be a mode, a dict or PyG's NegativeSampling, but is {neg_sampling!r}")
    for name, value in given.items():
        if name not in _NEGATIVE_FIELDS and value is not None:
            raise UsageError(f"neg_sampling has no {name!r}; it has {', '.join(_NEGATIVE_FIELDS)}")
    mode = getattr(given.get("mode"), "value", given.get("mode"))
    return {
        "negatives": given.get("amount", 1),
        "triplets": one_of("the mode of neg_sampling", mode, ("binary", "triplet")) == "triplet",
        "src_weights": _node_weights(given.get("src_weight")),
        "dst_weights": _node_weights(given.get("dst_weight")),
    }


def _node_weights(weights: Any) -> NodeWeights | str | None:
    if weights is None or isinstance(weights, str):
        return weights
    return NodeWeights(as_array(weights))
