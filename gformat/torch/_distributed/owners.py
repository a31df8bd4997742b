"""Which rank holds which partition, and questions about rows that go to their owners."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from gformat._runtime.arrays import Array, partition_of
from gformat._store.columns import StoredColumn
from gformat.errors import MissingPartitionError
from gformat.torch._distributed.exchange import Exchange

_NOBODY = -1


class Owners:
    """All ranks make it together, each with the mask of the partitions that it holds."""

    def __init__(self, exchange: Exchange, present: Array) -> None:
        self.exchange = exchange
        held = np.stack(exchange.share(present))
        self._first_holders = np.where(held.any(axis=0), held.argmax(axis=0), _NOBODY)
        self._owners = np.where(present, exchange.rank, self._first_holders)

    def own_partitions(self) -> list[int]:
        """Those that no earlier rank holds too, so that the ranks together list each partition once."""
        self._require(np.arange(len(self._owners)))
        return np.flatnonzero(self._first_holders == self.exchange.rank).tolist()

    def _require(self, partitions: Array) -> None:
        lost = partitions[self._owners[partitions] == _NOBODY]
        if len(lost):
            raise MissingPartitionError(f"no rank holds partition {lost[0]}")

    def ask(
        self,
        starts: Array,
        rows: Array,
        question: Callable[[Array], list[Array]],
        serve: Callable[[list[Array]], list[Array]],
    ) -> tuple[Array, list[Array]]:
        """Sends each owner of some rows a question, which it answers with `serve`.

        starts: where each partition's rows begin.
        rows: node numbers or edge positions.
        question: makes int64 arrays from the places in `rows` of one owner's share.

        The result is the order in which the rows were served, and each of the answers' arrays joined in that order.
        """
        partitions = partition_of(starts, rows)
        self._require(partitions)
        owners = self._owners[partitions]
        shares = [np.flatnonzero(owners == rank) for rank in range(self.exchange.size)]
        served = []
        for received in self.exchange.swap([question(share) for share in shares]):
            served.append(serve([each.view(np.int64) for each in received]))
        answers = self.exchange.swap(served)
        joined = [_join(pieces, like) for like, *pieces in zip(served[0], *answers)]
        return np.concatenate(shares), joined

    def read(self, starts: Array, rows: Array, read: Callable[[Array], list[Array]]) -> list[Array]:
        """What `read` gives for the rows on their owners: some arrays with an entry for each row."""
        order, answers = self.ask(starts, rows, lambda share: [rows[share]], lambda question: read(*question))
        results = []
        for values in answers:
            result = np.empty((len(rows), *values.shape[1:]), values.dtype)
            if result.size:
                result[order] = values
            results.append(result)
        return results

    def whole(self, column: StoredColumn) -> Array:
        """All rows of a column, on every rank."""
        own = [column.read(*column.starts[each : each + 2].tolist()) for each in self.own_partitions()]
        by_rank = [iter(pieces) for pieces in self.exchange.swap([own] * self.exchange.size)]
        return _join([next(by_rank[rank]) for rank in self._first_holders.tolist()], column.empty())


def _join(pieces: Sequence[Array], like: Array) -> Array:
    """Bytes from each rank as one array, with the dtype and row shape of this rank's own answers."""
    row_shape = like.shape[1:]
    if 0 in row_shape:
        return np.empty((0, *row_shape), like.dtype)
    return np.concatenate(pieces).view(like.dtype).reshape(-1, *row_shape)
