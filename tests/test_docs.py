"""The manual's examples run, its links lead somewhere, and its references are current."""

import re

import pytest

from tests.manual import BLOCK, PAGES, ROOT, blocks_of, run_examples


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path):
    run_examples(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_reference_is_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    from generate_reference import pages

    for name, text in pages().items():
        assert (ROOT / name).read_text() == text, "run: make reference"
