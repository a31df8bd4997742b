"""Small files of integers are read without Numba, and exactly as the kernel reads them."""

import subprocess
import sys

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gformat
from gformat._formats.text import kernels
from gformat._formats.text.small_files import plain_integers

NUMBERS = st.integers(0, 10**9 - 1).map(str)
FIELDS = st.one_of(*[NUMBERS] * 5, st.sampled_from(["", "007", "-1", "1.5", "2147483648", "3 ", "\r", "4,5", "x"]))


@settings(max_examples=200)
@example([("1", "2"), ("0", "30")], ",", "\r\n")
@given(
    st.lists(st.tuples(FIELDS, FIELDS), min_size=1, max_size=3),
    st.sampled_from(",\t ;"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_numpy_reads_what_the_kernel_reads(rows, delimiter, newline):
    text = "".join(delimiter.join(row) + newline for row in rows).encode()
    buffer = np.frombuffer(text + bytes(32), np.uint8)
    expected = np.empty((2, len(rows) + 1), np.int32)
    other = ord("\t" if delimiter == " " else delimiter)
    count = kernels.parse_plain(buffer.ctypes.data, len(text), ord(delimiter), other, expected)
    found = plain_integers(text, 2, delimiter)
    if count < 0:
        assert found is None
    else:
        assert found.tolist() == expected[:, :count].tolist()


def test_a_small_edge_list_needs_neither_numba_nor_pyarrow(save, path, tmp_path):
    edges = save("# a comment / src,dst,weight / 0,1,5 / 1,20,6")
    code = "import sys, gformat; gformat.convert(*sys.argv[1:]); print(sys.modules.keys() & {'numba', 'pyarrow'})"
    assert subprocess.check_output([sys.executable, "-c", code, edges, path], text=True) == "set()\n"
    gformat.convert(edges, tmp_path / "kernel.gf")
    assert path.read_bytes() == (tmp_path / "kernel.gf").read_bytes()
