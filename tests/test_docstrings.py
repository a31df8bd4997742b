"""An editor can explain the public API: it has docstrings and types, and its examples run."""

import doctest
import importlib
import inspect
import re
from functools import cached_property

import numpy as np
import pytest

import gformat
from tools.public_surface import MADE_BY_GFORMAT, MODULES, exports, find, members, options, own_doc, parameters

MAIN_CALLS = [
    *(name for name, value in exports("gformat") if inspect.isfunction(value)),
    "PartitionWriter",
    "gformat.ops.Subgraph",
    "gformat.ops.edge_softmax",
    "gformat.ops.sddmm",
    "gformat.ops.spmm",
    "gformat.sampling.NeighborSampler",
    "gformat.sampling.induced_subgraph",
    "gformat.sampling.padded_neighbors",
    "gformat.torch.LinkNeighborLoader",
    "gformat.torch.NeighborLoader",
    "gformat.torch.from_pyg",
    "gformat.torch.to_pyg",
]


def definitions():
    """Each public class, function and property by its name. Fields and constants have no docstrings."""
    found = {}
    for module in MODULES:
        for name, value in exports(module):
            found[f"{module}.{name}"] = value
            if inspect.isclass(value):
                found |= {f"{module}.{name}.{member_name}": member for member_name, member in members(value)}
    return {name: value for name, value in found.items() if callable(value) or is_property(value)}


def is_property(value):
    return isinstance(value, (property, cached_property))


def parameter_types():
    """The annotation of each public parameter, and of each keyword behind `**options`, as text."""
    types = {}
    for name, value in definitions().items():
        if inspect.isclass(value) and value.__name__ not in MADE_BY_GFORMAT:
            value = value.__init__
        if not inspect.isfunction(value):
            continue
        for parameter in parameters(value):
            types[f"{name}: {parameter.name}"] = str(parameter.annotation)
        for keyword, annotation in (options(value) or {}).items():
            types[f"{name}: {keyword}"] = annotation
    return types


def test_all_that_is_public_has_a_docstring():
    assert [name for name, value in definitions().items() if not own_doc(value)] == []


@pytest.mark.parametrize("name", MAIN_CALLS)
def test_a_main_call_gives_its_arguments_result_errors_and_an_example(name):
    value = find(name)
    wanted = ["Args:", "Raises:", ">>>"]
    if inspect.isfunction(value) and inspect.signature(value).return_annotation != "None":
        wanted.append("Returns:")
    assert [section for section in wanted if section not in value.__doc__] == []


def test_public_parameters_have_real_types():
    """`Any` stays inside what we hand on to others: fsspec's options, and the batch that a transform takes."""
    types = parameter_types()
    assert [name for name, text in types.items() if text in ("Any", str(inspect.Parameter.empty))] == []
    holding_any = {name.split()[-1] for name, text in types.items() if re.search(r"\bAny\b", text)}
    assert holding_any == {"storage_options", "transform", "transform_sampler_output"}


@pytest.mark.parametrize("method", ["__init__", "sample_links"])
def test_the_distributed_sampler_lists_the_keywords_that_it_hands_on(method):
    base = getattr(find("gformat.sampling.NeighborSampler"), method)
    keywords = {each.name: each.annotation for each in parameters(base) if each.kind is each.KEYWORD_ONLY}
    function = getattr(find("DistributedNeighborSampler"), method)
    spelled_out = {each.name: each.annotation for each in parameters(function) if each.name in keywords}
    assert options(function) | spelled_out == keywords


def docstrings(module):
    yield module, importlib.import_module(module).__doc__
    for name, value in exports(module):
        yield f"{module}.{name}", value.__doc__
        if inspect.isclass(value):
            for member_name, member in members(value):
                yield f"{module}.{name}.{member_name}", member.__doc__


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_in_docstrings_run(module, tmp_path, monkeypatch):
    """Each runs in an empty folder, with `gformat` and `np` imported."""
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    reports = []
    for name, text in docstrings(module):
        test = doctest.DocTestParser().get_doctest(text or "", {"gformat": gformat, "np": np}, name, None, 0)
        if test.examples:
            (tmp_path / name).mkdir()
            monkeypatch.chdir(tmp_path / name)
            runner.run(test, out=reports.append)
    assert not reports, "\n".join(reports)
