import pytest
import torch

import gformat


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["memory", "file"])
def given(request, path):
    """Gives a `Data` or `HeteroData` as it is, or as an open file."""

    def given(data):
        if request.param == "memory":
            return data
        gformat.torch.from_pyg(data, path, force=True)
        return gformat.open(path)

    return given
