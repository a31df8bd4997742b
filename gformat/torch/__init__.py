"""Tensors, loaders and differentiable aggregation for PyTorch, with adapters for PyG and graphlearn-torch."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from gformat._runtime.arguments import import_extra

import_extra("torch", "torch")

from gformat.torch._autograd import edge_softmax, sddmm, spmm  # noqa: E402
from gformat.torch._distributed.sampler import DistributedNeighborSampler  # noqa: E402
from gformat.torch._glt import GltTopology, glt_id_select, glt_ranges  # noqa: E402
from gformat.torch._loaders.containers import TensorBatch  # noqa: E402
from gformat.torch._tensors import PartitionTensors  # noqa: E402

if TYPE_CHECKING:
    from gformat.torch._graphs.dataset import GraphDataset  # noqa: F401
    from gformat.torch._graphs.loader import DataLoader  # noqa: F401
    from gformat.torch._inference.infer import infer
    from gformat.torch._loaders.clusters import ClusterData, ClusterLoader
    from gformat.torch._loaders.events import TemporalDataLoader
    from gformat.torch._loaders.hgt import HGTLoader
    from gformat.torch._loaders.neighbors import LinkNeighborLoader, NeighborLoader
    from gformat.torch._loaders.recipes import SubgraphLoader
    from gformat.torch._loaders.saint import GraphSAINTEdgeSampler, GraphSAINTNodeSampler, GraphSAINTRandomWalkSampler
    from gformat.torch._loaders.shadow import ShaDowKHopSampler
    from gformat.torch._pyg.data import from_pyg, to_pyg
    from gformat.torch._pyg.sampler import PygSampler  # noqa: F401
    from gformat.torch._pyg.stores import FeatureStore, GraphStore  # noqa: F401

# These derive from PyG's classes, so they are imported on first use, and `import *` works without PyG.
_NEED_PYG = {
    "DataLoader": "_graphs.loader",
    "FeatureStore": "_pyg.stores",
    "GraphDataset": "_graphs.dataset",
    "GraphStore": "_pyg.stores",
    "PygSampler": "_pyg.sampler",
}
# So are these, whose modules bring along PyG where it is installed, or the builder. Importing those takes seconds.
_LATER = {
    **dict.fromkeys(("LinkNeighborLoader", "NeighborLoader"), "_loaders.neighbors"),
    **dict.fromkeys(("ClusterData", "ClusterLoader"), "_loaders.clusters"),
    **dict.fromkeys(
        ("GraphSAINTEdgeSampler", "GraphSAINTNodeSampler", "GraphSAINTRandomWalkSampler"), "_loaders.saint"
    ),
    **dict.fromkeys(("from_pyg", "to_pyg"), "_pyg.data"),
    "HGTLoader": "_loaders.hgt",
    "ShaDowKHopSampler": "_loaders.shadow",
    "SubgraphLoader": "_loaders.recipes",
    "TemporalDataLoader": "_loaders.events",
    "infer": "_inference.infer",
}

__all__ = [
    "ClusterData",
    "ClusterLoader",
    "DistributedNeighborSampler",
    "GltTopology",
    "GraphSAINTEdgeSampler",
    "GraphSAINTNodeSampler",
    "GraphSAINTRandomWalkSampler",
    "HGTLoader",
    "LinkNeighborLoader",
    "NeighborLoader",
    "PartitionTensors",
    "ShaDowKHopSampler",
    "SubgraphLoader",
    "TemporalDataLoader",
    "TensorBatch",
    "edge_softmax",
    "from_pyg",
    "glt_id_select",
    "glt_ranges",
    "infer",
    "sddmm",
    "spmm",
    "to_pyg",
]


def __getattr__(name: str) -> Any:
    if name in _LATER:
        return getattr(importlib.import_module(f"gformat.torch.{_LATER[name]}"), name)
    if name not in _NEED_PYG:
        raise AttributeError(f"module 'gformat.torch' has no attribute {name!r}")
    import_extra("torch_geometric", "pyg")
    return getattr(importlib.import_module(f"gformat.torch.{_NEED_PYG[name]}"), name)
