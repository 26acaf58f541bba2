"""Teaching: how much work it saves, how quickly it answers, and learning without any box."""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

import eyespot
from benchmarks import scripted_user as user
from benchmarks.common import DATA, print_table, score, timed, trained, with_mean
from benchmarks.suites.default_training import HARD_SETS
from benchmarks.user_tasks import tasks
from eyespot.io.synthetic.scenes import make_scene
from eyespot.ops.boxes import centres, iou

warnings.simplefilter("ignore", eyespot.EyespotWarning)
_SHARE_BY_HAND = 0.35


def _ap50(detector, samples):
    found = [detector.detect(sample.path, min_confidence=0) for sample in samples]
    return score([sample.labels for sample in samples], found)["ap50"]


def _taught(train, test, seed):
    """The pictures finished, the three kinds of work, and the saved model's AP50."""
    boxes = sum(int((~sample.labels.ignore).sum()) for sample in train)
    with tempfile.TemporaryDirectory() as folder:
        learner, work = user.teach(train, Path(folder), _SHARE_BY_HAND * boxes, seed)
        ap50 = eyespot.evaluate(learner.finish().detector, test).ap50
    counts = [work[kind] / boxes for kind in ("drawn", "corrected", "rejected")]
    return len(learner.store.labelled) / len(train), *counts, ap50


def scripted_user():
    rows = []
    for name in (names := (*HARD_SETS, "thermal-aerial")):
        train, test = (DATA / "hard-sets" / name / f"{part}.json" for part in ("train", "test"))
        figures = [_taught(eyespot.read_dataset(train), test, seed) for seed in range(3)]
        full = eyespot.evaluate(trained(name, train, method=None)[0], test).ap50
        rows.append([*np.mean(figures, 0), full, np.mean(figures, 0)[-1] / full])
        print(name, figures, full, file=sys.stderr)
    header = "Set", "Pictures", "Drawn", "Corrected", "Rejected", "AP50", "With all labels", "Share"
    print_table("A scripted user", header, with_mean(names, rows))


def weak():
    """Only tasks with pictures that lack the object can be used."""
    rows = []
    for task in tasks():
        train, test = task.samples("train"), task.samples("test")
        truth = {sample.path: sample.labels.xyxy for sample in train if len(sample.labels)}
        without = [sample for sample in train if sample.path not in truth]
        if not without[2:]:
            continue
        start = time.process_time()
        found = eyespot.find_boxes([eyespot.Sample(path) for path in truth], without)
        detector = eyespot.train(found, method="channels", negatives=without)
        seconds = time.process_time() - start
        pairs = [(each.labels.xyxy[~each.labels.ignore], truth[each.path]) for each in found]
        right = np.concatenate([iou(*pair).max(1) >= 0.5 for pair in pairs]).mean()
        on = np.concatenate([_holds(true, centres(ours)) for ours, true in pairs]).mean()
        figures = _ap50(detector, test), _ap50(eyespot.train(train, method="channels"), test)
        rows.append(
            [task.name, f"{len(truth)} + {len(without)}", on, right, *figures, round(seconds)]
        )
    header = ["Task", "With + without", "Boxes on an object", "Boxes right"]
    print_table("Without boxes", [*header, "AP50", "AP50 all labels", "CPU s"], rows)


def _holds(boxes, points):
    return ((points[:, None] >= boxes[:, :2]) & (points[:, None] <= boxes[:, 2:])).all(2).any(1)


@contextmanager
def _server(folder):
    """A client of the real command on two threads, and the seconds until it printed its address."""
    import httpx

    command = [sys.executable, "-m", "eyespot", "teach", str(folder), "--no-browser"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env={**os.environ, "EYESPOT_THREADS": "2"}, **options) as server:
        try:
            address, seconds = timed(server.stdout.readline)
            with httpx.Client(base_url=address.strip(), trust_env=False, timeout=300) as client:
                yield client, seconds
        finally:
            server.kill()


def _label(client, index, boxes, rejected=()):
    rows = [{"xyxy": box, "class_id": 0} for box in np.asarray(boxes).tolist()]
    revision = client.get(f"pictures/{index}").json()["revision"]
    edit = {"revision": revision, "boxes": rows, "rejected": list(rejected), "done": True}
    client.put(f"pictures/{index}", json=edit).raise_for_status()
    return client.get("status").json()["version"]


def _until_fresh(client, version, index):
    while client.get("status").json()["learned"] < version:
        time.sleep(0.05)
    client.get(f"pictures/{index}/proposals").raise_for_status()


def retraining():
    """A picture is corrected while the loop is idle, and just after it has begun to train."""
    rows = []
    for task in (tasks()[n] for n in (0, 1, 5, 7)):
        samples = task.samples("train")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            copies = [folder / f"{n:03}{each.path.suffix}" for n, each in enumerate(samples)]
            for copy, sample in zip(copies, samples, strict=True):
                copy.write_bytes(sample.path.read_bytes())
            labelled = [eyespot.Sample(copies[n], samples[n].labels) for n in range(30)]
            eyespot.write_coco(folder / "labels.json", labelled)
            with _server(folder) as (client, _):
                _until_fresh(client, 0, 30)
                seconds = []
                for corrections in ([0], [1, 2]):
                    for index in corrections:
                        time.sleep(0.1)
                        start = time.perf_counter()
                        version = _label(
                            client, index, samples[index].labels.xyxy, [[0, 0, 40, 40]]
                        )
                    _until_fresh(client, version, 30)
                    seconds.append(f"{time.perf_counter() - start:.1f}")
        rows.append([task.name, *seconds])
    print_table("Seconds to fresh proposals", ["Task", "Idle", "Just begun training"], rows)


def _photo(size, seed):
    scene = make_scene(seed)
    pixels = np.asarray(Image.fromarray(scene.image).resize(size))
    grain = np.random.default_rng(seed).integers(0, 8, (*pixels.shape[:2], 1), np.uint8)
    packed = io.BytesIO()
    Image.fromarray(np.minimum(pixels, 247) + grain).save(packed, "JPEG", quality=90)
    return packed.getvalue(), scene.labels.moved(scale=np.divide(size, scene.size))


def _fill(folder, count, size, labelled):
    """Hard links to four photos. All that are `labelled` are spread evenly over the folder."""
    photos, samples = [_photo(size, seed) for seed in range(4)], []
    for n in range(count):
        path = folder / f"{n:05}.jpg"
        if n < 4:
            path.write_bytes(photos[n][0])
        else:
            path.hardlink_to(folder / f"{n % 4:05}.jpg")
        samples.append(eyespot.Sample(path, photos[n % 4][1]))
    eyespot.write_coco(folder / "labels.json", samples[:labelled])


_TIME_A_KEY = """key => new Promise((resolve) => {
  const start = performance.now();
  new MutationObserver((_, self) => {
    self.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  }).observe(document.getElementById("picture"), { childList: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def inputs():
    """In Chromium, from the key to the frame that shows the next picture, while a model trains."""
    from playwright.sync_api import sync_playwright

    cases = [
        (10_000, (640, 480), 30),
        (10_000, (640, 480), 5000),
        (10_000, (64, 64), 30),
        (10_000, (3840, 2160), 30),
        (10_000, (8000, 6000), 30),
    ]
    rows = []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for count, size, labelled in cases:
            with tempfile.TemporaryDirectory() as folder:
                _fill(Path(folder), count, size, labelled)
                with _server(folder) as (client, start):
                    page.goto(str(client.base_url))
                    page.wait_for_selector("#picture img")
                    times = {}
                    for pause, key in ((0.7, "n"), (0, "ArrowRight")):
                        times[key] = [
                            time.sleep(pause) or page.evaluate(_TIME_A_KEY, key) for _ in range(9)
                        ]
                    page.goto("about:blank")
            figures = [f"{np.median(each):.0f} / {max(each):.0f}" for each in times.values()]
            rows.append([f"{size[0]}x{size[1]}", labelled, f"{start:.1f}", *figures])
            print(rows[-1], file=sys.stderr)
    header = ["10,000 pictures of", "Labelled", "Start, s", "After a look, ms", "Without pause, ms"]
    print_table("Moving to the next picture, median / slowest", header, rows)


TABLES = [scripted_user, weak, retraining, inputs]
