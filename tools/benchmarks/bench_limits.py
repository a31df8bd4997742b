"""What the machine can do at all, to hold the other figures against."""

import os
import timeit

import numpy as np
from report import figure


def _best(work):
    return min(timeit.repeat(work, number=1, repeat=5))


def run(inputs):
    words, path = np.ones(1 << 26, np.int32), inputs.data / "out.bin"
    places = np.random.default_rng(0).integers(len(words), size=1 << 22)

    def write():
        with open(path, "wb") as file:
            file.write(words.data)
            os.fsync(file.fileno())

    yield "On one core, over 256 MiB", "Rate"
    yield "Read memory in order", f"{figure(words.nbytes / _best(words.max) / 1e9)} GB/s"
    yield "Read memory at random", f"{figure(len(places) / _best(lambda: words.take(places)) / 1e6)} M reads/s"
    yield "Write a file, and sync it", f"{figure(words.nbytes / _best(write) / 1e9)} GB/s"
    path.unlink()
