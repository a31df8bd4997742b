"""Sampling as graph-to-graph steps, and aggregation over edges. NumPy in and out."""

from gformat._draws.tables import HashTable, OrderedSet
from gformat.ops._block import Block
from gformat.ops._sddmm import sddmm
from gformat.ops._softmax import edge_softmax
from gformat.ops._spmm import spmm
from gformat.ops._subgraph import Subgraph

__all__ = ["Block", "HashTable", "OrderedSet", "Subgraph", "edge_softmax", "sddmm", "spmm"]
