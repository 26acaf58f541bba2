import threading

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


def test_nested_work_stays_on_its_worker_and_in_order():
    def work(n):
        return n, set(parallel_map(lambda _: threading.get_ident(), range(4)))

    eyespot.set_threads(2)
    results = parallel_map(work, range(9))
    assert [n for n, _ in results] == list(range(9))
    assert all(len(threads) == 1 for _, threads in results)


def test_a_stream_reads_only_a_little_ahead():
    eyespot.set_threads(2)
    tasks = iter(range(1000))
    assert next(parallel_stream(str, tasks)) == "0"
    assert next(tasks) < 10
