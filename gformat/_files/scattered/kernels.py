"""Kernels that make many reads. When one returns, none of its reads is in flight."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gformat._runtime.arrays import Array
from gformat._runtime.compiler import kernel
from gformat._runtime.intrinsics import address_of
from gformat._runtime.system_calls import positioned_read, system_call

# The words of an `io_event`
_EVENT_DATA = 0
_EVENT_RESULT = 2
EVENT_WORDS = 4


class Calls(NamedTuple):
    """The numbers of Linux's system calls for asynchronous I/O."""

    setup: int
    destroy: int
    submit: int
    get_events: int


@kernel
def read_queued(calls: Calls, context: int, blocks: Array, events: Array, counts: Array) -> bool:
    """Runs the control blocks at some addresses, as many at a time as there are `events`, and notes their results.

    If a call fails, as when a signal interrupts it, this destroys the context and returns False.
    """
    depth = len(events)
    submitted = 0
    finished = 0
    while finished < len(blocks):
        room = min(depth - (submitted - finished), len(blocks) - submitted)
        if room:
            accepted = system_call(calls.submit, context, room, address_of(blocks) + 8 * submitted, 0, 0)
            if accepted <= 0:
                break
            submitted += accepted
        # Waiting for several saves wake-ups, and leaves the disk enough to do.
        least = min(submitted - finished, depth // 4)
        arrived = system_call(calls.get_events, context, least, depth, address_of(events), 0)
        if arrived < 0:
            break
        for i in range(arrived):
            counts[events[i, _EVENT_DATA]] = events[i, _EVENT_RESULT]
        finished += arrived
    if finished == len(blocks):
        return True
    # This waits for the reads in flight. Python could be interrupted before it made the call, and free their memory.
    system_call(calls.destroy, context, 0, 0, 0, 0)
    return False


@kernel
def read_in_turn(descriptor: int, starts: Array, sizes: Array, targets: Array, chosen: Array, counts: Array) -> None:
    """Makes the chosen requests one after another, and notes their results."""
    for i in chosen:
        counts[i] = positioned_read(np.int32(descriptor), targets[i], sizes[i], starts[i])
