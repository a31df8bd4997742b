"""Neighbour, link and temporal sampling straight from a file. NumPy in and out; all ids are global."""

from gformat.sampling._batch import Batch
from gformat.sampling._merged import MergedBatch
from gformat.sampling._neighbors import NeighborSampler, induced_subgraph
from gformat.sampling._padding import padded_neighbors

__all__ = ["Batch", "MergedBatch", "NeighborSampler", "induced_subgraph", "padded_neighbors"]
