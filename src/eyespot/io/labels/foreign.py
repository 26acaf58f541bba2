"""Label formats that are known but not read, so that a message can name the tool and a way out."""

import re
from pathlib import Path
from typing import Any, NamedTuple


class Foreign(NamedTuple):
    """What a file holds, and how to get labels that are read."""

    content: str
    advice: str

    def message(self, path: Path) -> str:
        return f"{path} holds {self.content}, which eyespot does not read. {self.advice}"


def _export(tool: str, formats: str) -> Foreign:
    return Foreign(f"labels of {tool}", f"Export or convert them to {formats}.")


_EDGE_IMPULSE = _export("Edge Impulse", "COCO, Pascal VOC or YOLO")
_SUPERVISELY = _export("Supervisely", "COCO, Pascal VOC or YOLO")
# The keys that a file's outermost object, or the first of its list, has.
_BY_KEYS = {
    ("boundingBoxes",): _EDGE_IMPULSE,
    ("version", "files"): _EDGE_IMPULSE,
    ("size", "objects", "tags"): _SUPERVISELY,
    ("asset", "regions"): _export("VoTT", "Pascal VOC or CSV"),
    ("assets", "tags"): _export("VoTT", "Pascal VOC or CSV"),
    ("item", "annotations"): _export("V7 Darwin", "COCO, Pascal VOC or CVAT"),
    ("items", "categories"): _export("Datumaro", "COCO, Pascal VOC or CVAT"),
    ("data_row", "projects"): _export("Labelbox", "COCO"),
    ("Labeled Data", "Label"): _export("Labelbox", "COCO"),
    ("metadata", "instances"): _export("SuperAnnotate", "COCO"),
    ("project", "file", "metadata"): _export("VIA 3", "COCO"),
    ("image_id", "bbox", "score"): Foreign(
        "a detector's results in COCO's form", "Name the labels that it was run on."
    ),
}
_NUMBER = r"-?[\d.]+"
_BY_FIRST_LINE = {
    rf"[^,]+(,{_NUMBER}){{4}},[^,]+\.\w+,\d+,\d+": Foreign(
        "labels of makesense.ai without a header",
        "Export them as YOLO or VOC XML, or add this first line: "
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height",
    ),
    rf"[^,]+\.\w+(,{_NUMBER}){{4}},[^,]+": Foreign(
        "labels for Keras RetinaNet, a table without a header",
        "Add this first line: filename,xmin,ymin,xmax,ymax,class",
    ),
    r".*region_shape_attributes.*": _export("VIA as CSV", "VIA's JSON"),
    r"(?=.*annotation_id)(?=.*lead_time).*": _export("Label Studio as CSV", "its JSON"),
    r".+\.\w+( (\d+,){4}\d+)+.*": _export("YOLO for Keras, as Roboflow writes", "COCO or YOLO"),
    rf"({_NUMBER} ){{8}}[^\d\s]\S* \d|imagesource:.*": _export("DOTA", "YOLO OBB"),
    rf"[^\d\s]\S*( {_NUMBER}){{14,15}}": _export("KITTI", "COCO, Pascal VOC or YOLO"),
}


def by_keys(record: dict[str, Any]) -> Foreign | None:
    if record.keys() >= {"name", "version", "files"}:  # The manifest of a JavaScript package.
        return None
    return next((each for keys, each in _BY_KEYS.items() if record.keys() >= set(keys)), None)


def by_first_line(line: str) -> Foreign | None:
    return next((each for form, each in _BY_FIRST_LINE.items() if re.fullmatch(form, line)), None)
