"""Which rank holds which partition, and reads that go to the owners of their rows."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from gformat._draws.records import ROW
from gformat._rows.rows import take
from gformat._runtime.arrays import Array, partition_of, starts_of
from gformat._store.columns import StoredColumn
from gformat._store.strings import ragged_of
from gformat.errors import MissingPartitionError, UsageError
from gformat.sampling._hops import Hop, Request
from gformat.sampling._reader import Allocate, Reader
from gformat.sampling._routes import Route
from gformat.torch._distributed.exchange import Exchange

_Made = TypeVar("_Made")

_NOBODY = -1


class Owners(Reader):
    """All ranks make it together, each with the mask of the partitions that it holds. See `Reader`.

    shares_inputs: whether the ranks divide stored inputs. Otherwise each gets all, for `world_size` to divide.
    """

    is_collective = True

    def __init__(self, exchange: Exchange, present: Array, shares_inputs: bool = True) -> None:
        self._exchange = exchange
        self._shares_inputs = shares_inputs
        self._whole: dict[Hashable, Any] = {}
        self.require_alike(len(present), "another graph")
        held = np.stack(exchange.share(present))
        self._first_holders = np.where(held.any(axis=0), held.argmax(axis=0), _NOBODY)
        self._owners = np.where(present, exchange.rank, self._first_holders)

    def __reduce__(self) -> tuple[Any, ...]:
        raise UsageError("a loader with process_group belongs to its process, and cannot be pickled")

    def together(self) -> AbstractContextManager[None]:
        return self._exchange.together()

    def require_alike(self, outline: object, otherwise: str) -> None:
        own = np.frombuffer(repr(outline).encode(), np.uint8)
        for rank, other in enumerate(self._exchange.share(own)):
            if not np.array_equal(own, other):
                raise UsageError(f"rank {rank} has {otherwise} than rank {self._exchange.rank}")

    def from_all_ranks(self, values: Array) -> list[Array]:
        return self._exchange.share(values)

    def own_partitions(self, count: int) -> list[int]:
        self._require(np.arange(count))
        return np.flatnonzero(self._first_holders == self._exchange.rank).tolist()

    def _require(self, partitions: Array) -> None:
        lost = partitions[self._owners[partitions] == _NOBODY]
        if len(lost):
            raise MissingPartitionError(f"no rank holds partition {lost[0]}")

    def _ask_owners(
        self,
        starts: Array,
        rows: Array,
        question: Callable[[Array], list[Array]],
        serve: Callable[[list[Array]], list[Array]],
    ) -> tuple[Array, list[Array]]:
        """Sends each owner of some rows a question, which it answers with `serve`.

        starts: where each partition's rows begin.
        rows: node numbers or edge positions.
        question: makes int64 arrays from the indices in `rows` of one owner's share.

        The result is the order in which the rows were served, and each of the answers' arrays joined in that order.
        """
        partitions = partition_of(starts, rows)
        self._require(partitions)
        owners = self._owners[partitions]
        shares = [np.flatnonzero(owners == rank) for rank in range(self._exchange.size)]
        served = []
        for received in self._exchange.swap([question(share) for share in shares]):
            served.append(serve([each.view(np.int64) for each in received]))
        answers = self._exchange.swap(served)
        joined = [_join(pieces, like) for like, *pieces in zip(served[0], *answers)]
        return np.concatenate(shares), joined

    def ask(self, starts: Array, rows: Array, read: Callable[[Array], list[Array]]) -> list[Array]:
        order, answers = self._ask_owners(starts, rows, lambda share: [rows[share]], lambda asked: read(*asked))
        results = []
        for values in answers:
            result = np.empty((len(rows), *values.shape[1:]), values.dtype)
            if result.size:
                result[order] = values
            results.append(result)
        return results

    def take(self, columns: Sequence[StoredColumn], rows: Array, allocate: Allocate = np.empty) -> list[Array]:
        if not columns:
            return []
        fixed = [column for column in columns if column.kind == "fixed"]
        taken = iter(self.ask(fixed[0].starts, rows, lambda own: Reader.take(self, fixed, own)) if fixed else ())
        return [next(taken) if column.kind == "fixed" else self._take_ragged(column, rows) for column in columns]

    def _take_ragged(self, column: StoredColumn, rows: Array) -> Any:
        def serve(asked: list[Array]) -> list[Array]:
            own = take(column, asked[0])
            return [own.sizes, own.data]

        order, (sizes, data) = self._ask_owners(column.starts, rows, lambda share: [rows[share]], serve)
        return ragged_of(starts_of(sizes), data, column.kind).take(order.argsort())

    def whole(self, column: StoredColumn, purpose: Hashable, make: Callable[[Array], _Made]) -> _Made:
        if (column.key, purpose) not in self._whole:
            own = [column.read(*column.starts[p : p + 2].tolist()) for p in self.own_partitions(len(self._owners))]
            by_rank = [iter(pieces) for pieces in self._exchange.swap([own] * self._exchange.size)]
            pieces = [next(by_rank[rank]) for rank in self._first_holders.tolist()]
            self._whole[column.key, purpose] = make(_join(pieces, column.empty()))
        return self._whole[column.key, purpose]

    def draw(self, route: Route, request: Request) -> Hop:
        names: list[str] = []  # of a hop's arrays, which are the same on every rank

        def question(indices: Array) -> list[Array]:
            return [indices, *_to_arrays(request.take(indices))]

        def serve(received: list[Array]) -> list[Array]:
            indices, *arrays = received
            hop = Reader.draw(self, route, _from_arrays(arrays))
            hop.parents = indices[hop.parents]
            names[:] = hop.arrays()
            return list(hop.arrays().values())

        _, arrays = self._ask_owners(route.layout.rows.bounds, request.rows["node"], question, serve)
        hop = Hop(route.number, **dict(zip(names, arrays)))
        return hop.take(hop.parents.argsort(kind="stable"))

    def _shares(self, count: int) -> list[range]:
        """The runs are equally long, and so lie mostly in the ranks' own partitions."""
        size = self._exchange.size
        if not self._shares_inputs:
            return [range(count)] * size
        return [range(start, stop) for start, stop in pairwise(count * rank // size for rank in range(size + 1))]

    def share_of(self, count: int) -> range:
        return self._shares(count)[self._exchange.rank]

    def share_out(self, rows: Array) -> Array:
        """Only a rank's surplus is sent to others."""
        starts = starts_of(np.concatenate(self._exchange.share(np.array([len(rows)]))))
        first = int(starts[self._exchange.rank])
        messages = []
        for share in self._shares(int(starts[-1])):
            messages.append([rows[max(share.start - first, 0) : max(share.stop - first, 0)]])
        received = [message[0].view(np.int64) for message in self._exchange.swap(messages)]
        return np.sort(np.concatenate(received))


def _join(pieces: Sequence[Array], like: Array) -> Array:
    """Bytes from each rank as one array, with the dtype and row shape of this rank's own answers."""
    row_shape = like.shape[1:]
    if 0 in row_shape:
        return np.empty((0, *row_shape), like.dtype)
    return np.concatenate(pieces).view(like.dtype).reshape(-1, *row_shape)


def _to_arrays(request: Request) -> list[Array]:
    """The first array has the address of each of the request's lists, or 0 for one that it lacks."""
    lists = [request.banned, request.members]
    header = np.array([request.takes_all, *(0 if each is None else each.ctypes.data for each in lists)], np.int64)
    return [header, request.rows.view(np.int64), *(each.ravel() for each in lists if each is not None)]


def _from_arrays(arrays: list[Array]) -> Request:
    (takes_all, *addresses), words, *sent = arrays
    rows = words.view(ROW).copy()
    lists = {}
    for name, address in zip(("banned", "members"), addresses):
        if address:
            lists[name] = sent.pop(0)
            rows[name] += lists[name].ctypes.data - address
    return Request(rows, bool(takes_all), **lists)
