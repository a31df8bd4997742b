"""Original ids, looked up both ways straight from the file."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gformat._graph.views import View
from gformat._rows.id_search import find_nodes
from gformat._rows.lookups import look_up
from gformat._runtime.arrays import ArrayLike, DType, as_array, as_numbers
from gformat._store.ids import IdStore
from gformat._store.retired import is_among
from gformat._store.single_ids import SingleIds
from gformat.errors import NotFoundError, UsageError


class IdMap(View[IdStore]):
    """Translates between node numbers and the ids of the input. Where the ids were kept, it is the identity."""

    def __repr__(self) -> str:
        return f"<IdMap of {self._store.type_name!r}: {self.kind}>"

    @property
    def kind(self) -> str:
        """`kept`, `integer`, `text`, or `decimal` for integers beyond 64 bits."""
        return self._store.kind

    def to_original(self, nodes: ArrayLike, *, missing: int | str | None = None) -> Any:
        """The id of each node, in the shape of `nodes`: 64-bit integers, or Python objects for text and decimals.

        Raises OutOfRangeError for a number that is no node. A retired node has no id: it raises NotFoundError, or
        gives `missing` where that is set.
        """
        numbers = as_numbers(nodes, self._store.num_nodes)
        ids = self._store.comparable(numbers.ravel(), look_up)
        if self.kind == "text":
            ids = ids.to_numpy(zero_copy_only=False)
        retired = is_among(self._store.retired, numbers.ravel())
        if retired.any():
            if missing is None:
                raise NotFoundError(
                    f"{self._store.parts.name}: node {numbers.ravel()[retired][0]} of {self._store.type_name!r} was "
                    "deleted, and has no id; leave out the nodes in `retired`, or pass `missing`"
                )
            ids[retired] = self._as_id(missing, ids.dtype)
        return ids.reshape(numbers.shape)[()]

    def _as_id(self, missing: int | str, dtype: DType) -> int | str:
        if dtype.kind == "O":
            return missing
        limits = np.iinfo(dtype)
        if not (isinstance(missing, (int, np.integer)) and limits.min <= int(missing) <= limits.max):
            raise UsageError(f"the ids of {self._store.type_name!r} are {dtype}, which cannot hold {missing!r}")
        return missing

    def from_original(self, ids: ArrayLike, *, missing: int | None = None) -> Any:
        """The node of each id, in the shape of `ids`.

        An unknown id raises NotFoundError, or gives `missing` where that is set.
        """
        if (node := self._find_one(ids)) is not None:
            return np.int64(node)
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

    def _find_one(self, wanted: object) -> int | None:
        """None unless it is a single id, of the map's kind, that the quick search finds."""
        if isinstance(wanted, str) and self.kind == "text":
            wanted = wanted.encode(errors="surrogatepass")
        elif isinstance(wanted, (int, np.integer)) and not isinstance(wanted, bool) and self.kind == "integer":
            wanted = int(wanted)
        else:
            return None
        if self._single_ids is None:
            return None
        return self._single_ids.find(wanted)

    @cached_property
    def _single_ids(self) -> SingleIds | None:
        if not self._store.parts.present.all():
            return None
        return SingleIds(self._store)
