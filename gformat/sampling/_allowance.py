"""Limits the edges of samples that are drawn together, whose sizes nothing tells beforehand."""

from __future__ import annotations

from contextvars import ContextVar

from gformat._draws.edges import Drawn, Rule
from gformat._runtime.arrays import Array


class TooManyEdgesError(Exception):
    """The samples must be drawn one at a time."""


class Allowance:
    """Within `with`, it counts the edges that this thread's hops draw, and stops them beyond the `most`."""

    def __init__(self, most: float) -> None:
        self.most = most
        self.used = 0

    def __enter__(self) -> Allowance:
        self._token = _in_use.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _in_use.reset(self._token)


_in_use: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


def draw_within_allowance(rule: Rule, rows: Array, longest: int, has_lists: bool, out: Drawn) -> None:
    """As `Rule.draw`."""
    allowance = _in_use.get()
    if allowance is None:
        rule.draw(rows, longest, has_lists, out)
        return
    before = out.count
    rule.draw(rows, longest, has_lists, out, stop_beyond=before + allowance.most - allowance.used)
    allowance.used += out.count - before
    if allowance.used > allowance.most:
        raise TooManyEdgesError
