"""What verifying costs by default, against `verify=False` and against a plain read of the file."""

import sys

from measuring import in_turns, race, worker
from report import duration

OPENINGS = 200
DIRECT_BATCHES = 5
DISK_ROUNDS = 11  # a shared disk varies by more than the limit from one round to the next


def run(inputs):
    folder = inputs.prepared("standard")

    def side(work, **arguments):
        return worker(sys.executable, f"verifying_work.{work}", 2, pause=0.05, folder=folder, **arguments)

    def on_and_off(work, rounds, **arguments):
        return race(*(side(work, verify=verify, **arguments) for verify in (None, False)), rounds=rounds)

    def row(work, results, other, limit, count=1):
        mine, theirs = (result["seconds"] / count for result in results)
        return work, duration(mine), other, duration(theirs), f"{mine / theirs:.2f}x", limit

    yield "Work", "Verifying", "Against", "Its figure", "Ratio", "Limit"
    off = "`verify=False`"
    yield row("A loader's later epochs", on_and_off("later_epoch", 7), off, "1.03x")
    yield row("Open and read a row", on_and_off("one_row", 5, count=OPENINGS), off, "1.3x", OPENINGS)
    for cold in (False, True):
        sides = side("first_batches", verify_in_turn=[None], count=1, cold=cold), side("plain_read", cold=cold)
        work = f"The first batch, {'from the disk' if cold else 'from the page cache'}"
        yield row(work, race(*sides, rounds=3), "a plain read of the file", "1.5x")
    # One process takes both turns, so that the sides differ in nothing but verifying.
    direct = {"count": DIRECT_BATCHES, "access": "direct", "cache": "64M"}
    with side("first_batches", verify_in_turn=[None, False], **direct) as one_round:
        beyond = in_turns([one_round, one_round], DISK_ROUNDS)
    yield row(f"{DIRECT_BATCHES} batches beyond memory", beyond, off, "1.10x")
