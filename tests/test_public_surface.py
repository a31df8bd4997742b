from pathlib import Path

from tools.public_surface import lines


def test_the_public_surface_is_the_pinned_one():
    """A released line may gain an optional argument or a choice, and may never go. `make reference` pins additions."""
    assert list(lines()) == Path(__file__).with_name("public_surface.txt").read_text().splitlines()
