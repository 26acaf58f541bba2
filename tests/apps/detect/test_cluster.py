"""A real scheduler and workers on loopback, and real kills."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import TESTS
from support.label_files import write_cones
from support.spots import Spots, film, moving, save

import eyespot
from eyespot import cluster, read_video
from eyespot.io.synthetic.scenes import make_scene
from eyespot.runner import progress
from eyespot.training import checkpoint, mining

ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path])}
COMMAND = [sys.executable, "-c", "import support.spots; from eyespot.cli.main import run; run()"]


def start(*command):
    return subprocess.Popen([*map(str, command)], env=ENVIRONMENT, stderr=subprocess.DEVNULL)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def size_of(name):
    return Path(name).stat().st_size if Path(name).exists() else 0


def inputs_saved(name):
    state = Path(f"{name}.progress/state.json")
    return json.loads(state.read_bytes())["inputs"] if state.exists() else 0


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The scheduler's address, and its two workers' processes."""
    distributed = pytest.importorskip("distributed")
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", file]
    program = [sys.executable, "-m", "dask"]
    scheduler = start(*program, "scheduler", *shared, "--port", 0)
    workers = [start(*program, "worker", *shared, "--no-nanny", "--nthreads", 1) for _ in range(2)]
    try:
        wait_until(lambda: size_of(file))
        with distributed.Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(2, 120)
            address = client.scheduler.address
        yield address, workers
    finally:
        for process in (scheduler, *workers):
            process.kill()
            process.wait()


def pictures(count):
    for index, image in enumerate(moving(count)):
        save(Path(f"in/{index:04}.bmp"), image)


def test_spread_keeps_order_reads_lazily_and_passes_errors_on(dask):
    for address in (None, dask[0]):
        with cluster.connect(address):
            tasks = iter(range(1, 10**9))
            results = cluster.spread(divmod, 100, tasks, batch=3)
            assert [next(results) for _ in range(9)] == [divmod(100, n) for n in range(1, 10)]
            assert next(tasks) < 1000
            with pytest.raises(ZeroDivisionError):
                list(cluster.spread(divmod, 1, [1, 0]))


def test_processes_give_the_results_of_one_thread(here, detect):
    pictures(130)
    film(here / "in/v.mp4", [image[::2, ::2].copy() for image in moving(1500)])
    assert detect("in", "--threads", 2) == detect("in", "--threads", 1)


def test_a_killed_run_leaves_no_process_and_resumes(here, detect):
    pictures(400)
    detect("in", "--output", "whole")
    Spots(delay=0.01).save("spots")
    arguments = ["in", "--output", "found", "--threads", 2, "--resume"]
    client = start(*COMMAND, "detect", "spots", *arguments)
    try:
        wait_until(lambda: inputs_saved("found"))
        children = psutil.Process(client.pid).children()
    finally:
        client.kill()
        client.wait()
    assert len(children) >= 2
    wait_until(lambda: not any(map(is_working, children)))
    detect(*arguments)
    assert Path("found").read_bytes() == Path("whole").read_bytes()


def test_a_malformed_address_is_refused(here, cli):
    pytest.importorskip("distributed")
    pictures(1)
    status, _, err = cli("detect", "spots", "in", "--scheduler", "htp://127.0.0.1")
    assert status == 1 and "No Dask scheduler answers at htp://127.0.0.1" in err


def test_videos_in_clips_give_the_local_results(here, cli, dask):
    Spots(threshold=0.4).save("spots")
    images = moving(520)
    for image in images[208:300]:  # Another shot, from the first frame of the second clip.
        image[:, :48, 2] = 255
    film(here / "in/a.mp4", images), film(here / "in/b.ts", images[:20])
    film(here / "in/c.mkv", images[:250]), save(here / "in/d.png", images[0])
    (here / "in/b.mp4").write_text("no video")
    local = cli("detect", "spots", "in", "--blur", "local")
    remote = cli("detect", "spots", "in", "--blur", "remote", "--scheduler", dask[0])
    assert local[:2] == remote[:2] and local[0] == 1 and len(local[1].splitlines()) == 791
    assert '"track_id": 3' in local[1] and "b.mp4" in remote[2]
    for name in ("a.mp4", "c.mkv", "d.png"):
        # Two encodings of the same frames may differ by a byte.
        ours, theirs = (np.array([*read_video(f"{at}/{name}")], int) for at in ("local", "remote"))
        assert len(ours) == len(theirs) > 0 and abs(ours - theirs).mean((1, 2, 3)).max() < 0.5


def test_killing_a_worker_and_then_the_client_changes_nothing(here, detect, dask):
    address, workers = dask
    pictures(1000)
    detect("in", "--output", "local.csv")
    Spots(delay=0.004).save("spots")
    arguments = ["in", "--output", "found.csv", "--scheduler", address, "--resume"]
    client = start(*COMMAND, "detect", "spots", *arguments)
    try:
        wait_until(lambda: size_of("found.csv") > 5000)
        workers[0].kill()
        at_death = size_of("found.csv")
        wait_until(lambda: inputs_saved("found.csv") and size_of("found.csv") > at_death + 12000)
    finally:
        client.kill()
        client.wait()
    assert size_of("found.csv") < size_of("local.csv")
    detect(*arguments)
    assert Path("found.csv").read_bytes() == Path("local.csv").read_bytes()
    assert not Path("found.csv.progress").exists()


@pytest.fixture
def interrupt(monkeypatch):
    """`interrupt(n)` makes the detector stop the run on its nth call, and gives its calls."""
    monkeypatch.setattr(progress, "_SAVE_SECONDS", 0)
    find = Spots.find

    def arm(at):
        calls = []

        def counting(self, pixels, search):
            if pixels.size > 1:
                calls.append(1)
            if len(calls) == at:
                raise KeyboardInterrupt
            return find(self, pixels, search)

        monkeypatch.setattr(Spots, "find", counting)
        return calls

    return arm


@pytest.mark.parametrize("format", ["jsonl", "csv", "coco"])
def test_resuming_pictures_drops_a_half_written_row(here, cli, interrupt, format):
    pictures(12)
    Path("in/0002.bmp").write_text("broken")
    command = ["detect", "spots", "in", "--format", format, "--threads", 1, "--output"]
    cli(*command, "whole")
    interrupt(7)
    assert cli(*command, "found", "--crops", "crops")[0] != 0
    with Path("found").open("a") as file:
        file.write("half a ro")
    calls = interrupt(-1)
    assert cli(*command, "found", "--crops", "crops", "--resume")[0] == 1
    assert Path("found").read_bytes() == Path("whole").read_bytes() and len(calls) == 5
    assert len(list(here.glob("crops/red/*"))) == 11


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
def test_resuming_a_video_goes_on_from_its_frame(here, cli, detect, interrupt, suffix):
    pictures(2)
    film(here / f"in/v.{suffix}", moving(90))
    detect("in", "--output", "whole", "--blur", "whole-copies")
    arguments = ["in", "--output", "found", "--blur", "copies", "--threads", 1, "--resume"]
    interrupt(63)
    assert cli("detect", "spots", *arguments)[0] != 0
    (checkpoint,) = here.glob("found.progress/frames-*")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-1])
    calls = interrupt(-1)
    detect(*arguments)
    assert Path("found").read_bytes() == Path("whole").read_bytes() and len(calls) == 31 + 8
    assert len(list(read_video("copies/v.mp4"))) == 90


def test_a_different_run_is_not_taken_for_the_unfinished_one(here, cli, interrupt):
    pictures(6)
    command = ["detect", "spots", "in", "--output", "found", "--threads", 1]
    interrupt(4)
    cli(*command)
    interrupt(-1)
    assert "--resume to continue" in cli(*command)[2]
    assert "other options" in cli(*command, "--resume", "--min-size", 9)[2]
    Path("in/0001.bmp").unlink()
    assert "no longer those" in cli(*command, "--resume")[2]
    assert cli(*command, "--overwrite")[0] == 0 and Path("found").read_text().count("\n") == 5


def test_mining_on_a_cluster_gives_the_same_model(dask, tmp_path):
    scenes = [make_scene(seed, size=(160, 120)) for seed in range(6)]
    eyespot.train(scenes, effort=0.05).save(tmp_path / "here.safetensors")
    with cluster.connect(dask[0]):
        eyespot.train(scenes, effort=0.05).save(tmp_path / "there.safetensors")
    assert len({file.read_bytes() for file in tmp_path.iterdir()}) == 1


@pytest.mark.filterwarnings("ignore::eyespot.EyespotWarning")
@pytest.mark.parametrize(
    "options",
    [
        "--set effort=0.05",
        "--method dpm --set parts=2 --set hard_negatives=200 --set part_rounds=1",
    ],
)
def test_a_killed_training_resumes_without_mining_again(here, cli, monkeypatch, options):
    write_cones(here / "cones", train=8, test=0)
    monkeypatch.setattr(checkpoint, "_SAVE_SECONDS", 0)
    search, calls, fatal = mining.false_alarms, [], None

    def counting(*arguments):
        if len(calls) == fatal:
            raise KeyboardInterrupt
        calls.append(1)
        return search(*arguments)

    def train(output, *more):
        calls.clear()
        return cli("train", "cones", "--threads", 1, *options.split(), "--output", output, *more)[0]

    monkeypatch.setattr(mining, "false_alarms", counting)
    assert train("whole.safetensors") == 0
    total, fatal = len(calls), len(calls) // 2 + 1
    assert train("resumed.safetensors") != 0 and not Path("resumed.safetensors").exists()
    done, fatal = fatal, None
    assert train("resumed.safetensors", "--resume") == 0 and len(calls) == total - done
    assert Path("resumed.safetensors").read_bytes() == Path("whole.safetensors").read_bytes()
    assert not list(here.glob("*.progress"))
