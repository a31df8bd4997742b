"""Where a loader's graph and the data of its batches come from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from gformat._store.columns import StoredColumn
from gformat._store.io_stats import IoCounter
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat.sampling._reader import Allocate, Reader
from gformat.sampling._sample import SampledEdges, SampledNodes
from gformat.torch._loaders.device import Transfer

Values = dict[str, Any]  # of one node type or relation in a batch. A None removes what the batch has under that name.


class PerLink(NamedTuple):
    """A link loader's arguments that are an array with an entry per link, the name of edge data, or None."""

    labels: Any
    times: Any
    hard_negatives: Any
    input_id: Any
    all_labels: Any = None  # the whole attribute of a `Data`, where `labels` are those that a mask marks


class Source(ABC):
    """Threads share it, and each worker holds a copy."""

    data: Any  # what the loader shows as its `data`
    store: Store  # what is sampled
    reader: Reader
    by_type: bool  # whether batches are `HeteroData`
    is_file = False  # whether the defaults are those of `safety.py`, and not PyG's
    sorted_by_time = False  # see `Route`
    reads_by_position = False  # whether `edge_values` needs the edges' positions, and not only their ids

    @property
    def io(self) -> IoCounter:
        return self.store.parts.io

    @abstractmethod
    def empty_batch(self) -> Any:
        """A new batch, with the values of the whole graph."""

    @abstractmethod
    def node_values(self, node_type: str, nodes: SampledNodes, allocate: Allocate) -> Values:
        """The data of some nodes. Large rows go into arrays from `allocate`."""

    @abstractmethod
    def edge_values(self, key: RelationKey, edges: SampledEdges, size: tuple[int, int], allocate: Allocate) -> Values:
        """The edges themselves, and their data. `size` counts the sampled sources and destinations."""

    @abstractmethod
    def follow(self, data: Any) -> None:
        """Takes note of the loader's `data` before a pass, since the user may have replaced it."""

    @abstractmethod
    def suits_workers(self) -> bool:
        """Whether a worker should gather the data too, and not only sample."""

    def may_change(self) -> bool:
        """Whether the training loop can write to the data, so that it must not be gathered ahead unasked."""
        return False

    def on_device(self, transfer: Transfer) -> Source:
        """One that gives the same values, with some of them on a device already; or else this one."""
        return self

    def columns(self) -> list[StoredColumn]:
        """Those of a file that it reads by row."""
        return []

    # A loader's arguments may name data. Inputs read a file's themselves, and a `Data` gives arrays for the names.

    def input_nodes(self, node_type: str, nodes: Any, times: Any) -> tuple[Any, Any]:
        return nodes, times

    def input_links(self, key: RelationKey, links: Any, per_link: PerLink) -> tuple[Any, PerLink]:
        return links, per_link

    def node_weights(self, node_type: str, weights: Any) -> Any:
        return weights
