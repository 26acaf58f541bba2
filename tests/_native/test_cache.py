import os
import subprocess
import sys

import pytest

HELPER = """
from eyespot._native.jit import inline
@inline
def step(x):
    return x + {}
"""
PROGRAM = """
import logging
from eyespot._native.jit import kernel
from helper import step
@kernel
def twice(x: int) -> int:
    return step(step(x))
logging.basicConfig(level=logging.INFO)
print(twice(0))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(cache="cache"):
        variables = {**os.environ, "EYESPOT_CACHE": str(tmp_path / cache)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [sys.executable, "-B", tmp_path / "program.py"], env=variables, **pipes
        )

    return run


def outcome(process):
    """What it printed, and whether it had to compile."""
    out, err = process.communicate()
    assert process.returncode == 0, err
    return int(out), "Compiling" in err


def test_two_cold_processes_fill_it_and_the_next_one_hits(start):
    assert [outcome(process)[0] for process in (start(), start())] == [2, 2]
    assert outcome(start()) == (2, False)


def test_a_changed_helper_or_a_damaged_entry_is_compiled_again(start, tmp_path):
    assert outcome(start()) == (2, True)
    (tmp_path / "helper.py").write_text(HELPER.format(5))
    assert outcome(start()) == (10, True)
    for entry in (tmp_path / "cache" / "kernels").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert outcome(start()) == (10, True)


def test_a_folder_that_cannot_be_written_costs_only_time(start):
    assert outcome(start("helper.py/below-a-file")) == (2, True)
