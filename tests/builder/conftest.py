from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def pool():
    """An engine with which every task's result goes through the scratch folder."""
    with ThreadPoolExecutor(1) as executor:
        yield executor
