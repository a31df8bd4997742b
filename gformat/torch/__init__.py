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
    from gformat.torch._loaders.neighbors import LinkNeighborLoader, NeighborLoader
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
# So do these where PyG is installed. Importing it takes seconds, which workers and users of the rest are spared.
_LOADERS = ("LinkNeighborLoader", "NeighborLoader")
# These bring the builder along, which would delay a loader's first batch.
_CONVERTERS = ("from_pyg", "to_pyg")

__all__ = [
    "DistributedNeighborSampler",
    "GltTopology",
    "LinkNeighborLoader",
    "NeighborLoader",
    "PartitionTensors",
    "TensorBatch",
    "edge_softmax",
    "from_pyg",
    "glt_id_select",
    "glt_ranges",
    "sddmm",
    "spmm",
    "to_pyg",
]


def __getattr__(name: str) -> Any:
    if name in _LOADERS:
        return getattr(importlib.import_module("gformat.torch._loaders.neighbors"), name)
    if name in _CONVERTERS:
        return getattr(importlib.import_module("gformat.torch._pyg.data"), name)
    if name not in _NEED_PYG:
        raise AttributeError(f"module 'gformat.torch' has no attribute {name!r}")
    import_extra("torch_geometric", "pyg")
    return getattr(importlib.import_module(f"gformat.torch.{_NEED_PYG[name]}"), name)
