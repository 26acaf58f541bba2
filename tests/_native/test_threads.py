import threading
import time

import pytest

import eyespot
from eyespot._native.threads import parallel_map, parallel_stream, thread_count


def test_the_call_overrides_the_variable(monkeypatch):
    monkeypatch.setenv("EYESPOT_THREADS", "3")
    assert thread_count() == 3
    eyespot.set_threads(5)
    assert thread_count() == 5


@pytest.mark.parametrize("text", ["0", "-1", "many"])
def test_a_bad_variable_is_named(monkeypatch, text):
    monkeypatch.setenv("EYESPOT_THREADS", text)
    with pytest.raises(eyespot.InputError, match="EYESPOT_THREADS"):
        thread_count()


@pytest.mark.parametrize("count", [2, 3])
def test_nested_work_keeps_its_order_and_the_limit(count):
    running, crowds = set(), []

    def leaf(pair):
        running.add(pair)
        crowds.append(len(running))
        time.sleep(0.001)
        running.remove(pair)
        return pair

    pairs = [[(n, m) for m in range(1 + n % 4 * 5)] for n in range(9)]
    eyespot.set_threads(count)
    assert parallel_map(lambda own: parallel_map(leaf, own), pairs) == pairs
    assert max(crowds) <= count
    assert thread_count() == count


@pytest.mark.parametrize("long_task", [0, 1])
def test_a_thread_without_a_task_helps_within_the_other(long_task):
    both = threading.Barrier(2, timeout=30)

    def work(n):
        both.wait()
        if n == long_task:
            for _ in range(30_000):
                if thread_count() == 2:
                    return sorted(parallel_map(lambda _: both.wait(), range(2)))
                time.sleep(0.001)

    eyespot.set_threads(2)
    assert parallel_map(work, range(2))[long_task] == [0, 1]


def test_the_first_task_that_fails_is_reported_and_the_rest_are_dropped():
    second_failed, started = threading.Event(), []

    def work(n):
        started.append(n)
        if n == 0:
            second_failed.wait(30)
        second_failed.set()
        raise ValueError(n)

    eyespot.set_threads(2)
    with pytest.raises(ValueError, match="0"):
        parallel_map(work, range(50))
    assert sorted(started) == [0, 1]


def test_a_stream_reads_only_a_little_ahead():
    eyespot.set_threads(2)
    tasks = iter(range(1000))
    assert next(parallel_stream(str, tasks)) == "0"
    assert next(tasks) < 10
