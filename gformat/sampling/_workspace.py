"""The scratch memory of a sample, which the next sample uses again."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gformat._draws.edges import Drawn
from gformat._draws.records import ROW
from gformat._runtime.arrays import Array
from gformat.sampling._frontier import Reached

_FIRST_ROOM = 4096
_MOST_KEPT_ITEMS = 1 << 22  # edges and nodes, at about 30 bytes each
_MOST_SPARE = 64  # times what a sample needed. Clearing a far larger table would slow each small sample that follows.
_MOST_KEPT_ROWS = 1 << 16


class Workspace:
    def __init__(self, num_nodes: Mapping[str, int]) -> None:
        self.reached = {name: Reached(count) for name, count in num_nodes.items()}
        self.edges = Drawn(_FIRST_ROOM, columns=4)  # `_hop_kernels` names the rows of its table
        self._rows = np.empty(0, ROW)

    def start(self, seeds: Mapping[str, Array], subgraphs: Mapping[str, Array], num_subgraphs: int) -> None:
        self.edges.count = 0
        for name, reached in self.reached.items():
            reached.start(seeds.get(name), subgraphs.get(name), num_subgraphs)

    def rows(self, count: int) -> Array:
        if count > _MOST_KEPT_ROWS:
            return np.empty(count, ROW)
        if count > len(self._rows):
            self._rows = np.empty(min(2 * count, _MOST_KEPT_ROWS), ROW)
        return self._rows[:count]

    def is_worth_keeping(self) -> bool:
        room = len(self.edges.picks)
        used = self.edges.count
        for reached in self.reached.values():
            room += len(reached.numbering.all_keys)
            used += reached.numbering.count
        return room <= min(_MOST_KEPT_ITEMS, _MOST_SPARE * (used + _FIRST_ROOM))


class Workspaces:
    """One for each sample that is under way. Threads may share it, and the process may fork, since it has no lock."""

    def __init__(self, num_nodes: Mapping[str, int]) -> None:
        self._num_nodes = num_nodes
        self._spare: list[Workspace] = []

    def take(self) -> Workspace:
        try:
            return self._spare.pop()
        except IndexError:
            return Workspace(self._num_nodes)

    def give_back(self, workspace: Workspace) -> None:
        if workspace.is_worth_keeping():
            self._spare.append(workspace)
