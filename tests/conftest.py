import json
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import gformat
from tests.graphs import random_model

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# A shell starts a background job with interrupts ignored, and the tests of Ctrl-C would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def corpus():
    """A folder of real graph files with a manifest.json. They belong to others, so the project does not ship them."""
    folder = Path(os.environ.get("GFORMAT_CORPUS", Path(__file__).resolve().parents[2] / "shared/corpus"))
    if not (folder / "manifest.json").exists():
        pytest.skip("no folder of real graph files; name one in GFORMAT_CORPUS")
    return folder


@pytest.fixture(scope="session")
def corpus_graphs(corpus):
    """The manifest's entries for graphs, good and bad, without the fields that are null."""
    entries = [entry for entry in json.loads((corpus / "manifest.json").read_text()) if entry["format"] != "node-table"]
    assert entries
    return [{key: value for key, value in entry.items() if value is not None} for entry in entries]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "g.gf"


@pytest.fixture
def model():
    return random_model()


@pytest.fixture
def graph(model, path):
    return model.open(path, layout="both")


@pytest.fixture
def save(tmp_path):
    """Saves text or bytes under a name. In text, " / " separates lines."""

    def save(content, name="edges.txt"):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else (content.replace(" / ", "\n") + "\n").encode())
        return file

    return save


@pytest.fixture
def read(save, path):
    """Converts text or bytes, and opens the result."""

    def read(content, name="edges.txt", **options):
        gformat.convert(save(content, name), path, force=True, **options)
        gformat.validate(path)
        return gformat.open(path)

    return read
