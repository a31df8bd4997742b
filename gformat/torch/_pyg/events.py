"""PyG's `TemporalData` as a `Data` whose edges are the events, and back."""

from __future__ import annotations

from typing import Any

import torch


def as_graph_of_events(events: Any) -> Any:
    """PyG tells edge data from node data by its length, so there is a spare node where both counts are equal."""
    from torch_geometric.data import Data

    values = events.to_dict()
    edge_index = torch.stack([values.pop("src"), values.pop("dst")])
    num_nodes = int(edge_index.max()) + 1 if edge_index.numel() else 0
    if num_nodes == edge_index.size(1):
        num_nodes += 1
    return Data(edge_index=edge_index, num_nodes=num_nodes, **values)


def as_events(time_attr: str, batch: Any) -> Any:
    from torch_geometric.data import TemporalData

    values = batch.to_dict()
    src, dst = values["n_id"][values.pop("edge_index")]
    values.pop("num_nodes", None)
    values.pop("e_id", None)
    if time_attr in values:
        values["t"] = values.pop(time_attr)
    return TemporalData(src=src, dst=dst, **values)
