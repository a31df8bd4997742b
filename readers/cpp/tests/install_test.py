"""Installs a build, and uses it as the README says from a folder outside the repository.

Usage: install_test.py BUILD_FOLDER
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
VALID = SOURCE.parents[1] / "conformance" / "valid"
BUILD = Path(sys.argv[1])
EDGES = "partition 0 has 3 edges\n0 -> 1\n0 -> 2\n1 -> 2\n"
SERVED = "node 0: x = 0, 0\nnode 0: x = 0, 0\nnode 3: x = 3, -0.75\n"
LOOKED_UP = "pear 0.5\npear 3\ndate 1\n6 features\n"


def output(*command: object, **environment: object) -> str:
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(list(map(str, command)), env=variables, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, folder)
        # The package has to work where it is moved to, so it may hold no path of the build or of the prefix.
        output("cmake", "--install", BUILD, "--prefix", folder / "staged")
        cls.prefix = (folder / "staged").rename(folder / "prefix")
        cls.library = next(cls.prefix.rglob("libgformat.so"))
        cls.project = shutil.copytree(SOURCE / "examples", folder / "project")

    def check_example(self, program: Path, source: str, file: str, expected: str) -> None:
        self.assertEqual(output(program, VALID / file), expected)
        readme = (SOURCE / "README.md").read_text()
        self.assertIn(f"\n{(SOURCE / 'examples' / source).read_text()}```", readme)
        self.assertIn(expected, readme)

    def test_find_package_builds_the_examples_of_the_readme(self) -> None:
        build = self.project / "build"
        output("cmake", "-S", self.project, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        output("cmake", "--build", build, "--parallel", os.environ.get("JOBS", "2"))
        self.check_example(build / "serve", "serve.c", "both-layouts.gf", SERVED)
        self.check_example(build / "lookup", "lookup.cpp", "both-layouts.gf", LOOKED_UP)
        self.check_example(build / "edges", "edges.cpp", "example.gf", EDGES)

    def test_pkg_config_gives_the_flags_for_plain_c(self) -> None:
        flags = output("pkg-config", "--cflags", "--libs", "gformat", PKG_CONFIG_PATH=self.library.parent / "pkgconfig")
        program = self.project / "serve"
        strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
        output("cc", *strict, self.project / "serve.c", *shlex.split(flags), "-o", program)
        self.assertEqual(output(program, VALID / "both-layouts.gf", LD_LIBRARY_PATH=self.library.parent), SERVED)

    def test_the_library_exports_the_functions_of_its_header_and_nothing_else(self) -> None:
        header = (self.prefix / "include" / "gformat.h").read_text()
        declared = re.findall(r"^\w[\w *]* (gformat_\w+)\(", header, re.MULTILINE)
        symbols = output("nm", "--dynamic", "--defined-only", "--just-symbols", self.library)
        self.assertIn("gformat_open", declared)
        self.assertEqual(sorted(symbols.split()), sorted(declared))

    def test_gf_dump_is_installed(self) -> None:
        self.assertEqual(output(self.prefix / "bin" / "gf-dump", VALID / "example.gf"), "0 1\n0 2\n1 2\n")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
