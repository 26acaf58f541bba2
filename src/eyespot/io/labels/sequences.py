"""Which pictures are frames of one video: the frame before each, and the group it belongs to."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from eyespot.io.frames import FrameSample
from eyespot.io.labels.listing import Entry
from eyespot.io.labels.pictures import Folders
from eyespot.io.sample import Sample

_NUMBERED = re.compile(r"(.*?)(\d{1,9})(\.\w+)", re.ASCII)
# Roboflow names a picture after its source, then a hash that parts the altered copies of it.
_EXPORTED = re.compile(r"(.+)\.rf\.[0-9a-f]{32}\.\w+")
_FROM_VIDEO = re.compile(
    r"(.*(?:frame|[_.](?:mp4|mov|avi|mkv|webm)))[-_# ]?(?:t=)?\d", re.IGNORECASE
)


def link_frames(pairs: Sequence[tuple[Entry, Sample]], folders: Folders) -> None:
    """Fill in each sample's `previous` and `group`."""
    clips: dict[str, list[tuple[int, Sample]]] = defaultdict(list)
    runs: dict[tuple[str, str, str], dict[int, Sample]] = defaultdict(dict)
    for entry, sample in pairs:
        clip, frame = entry.video, entry.frame
        if isinstance(sample, FrameSample):
            clip = str(sample.video)
        elif sample.path:
            name = sample.path.name
            folder = str(sample.path).removesuffix(name)
            if numbered := _NUMBERED.fullmatch(name):
                runs[folder, numbered[1], numbered[3]][int(numbered[2])] = sample
            if frame is not None:
                clip = clip or folder
            elif named := _FROM_VIDEO.match(name):
                digits = re.findall(r"\d{1,9}", name[named.end(1) :])[0]
                clip, frame = folder + named[1], int(digits)
            elif exported := _EXPORTED.fullmatch(name):
                sample.group = sample.group or folder + exported[1]
        if clip and frame is not None:
            clips[clip].append((frame, sample))
    on_disk = {folder: _numbered_files(folder, folders) for folder in {key[0] for key in runs}}
    for (folder, start, suffix), run in runs.items():
        _link_files(run, Path(folder), on_disk[folder][start, suffix])
    for clip, frames in clips.items():
        frames.sort(key=lambda pair: pair[0])
        for (before, earlier), (frame, sample) in pairwise(frames):
            if frame == before + 1 and sample.path and earlier.path and earlier.size == sample.size:
                sample.previous = Sample(earlier.path)
        for _, sample in frames:
            sample.group = sample.group or clip


def _numbered_files(folder: str, folders: Folders) -> dict[tuple[str, str], dict[int, str]]:
    files: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for name in folders.names(Path(folder)):
        if numbered := _NUMBERED.fullmatch(name):
            files[numbered[1], numbered[3]][int(numbered[2])] = name
    return files


def _link_files(run: dict[int, Sample], folder: Path, files: dict[int, str]) -> None:
    """The frame before is the file numbered one usual step lower, whether labelled or not."""
    steps = Counter(later - earlier for earlier, later in pairwise(sorted(files)))
    step, count = steps.most_common(1)[0] if steps else (0, 0)
    if 2 * count <= steps.total():
        return
    for index, sample in run.items():
        before = run.get(index - step)
        if index - step in files and (before is None or before.size == sample.size):
            path = before.path if before else None
            sample.previous = Sample(path or folder / files[index - step])
