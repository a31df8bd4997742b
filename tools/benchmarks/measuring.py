"""Times whole processes and long-lived workers, taking turns so that each side meets the same noise."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
GFORMAT = Path(sys.executable).with_name("gformat")
Result = dict[str, Any]

# Installed packages have their bytecode, so ours may be written too.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"} | {"DGLBACKEND": "pytorch"}


def process(*command: object, cold: Sequence[Path] = (), env: dict[str, str] | None = None) -> Result:
    """Seconds and peak resident bytes. GNU time starts the command, as a child of ours would inherit our peak."""
    evict(*cold)
    os.sync()
    start = time.perf_counter()
    words = ["time", "-f", "%M", *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, env=ENVIRONMENT | (env or {}))
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr}")
    return {"seconds": seconds, "peak": 1024 * int(done.stderr.split()[-1]), "output": done.stdout}


def evict(*paths: Path) -> None:
    """Drops the files from the page cache."""
    for path in paths:
        with open(path, "rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def in_turns(sides: Sequence[Callable[[], Result]], rounds: int = 5, warm_up: int = 1) -> list[Result]:
    """For each side, the median of each number, and the last of anything else."""
    runs = [[side() for side in sides] for _ in range(warm_up + rounds)][warm_up:]
    return [
        {
            key: statistics.median(run[key] for run in results) if isinstance(last, (int, float)) else last
            for key, last in results[-1].items()
        }
        for results in zip(*runs)
    ]


@contextmanager
def worker(
    python: object, name: str, threads: int, env: dict[str, str] | None = None, pause: float = 0.25, **arguments: object
) -> Iterator[Callable[[], Result]]:
    """Starts `module.function` on as many cores as threads. Each call of what it yields runs one round."""
    command = [str(python), str(HERE / "worker.py"), name, json.dumps({"threads": threads, **arguments}, default=str)]
    env = ENVIRONMENT | {"OMP_NUM_THREADS": str(threads), "PYTHONWARNINGS": "ignore"} | (env or {})
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as child:

        def one_round() -> Result:
            time.sleep(pause)  # the last side's OpenMP threads spin for up to 0.2 s after their work
            print(file=child.stdin, flush=True)
            line = child.stdout.readline()
            if not line:
                raise RuntimeError(f"{name} stopped")
            return json.loads(line)

        yield one_round


def race(*workers: Any, rounds: int = 5, warm_up: int = 1) -> list[Result]:
    with ExitStack() as stack:
        return in_turns([stack.enter_context(one) for one in workers], rounds, warm_up)
