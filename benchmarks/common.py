"""What every suite needs: the data, scores, fair timing and a table."""

import importlib.util
import os
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

import eyespot
from benchmarks import results, scoring
from recipes.data import DATA


@cache
def ruler():
    """The scoring script that comes with the data, against which a test checks `score`."""
    spec = importlib.util.spec_from_file_location("score", DATA.parent / "tools" / "score.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def xywh(xyxy):
    xyxy = np.asarray(xyxy, float).reshape(-1, 4)
    return np.c_[xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]]


def score(labels, found, *, reshape=False, aspect=None):
    """The figures for one class, from one `Detections` of each kind per picture."""
    labels = [eyespot.Detections(each.xyxy, ignore=each.ignore) for each in labels]
    found = [eyespot.Detections(each.xyxy, each.confidence).best_first() for each in found]
    if reshape:
        found = scoring.reshaped(labels, found)
    if aspect:
        labels = [scoring.with_aspect(each, aspect) for each in labels]
        found = [scoring.with_aspect(each, aspect) for each in found]
    return scoring.figures(labels, found)


def timed(call, clock=time.perf_counter):
    """The call's result and its seconds, by default on the wall clock."""
    start = clock()
    result = call()
    return result, clock() - start


def race(*calls, repeats=5, clock=time.perf_counter):
    """Each call's best time in seconds. They take turns, so noise falls on all alike."""
    return np.min([[timed(call, clock)[1] for call in calls] for _ in range(repeats)], axis=0)


def on_threads(count, call):
    eyespot.set_threads(count)
    call()
    eyespot.set_threads(None)


@cache
def kept_models():
    """If EYESPOT_BENCHMARK_MODELS names a folder, trained models stay there between runs."""
    return Path(os.environ.get("EYESPOT_BENCHMARK_MODELS") or tempfile.mkdtemp())


def trained(name, data, **options):
    """The model, and the seconds of processor time that its training took."""
    model, note = (kept_models() / f"{name}.{suffix}" for suffix in ("safetensors", "txt"))
    if not note.exists():
        start = time.process_time()
        eyespot.train(data, **{"method": "channels", **options}).save(model)
        note.write_text(f"{time.process_time() - start:.0f}")
    return eyespot.load(model), note.read_text()


def chosen_methods(usual):
    """`EYESPOT_BENCHMARK_METHODS=hog,lbp` keeps a table of methods to those rows."""
    return os.environ.get("EYESPOT_BENCHMARK_METHODS", usual).split(",")


def with_mean(names, rows):
    means = np.mean(rows, 0)
    return [
        [name, *map(float, row)] for name, row in zip([*names, "Mean"], [*rows, means], strict=True)
    ]


def print_table(title, header, rows):
    """Print a Markdown table as its rows are measured, and keep it for `results.record`."""
    table = {"title": title, "header": list(map(str, header)), "rows": []}

    def measured():
        for row in rows:
            table["rows"].append(list(map(results.cell_text, row)))
            yield table["rows"][-1]

    print(f"\n### {title}\n")
    for line in results.markdown(table["header"], measured()):
        print(line, flush=True)
    results.printed.append(table)
