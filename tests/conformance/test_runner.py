"""conformance/run.py notices each way in which a reader can be wrong."""

import subprocess
import sys

import pytest

from conformance import run
from tools.conformance import gf_dump


def command(*arguments):
    # -I -S: the runner has to work without any package.
    return subprocess.run([sys.executable, "-I", "-S", run.__file__, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("valid/example", lambda s, out, err: (1, "", "[G3] no"), r"exit status 1, not 0; stderr: '[G3] no'"),
        ("valid/example", lambda s, out, err: (s, out.replace("0 2", "2 0"), err), r'lines[1] is "2 0\n", not "0 2\n"'),
        ("valid/example", lambda s, out, err: (s, out.replace("1 2\n", ""), err), "lines has 2 items, not 3"),
        ("valid/example", lambda s, out, err: (s, out.replace("false", "0"), err), "['mirrored'] is 0, not false"),
        ("valid/example", lambda s, out, err: (s, out.replace('"blobs"', '"x"'), err), "lacks the keys ['blobs']"),
        ("valid/example", lambda s, out, err: (s, out.replace("{}", '{"x": 1}'), err), "has the extra keys ['x']"),
        ("valid/example", lambda s, out, err: (s, out.replace("}", ""), err), "stdout is not JSON"),
        ("invalid/G3-fall", lambda s, out, err: (0, out, err), "exit status 0, not 1 and [G3]"),
        ("invalid/G3-fall", lambda s, out, err: (-11, out, err), "exit status -11"),
        ("invalid/G3-fall", lambda s, out, err: (s, "0 1\n", err), "stdout is not empty"),
        ("invalid/G3-fall", lambda s, out, err: (s, out, "[G2] " + err), "does not name [G3] first"),
    ],
)
def test_a_wrong_answer_is_explained(name, spoil, message):
    lines = run.check(lambda arguments: spoil(*gf_dump.dump(arguments)), run.SUITE / f"{name}.gf")
    assert message in "\n".join(lines)


def test_the_python_program_passes():
    done = command("--only", "*/[eG][x5]*", sys.executable, gf_dump.__file__)
    assert (done.returncode, done.stdout) == (0, "2 of 2 files passed\n")


def test_a_reader_that_hangs_fails():
    done = command("--only", "valid/csc.gf", "--timeout", "0.2", sys.executable, "-c", "import time; time.sleep(60)")
    assert done.returncode == 1
    assert "FAIL valid/csc.gf: Only CSC" in done.stdout
    assert "READER --json FILE: no answer within 0.2 s\n0 of 1 files passed" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"), [(["./no-such-reader"], "cannot run"), (["--only", "none", "reader"], "no file")]
)
def test_a_run_that_tries_nothing_is_an_error(arguments, message):
    done = command(*arguments)
    assert done.returncode == 2
    assert message in done.stderr
