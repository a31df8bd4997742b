"""Which rank holds which partition, and questions about rows that go to their owners."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from gformat._arrays import Array, partition_of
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
        self, starts: Array, rows: Array, question: Callable[[Array], list[Array]], serve: Callable[..., list[Array]]
    ) -> tuple[Array, list[Array]]:
        """Each owner runs `serve` on the int64 arrays that `question` gives for the places of its share of `rows`.

        `rows` has node numbers or edge positions, and `starts` tells where each partition's begin. The result is the
        order in which the rows were served, and each of the answers' arrays joined in that order.
        """
        partitions = partition_of(starts, rows)
        self._require(partitions)
        owners = self._owners[partitions]
        shares = [np.flatnonzero(owners == rank) for rank in range(self.exchange.size)]
        questions = [question(share) for share in shares]
        served = []
        for asked in self.exchange.swap(questions):
            served.append(serve(*(each.view(np.int64) for each in asked)))
        answers = self.exchange.swap(served)
        joined = [_join(pieces, like) for like, *pieces in zip(served[0], *answers)]
        return np.concatenate(shares), joined

    def read(self, starts: Array, rows: Array, read: Callable[[Array], list[Array]]) -> list[Array]:
        """What `read` gives for the rows on their owners: some arrays with an entry for each row."""
        order, answers = self.ask(starts, rows, lambda share: [rows[share]], read)
        results = []
        for values in answers:
            result = np.empty((len(rows), *values.shape[1:]), values.dtype)
            if result.size:
                result[order] = values
            results.append(result)
        return results


def _join(pieces: Sequence[Array], like: Array) -> Array:
    """Bytes from each rank as one array, with the dtype and row shape of this rank's own answers."""
    row_shape = like.shape[1:]
    if 0 in row_shape:
        return np.empty((0, *row_shape), like.dtype)
    return np.concatenate(pieces).view(like.dtype).reshape(-1, *row_shape)
