"""The `>>>` examples of public docstrings run, each in an empty folder, with `gformat` and `np` imported."""

import doctest
import importlib
import inspect

import numpy as np
import pytest

import gformat
from tools.public_surface import MODULES, exports, members


def docstrings(module):
    yield module, importlib.import_module(module).__doc__
    for name, value in exports(module):
        yield f"{module}.{name}", value.__doc__
        if inspect.isclass(value):
            for member_name, member in members(value):
                yield f"{module}.{name}.{member_name}", member.__doc__


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_in_docstrings_run(module, tmp_path, monkeypatch):
    """`pytest -k "docstrings and ops"` runs those of one module."""
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    reports = []
    for name, text in docstrings(module):
        test = doctest.DocTestParser().get_doctest(text or "", {"gformat": gformat, "np": np}, name, None, 0)
        if test.examples:
            (tmp_path / name).mkdir()
            monkeypatch.chdir(tmp_path / name)
            runner.run(test, out=reports.append)
    assert not reports, "\n".join(reports)
