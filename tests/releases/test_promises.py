"""The files of earlier releases still open, and the examples of the last release's manual still run.

Each release has a folder here with the hashes of its files in conformance/valid, which never change. `manual` has the
code blocks of the last release's manual, changed only as an upgrade step in CHANGELOG.md says.
"""

import hashlib
from pathlib import Path

import pytest

from tests.manual import PAGES, blocks_of, run_examples

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/valid.sha256"))
# A page whose examples today's manual still has is run by test_docs.py.
CURRENT = [blocks_of(page) for page in PAGES]
OUTDATED = [page for page in sorted(HERE.glob("manual/*.md")) if blocks_of(page) not in CURRENT]


@pytest.mark.parametrize("release", RELEASES)
def test_the_files_that_every_release_must_read_are_unchanged(release):
    for line in (HERE / release / "valid.sha256").read_text().splitlines():
        digest, name = line.split()
        assert hashlib.sha256((HERE.parents[1] / "conformance/valid" / name).read_bytes()).hexdigest() == digest, name


@pytest.mark.parametrize("page", OUTDATED, ids=lambda page: page.name)
def test_the_examples_of_the_released_manual_run(page, tmp_path):
    run_examples(page, tmp_path)
