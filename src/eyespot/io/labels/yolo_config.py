"""What a YOLO set says of itself: `data.yaml`, Darknet's `obj.data`, and lists of class names."""

from pathlib import Path
from typing import Any

from eyespot.errors import LabelError
from eyespot.io.documents import read_text
from eyespot.io.labels.listing import class_name, shown, whole
from eyespot.io.labels.pictures import Folders, parts_of
from eyespot.io.labels.splits import split_of
from eyespot.io.labels.yolo import Classes

_MAX_BYTES = 2**18
_NAME_FILES = (
    *("data.yaml", "data.yml", "dataset.yaml", "dataset.yml", "classes.txt", "obj.names"),
    *("classes.names", "_darknet.labels", "labels.txt"),
)


def read_config(path: Path) -> dict[str, Any]:
    """The settings by their keys in lower case. Every value stays text, so `no` is a name."""
    import yaml

    text = read_text(path, limit=_MAX_BYTES).replace("\N{NO-BREAK SPACE}", " ").expandtabs(2)
    if path.suffix.lower() == ".data":
        pairs = (line.partition("=") for line in text.splitlines())
        return {key.strip().lower(): value.strip() for key, _, value in pairs}
    try:
        config = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as fault:
        mark = getattr(fault, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else str(path)
        cause = getattr(fault, "problem", None) or "it has an unprintable character"
        raise LabelError(f"{place}: this is not valid YAML ({cause}).") from None
    except RecursionError:
        raise LabelError(f"{path} is nested too deeply.") from None
    if not isinstance(config, dict):
        raise LabelError(f"{path} has no settings such as 'names' and 'train', which YOLO's has.")
    return {key.strip().lower(): value for key, value in config.items()}


def classes_of(config: dict[str, Any], path: Path, folders: Folders) -> Classes:
    """The classes that a configuration names, as a list, a map or a file."""
    names, place = config.get("names") or [], f"{path}, names"
    if isinstance(names, str):
        if (file := locate(names, config, path, folders)) is None:
            raise LabelError(f"{place}: {shown(names)} is neither a list nor a file.")
        return _listed(file)
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    named = {
        whole(key, "a number", place): class_name(_text(name, place), place) for key, name in pairs
    }
    if not (shape := config.get("kpt_shape")):
        return Classes(named, path)
    count, width = [whole(_text(each, place), "kpt_shape", str(path)) for each in [*shape, "0"][:2]]
    if width not in (2, 3):
        raise LabelError(f"{path}: kpt_shape must be a count of keypoints, then 2 or 3.")
    return Classes(named, path, (count, width))


def _text(value: Any, place: str) -> str:
    # A nested value is never printed: aliases can make a short file's text endless.
    if not isinstance(value, str):
        raise LabelError(f"{place}: expected a plain value, but found a list or map.")
    return value


def _listed(path: Path) -> Classes:
    lines = read_text(path, limit=_MAX_BYTES).strip().split("\n")
    named = {
        index: class_name(line, f"{path}, line {index + 1}")
        for index, line in enumerate(filter(str.strip, lines))
    }
    return Classes(named, path)


def classes_near(label_file: Path, folders: Folders) -> Classes:
    """The classes named beside the label file or above it: two folders, or up to the set's."""
    for height, folder in enumerate(label_file.parents):
        if height > 2 and not (folders.given and folder.is_relative_to(folders.given)):
            break
        for name in _NAME_FILES:
            if file := folders.file(folder, name):
                if file.suffix.lower() in (".yaml", ".yml"):
                    return classes_of(read_config(file), file, folders)
                return _listed(file)
    return Classes({})


def locate(written: str, config: dict[str, Any], path: Path, folders: Folders) -> Path | None:
    """A file or folder that the configuration names, wherever the set has been moved.

    The set that lies round the configuration comes before a path that leads out of it.
    """
    root = config.get("path")
    whole_path = parts_of(f"{root}/{written}" if isinstance(root, str) and root else written)
    inside = [part for part in whole_path if part not in ("..", "/")]
    own = [part for part in parts_of(written) if part not in ("..", "/")]
    # Dropping a split's name from a path would lead to the pictures of other splits.
    tails = [
        inside[start:]
        for start in range(len(inside))
        if split_of(*inside[start:]) == split_of(*own)
    ]
    candidates = [(path.parent, tail) for tail in tails if len(tail) >= len(own)]
    candidates += [(anchor, whole_path) for anchor in (path.parent, path.parent.parent, Path.cwd())]
    candidates += [(path.parent, parts_of(written)), *((path.parent, tail) for tail in tails)]
    places = filter(None, (folders.follow(*candidate) for candidate in candidates))
    # A slip such as `train: /` must not set off a search of the whole disk.
    return next((place for place in places if place != place.parent), None)


def sources(config: dict[str, Any], path: Path) -> dict[str, list[str]]:
    """The folders or lists of pictures of each split, as they were written."""
    named: dict[str, list[str]] = {}
    for key, value in config.items():
        if key.isalpha() and (split := split_of(key)) and value and key != "eval":
            listed = [
                _text(each, f"{path}, {key}")
                for each in ([value] if isinstance(value, str) else value)
            ]
            named[split] = [each for each in listed if each.lower() not in ("null", "~", "none")]
    return {split: listed for split, listed in named.items() if listed}
