import signal
import threading
import time

import pytest

from gformat._runtime.threads import thread_each, thread_map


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


@pytest.mark.parametrize("run", [thread_each, thread_map])
def test_an_interrupt_leaves_no_task_running(run):
    caller, both, ended = threading.current_thread(), threading.Barrier(2, timeout=60), []

    def task(item):
        both.wait()
        if threading.current_thread() is not caller and (run is thread_each or item == 0):
            time.sleep(0.1)
            signal.pthread_kill(caller.ident, signal.SIGINT)
            time.sleep(0.2)
        ended.append(item)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(run(task, range(2), 2) or ())
    finally:
        signal.signal(signal.SIGINT, previous)
    assert sorted(ended) == [0, 1]
