"""Runs in any side's environment: sets up `module.function(**arguments)`, then times a round for each input line.

The function is a generator. It yields once when set up; then in turn when a round is done, and that round's results.
"""

import importlib
import json
import os
import sys
import time


def main() -> None:
    module, function = sys.argv[1].split(".")
    arguments = json.loads(sys.argv[2])
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments["threads"]])
    results, sys.stdout = sys.stdout, sys.stderr  # some peers print as they load
    steps, steady = None, arguments.pop("steady", False)
    for _ in sys.stdin:
        if steps is None:  # not sooner, or it would run during another side's turn
            next(steps := getattr(importlib.import_module(module), function)(**arguments))
        if steady:  # an untimed round first, so that this one is as in a loop
            next(steps), next(steps)
        start = time.perf_counter()
        next(steps)
        seconds = time.perf_counter() - start
        print(json.dumps({"seconds": seconds, **next(steps)}), file=results, flush=True)


if __name__ == "__main__":
    main()
