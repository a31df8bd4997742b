import os
import subprocess
import sys

import numpy as np
import pytest

from gformat._builder.assembly import index_dtypes

CONVERT = """
import re, sys, gformat
gformat.convert(sys.argv[1], sys.argv[2], memory=sys.argv[3] or None, threads=2)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.parametrize(
    ("nodes", "edges", "wanted"),
    [
        (3, 2**30 + 2**30 + 5, ["int64", "int32", "int64"]),
        (3, 2**31 - 1, ["int32", "int32", "int32"]),
        (2**31 + 1, 5, ["int64", "int64", "int32"]),  # the format has indptr at least as wide as indices
    ],
)
def test_each_index_is_no_wider_than_it_must_be(nodes, edges, wanted):
    assert [dtype.name for dtype in index_dtypes([nodes], edges, edges, None)] == wanted


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads the peak from /proc")
def test_the_whole_process_stays_within_a_bound_that_the_job_would_pass(tmp_path):
    np.save(tmp_path / "edges.npy", np.random.default_rng(0).integers(1 << 20, size=(20_000_000, 2), dtype=np.int32))

    def peak(output, memory):
        command = [sys.executable, "-c", CONVERT, tmp_path / "edges.npy", tmp_path / output, memory]
        return int(subprocess.run(command, check=True, capture_output=True).stdout) / 1024

    assert peak("bounded.gf", "280M") <= 280 < peak("free.gf", "")
    assert (tmp_path / "bounded.gf").read_bytes() == (tmp_path / "free.gf").read_bytes()
