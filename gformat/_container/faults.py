"""How the structure checks report a broken rule."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gformat._runtime.arrays import Array
from gformat.errors import Fault

MAX_LISTED = 100


class BrokenRuleError(Exception):
    """Carries faults up to the code that knows the file's name."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = faults


def broken(rule: str, message: str, offset: int | None = None) -> BrokenRuleError:
    return BrokenRuleError(Fault(rule, message, offset=offset))


def any_true(flags: Array) -> bool:
    """Sooner than `any()` in a new process, which counts when a file is opened."""
    return 1 in flags.tobytes()


def refuse(rule: str, bad: Array, describe: Callable[[int], str]) -> None:
    """Raises with a fault for each true item of `bad`."""
    if any_true(bad):
        items = np.flatnonzero(bad)[:MAX_LISTED].tolist()
        raise BrokenRuleError(*(Fault(rule, describe(i)) for i in items))
