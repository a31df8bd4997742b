import threading

import pytest

from gformat._jit.threads import thread_each


@pytest.mark.parametrize("threads", [1, 3])
def test_each_item_is_taken_once(threads):
    seen = []
    thread_each(seen.append, (n for n in range(5000)), threads)
    assert sorted(seen) == list(range(5000))


def test_a_failure_on_another_thread_reaches_the_caller():
    caller, both = threading.current_thread(), threading.Barrier(2, timeout=60)

    def fail_elsewhere(item):
        both.wait()
        if threading.current_thread() is not caller:
            raise KeyError("elsewhere")

    with pytest.raises(KeyError, match="elsewhere"):
        thread_each(fail_elsewhere, range(2), 2)


def test_a_failure_of_the_items_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        thread_each(abs, (1 / n for n in range(-100, 100)), 3)


def test_jobs_of_many_sizes_share_one_pool():
    seen = set()

    def meet(barrier):
        barrier.wait()
        seen.add(threading.current_thread())

    for most in range(2, 6):
        thread_each(meet, [threading.Barrier(most, timeout=60)] * most, 5, most)
    assert 5 <= len(seen) <= 6  # the caller, and four or five of the pool
