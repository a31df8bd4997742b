"""Neighbour, link and temporal sampling straight from a file. NumPy in and out; all ids are global.

A `Sampler` turns the seeds of one batch into a `Sample`, which a loader or a `Batch` then reads data for. The samplers
of `_nodes` and `_links` share a `HopPlan`, which decides once how each relation is drawn from. `_expansion` runs it.
"""

from gformat.sampling._batch import Batch, MergedBatch
from gformat.sampling._neighbors import NeighborSampler, induced_subgraph
from gformat.sampling._padding import padded_neighbors
from gformat.sampling._walks import random_walks

__all__ = ["Batch", "MergedBatch", "NeighborSampler", "induced_subgraph", "padded_neighbors", "random_walks"]
