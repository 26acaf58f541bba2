"""`eyespot detect --scheduler`, with a scheduler and worker processes on loopback."""

import filecmp
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import cycle, islice

import distributed
import psutil

from benchmarks.common import DATA, print_table, timed
from benchmarks.suites.detecting import call, command, scratch
from eyespot.io.sources import find_pictures

BATCH = 64


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def children_seconds():
    return os.times().children_user + os.times().children_system


def workers(count=10_000):
    """The whole command on one worker and on two, and what each process spends on a picture."""
    with scratch() as place, ExitStack() as stack:

        def start(*arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", contact],
                stderr=subprocess.DEVNULL,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        for name, number in (("pictures", count), ("few", 4 * BATCH)):
            (place / name).mkdir()
            paths = islice(cycle(find_pictures(DATA / "fddb" / "images")), number)
            for index, path in enumerate(paths):
                (place / name / f"{index:05}.jpg").symlink_to(path)
        contact = place / "scheduler.json"
        scheduler, started, rows = start("scheduler", "--port", "0"), [], []
        while not contact.exists() or not contact.stat().st_size:
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        for size in (1, 2):
            started.append(start("worker", "--no-nanny", "--nthreads", "1"))
            with distributed.Client(address) as client:
                client.wait_for_workers(size)
            call(command(place / "few", "--scheduler", address))
            arguments = [place / "pictures", "--scheduler", address, "-o", place / f"{size}.jsonl"]

            def spent():
                return sum(map(cpu_seconds, started)), children_seconds(), cpu_seconds(scheduler)

            before = spent()
            seconds = timed(lambda arguments=arguments: call(command(*arguments)))[1]
            costs = [1000 * (new - old) / count for old, new in zip(before, spent(), strict=True)]
            rows.append([size, seconds, (rows[0][1] if rows else seconds) / seconds, *costs])
        assert filecmp.cmp(place / "1.jsonl", place / "2.jsonl", shallow=False)
    header = ["Workers", "Seconds", "Speed-up", "Workers, ms", "Client, ms", "Scheduler, ms"]
    print_table(f"{count:,} pictures, with CPU time for each picture", header, rows)


TABLES = [workers]
