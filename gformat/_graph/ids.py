"""Original ids, looked up both ways straight from the file."""

from __future__ import annotations

from typing import Any

import numpy as np

from gformat._arrays import ArrayLike, as_array, as_numbers
from gformat._graph.views import View
from gformat._rows.id_search import find_nodes
from gformat._rows.lookups import look_up
from gformat._store.ids import IdStore
from gformat.errors import NotFoundError


class IdMap(View[IdStore]):
    """Translates between node numbers and the ids of the input. Where the ids were kept, it is the identity."""

    def __repr__(self) -> str:
        return f"<IdMap of {self._store.type_name!r}: {self.kind}>"

    @property
    def kind(self) -> str:
        """`kept`, `integer`, `text`, or `decimal` for integers beyond 64 bits."""
        return self._store.kind

    def to_original(self, nodes: ArrayLike) -> Any:
        """The id of each node, in the shape of `nodes`: 64-bit integers, or Python objects for text and decimals.

        Raises OutOfRangeError for a number that is no node.
        """
        numbers = as_numbers(nodes, self._store.num_nodes)
        ids = self._store.comparable(numbers.ravel(), look_up)
        if self.kind == "text":
            ids = ids.to_numpy(zero_copy_only=False)
        return ids.reshape(numbers.shape)[()]

    def from_original(self, ids: ArrayLike, *, missing: int | None = None) -> Any:
        """The node of each id, in the shape of `ids`.

        An unknown id raises NotFoundError, or gives `missing` where that is set.
        """
        if isinstance(ids, (str, int, list, tuple)):
            given = np.array(ids, object)  # NumPy would turn a mix of large and negative integers into floats
        else:
            given = as_array(ids)
        nodes, found = find_nodes(self._store, given.ravel())
        if missing is not None:
            nodes = np.where(found, nodes, missing)
        elif not found.all():
            unknown = given.ravel()[~found]
            raise NotFoundError(
                f"{self._store.parts.name}: {len(unknown)} of the ids are not those of a {self._store.type_name!r}, "
                f"such as {unknown[:3].tolist()}"
            )
        return nodes.reshape(given.shape)[()]
