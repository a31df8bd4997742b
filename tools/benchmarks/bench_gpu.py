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

    def side(train, repeats=5, share=None, preloaded=False, **options):
        work = {"options": options, "train": train, "repeats": repeats, "share": share, "preloaded": preloaded}
        return worker(sys.executable, "gpu_work.epoch", cores, folder=folder, **work)

    def rows(work, peers, ours):
        """Each of our sides against each peer."""
        sides = peers | ours
        results = dict(zip(sides, race(*sides.values())))
        for name in ours:
            for peer in peers:
                agree(results[name], results[peer])
                yield by_time(f"GPU: {work}{name}", results[name], peer, results[peer])

    def ours(train):
        return {
            "": side(train, device="cuda"),
            ", a quarter of the features fits": side(train, share=0.25, device="cuda"),
            ", none fits": side(train, share=0, device="cuda"),
        }

    yield COLUMNS
    yield from rows("load", {"gformat, then `to`": side(False)}, ours(False))
    by_hand = {", then `to`": side(True), ", `threads=2`": side(True, device="cuda", threads=2)}
    yield from rows("train", {"limit: the model alone": side(True, preloaded=True)}, ours(True) | by_hand)
    alone = {"limit: the model alone": side(True, 1, preloaded=True)}
    yield from rows("train, epochs of 40 batches", alone, {"": side(True, 1, device="cuda")})
    report.put("gpu-machine", f"{card}, {cores} cores, torch {version('torch')}.")
