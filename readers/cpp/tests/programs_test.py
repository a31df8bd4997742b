"""Tests what the conformance suite leaves out of gf-dump.

Usage: programs_test.py BUILD_FOLDER
"""

import subprocess
import sys
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
VALID = SOURCE.parents[1] / "conformance" / "valid"
BUILD = Path(sys.argv[1])


def run(program: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BUILD / program, *map(str, arguments)], capture_output=True, text=True, check=False)


class Programs(unittest.TestCase):
    def test_wrong_arguments_give_the_usage(self) -> None:
        for arguments in ([], ["--jsn", "a"], ["a", "b"], ["a", "--memory-limit"], ["--memory-limit", "1G", "a"]):
            done = run("gf-dump", *arguments)
            self.assertEqual((done.returncode, done.stderr[:6]), (2, "usage:"), arguments)

    def test_a_missing_file_is_named_with_escapes(self) -> None:
        done = run("gf-dump", "no\x1bfile")
        self.assertEqual(done.returncode, 2)
        self.assertIn(r'"no\x1bfile": No such file', done.stderr)

    def test_the_memory_limit_is_no_broken_rule(self) -> None:
        done = run("gf-dump", "--memory-limit", 10, VALID / "codec-zstd.gf")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("--memory-limit", done.stderr)

    @unittest.skipUnless(Path("/dev/full").exists(), "needs /dev/full")
    def test_lost_output_is_a_failure(self) -> None:
        with Path("/dev/full").open("wb") as full:
            done = subprocess.run([BUILD / "gf-dump", VALID / "example.gf"], stdout=full, stderr=full, check=False)
        self.assertEqual(done.returncode, 2)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
