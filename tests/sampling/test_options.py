"""The public signatures, which stay spelled out for `help`, agree with the one declaration of the options."""

import dataclasses
import inspect

import pytest

from gformat.sampling import NeighborSampler
from gformat.sampling._options import LinkOptions, SamplerOptions


@pytest.mark.parametrize(
    ("function", "declaration", "inputs"),
    [
        (NeighborSampler, SamplerOptions, set()),
        (NeighborSampler.sample_links, LinkOptions, {"relation", "times", "hard_negatives"}),
    ],
)
def test_a_signature_has_the_declared_options_and_explains_each(function, declaration, inputs):
    parameters = inspect.signature(function).parameters.values()
    keywords = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    declared = {field.name: field.default for field in dataclasses.fields(declaration)}
    assert {name: default for name, default in keywords.items() if name not in inputs} == declared
    assert [name for name in declared if name not in function.__doc__] == []
