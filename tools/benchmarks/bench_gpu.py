"""A loader's `device="cuda"` against the copies that a script would make itself."""

import os
import subprocess
import sys
from importlib.metadata import version

import report
from bench_sampling import agree
from measuring import race, worker
from report import COLUMNS, by_time

CORES = 8


def _card():
    """The name of the GPU, or nothing. Another process asks, so that this one holds no CUDA context."""
    script = "import torch; print(torch.cuda.get_device_name() if torch.cuda.is_available() else '')"
    return subprocess.check_output([sys.executable, "-c", script], text=True).strip()


def run(inputs):
    card = _card()
    if not card:
        print("gpu: left out, since torch finds no CUDA device")
        return
    folder = inputs.prepared("standard")
    cores = min(CORES, len(os.sched_getaffinity(0)))

    def side(train, resident=False, **options):
        work = {"folder": folder, "options": options, "train": train, "resident": resident}
        return worker(sys.executable, "gpu_work.epoch", cores, **work)

    yield COLUMNS
    for train, work in ((False, "GPU: load"), (True, "GPU: train")):
        for threads in (1, 4):
            sides = {
                "ours": side(train, threads=threads, device="cuda"),
                "gformat, then `to`": side(train, threads=threads),
                "gformat, `pin_memory`, then `to`": side(train, threads=threads, pin_memory=True),
            }
            if train:
                sides["limit: the model alone"] = side(train, resident=True)
            results = dict(zip(sides, race(*sides.values(), rounds=7)))
            ours = results.pop("ours")
            for name, theirs in results.items():
                agree(ours, theirs)
                yield by_time(f"{work}, `threads={threads}`", ours, name, theirs)
    report.put("gpu-machine", f"{card}, {cores} cores, torch {version('torch')}.")
