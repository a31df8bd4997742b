"""A short seeded run of tools/conformance/fuzz.py."""

from itertools import islice

import pytest

from tools.conformance import fuzz


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_files_are_refused_or_read(path):
    verdicts = set()
    for _, data in islice(fuzz.mutants(seed=0), 400):
        path.write_bytes(data)
        verdicts.add(fuzz.exercise(path))
    assert {verdict[0] for verdict in verdicts} == set("PHSNGCIv")
    assert verdicts.isdisjoint({"H1", "C1", "C3"}), "the checksums were not repaired"
