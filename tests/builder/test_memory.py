"""The memory budget: its default, its least, and that a build keeps to it."""

import os
import subprocess
import sys

import numpy as np
import pytest

import gformat

CONVERT = """
import re, sys, gformat
gformat.convert(sys.argv[1], sys.argv[2], memory=sys.argv[3] or None, threads=2)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads the peak from /proc")
def test_the_whole_process_stays_within_a_bound_that_the_job_would_pass(tmp_path):
    np.save(tmp_path / "edges.npy", np.random.default_rng(0).integers(1 << 20, size=(20_000_000, 2), dtype=np.int32))

    def peak(output, budget):
        command = [sys.executable, "-c", CONVERT, tmp_path / "edges.npy", tmp_path / output, budget]
        return int(subprocess.run(command, check=True, capture_output=True).stdout) / 1024

    assert peak("bounded.gf", "280M") <= 280 < peak("free.gf", "")
    assert (tmp_path / "bounded.gf").read_bytes() == (tmp_path / "free.gf").read_bytes()


def test_a_budget_that_is_too_small_names_the_least(save, path):
    with pytest.raises(gformat.UsageError, match=r"at least \d+M"):
        gformat.convert(save("0 1"), path, memory="20M")
