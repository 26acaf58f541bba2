"""Small data sets with the same boxes in each format, and a detector that is told its answers."""

import json
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

import eyespot
from eyespot.detections import Detections
from eyespot.detector import Detector
from support.things import texture

SIZE = (200, 100)
SIDES = ("x", "y", "width", "height")
BOXES = {
    "a.jpg": [("cone", [10, 20, 50, 80]), ("cube", [100, 10, 150, 40])],
    "b.jpg": [("cone", [60, 30, 90, 70])],
}


def picture(path, size=SIZE, orientation=1, shade=90):
    """`size` is that of the stored pixels."""
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", size, (shade,) * 3).save(path, exif=exif)
    return path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def coco_of(boxes=BOXES, size=SIZE):
    names = sorted({name for rows in boxes.values() for name, _ in rows})
    rows = [(key, *row) for key, own in enumerate(boxes.values()) for row in own]
    return {
        "images": [
            {"id": key, "file_name": file, "width": size[0], "height": size[1]}
            for key, file in enumerate(boxes)
        ],
        "categories": [{"id": key, "name": name} for key, name in enumerate(names)],
        "annotations": [
            {"id": key, "image_id": image, "category_id": names.index(name), "bbox": xywh(box)}
            for key, (image, name, box) in enumerate(rows, 1)
        ],
    }


def voc_of(file, rows, size=SIZE):
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{box[0]}</xmin><ymin>{box[1]}</ymin>"
        f"<xmax>{box[2]}</xmax><ymax>{box[3]}</ymax></bndbox></object>\n"
        for name, box in rows
    )
    stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>\n<filename>{file}</filename>{stated}\n{objects}</annotation>\n"


def yolo_of(rows):
    lines = []
    for name, (left, top, right, bottom) in rows:
        box = np.divide(
            [left + right, top + bottom, 2 * (right - left), 2 * (bottom - top)], SIZE * 2
        )
        lines.append(" ".join(map(str, [["cone", "cube"].index(name), *box / 2])) + "\n")
    return "".join(lines)


def coco(folder):
    return write(folder / "labels.json", json.dumps(coco_of()))


def voc(folder):
    return [write(folder / f"{f[0]}.xml", voc_of(f, rows)) for f, rows in BOXES.items()][0]  # noqa: RUF015


def yolo(folder):
    write(folder / "classes.txt", "cone\ncube\n")
    write(folder / "b.txt", yolo_of(BOXES["b.jpg"]))
    return write(folder / "a.txt", yolo_of(BOXES["a.jpg"]))


def yolo_yaml(folder):
    yolo(folder)
    (folder / "classes.txt").unlink()
    return write(folder / "data.yaml", "path: .\ntrain: .\nnc: 2\nnames:\n  0: cone\n  1: cube\n")


def labelme(folder):
    for file, rows in BOXES.items():
        shapes = [
            {"label": name, "points": [box[:2], box[2:]], "shape_type": "rectangle"}
            for name, box in rows
        ]
        document = {"shapes": shapes, "imagePath": file, "imageWidth": 200, "imageHeight": 100}
        write(folder / f"{file[0]}.json", json.dumps(document))
    return folder / "a.json"


def cvat(folder):
    shape = '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>\n'
    images = "".join(
        f'<image id="{key}" name="{file}" width="200" height="100">\n'
        + "".join(shape.format(name, *box) for name, box in rows)
        + "</image>\n"
        for key, (file, rows) in enumerate(BOXES.items())
    )
    return write(folder / "annotations.xml", f"<annotations>\n{images}</annotations>\n")


def imglab(folder):
    shape = "<box left='{}' top='{}' width='{}' height='{}'><label>{}</label></box>\n"
    images = "".join(
        f"<image file='{file}'>\n"
        + "".join(shape.format(*xywh(box), name) for name, box in rows)
        + "</image>\n"
        for file, rows in BOXES.items()
    )
    return write(folder / "boxes.xml", f"<dataset><images>\n{images}</images></dataset>\n")


def table(folder):
    lines = [",".join(map(str, [f, name, *box])) for f, rows in BOXES.items() for name, box in rows]
    return write(folder / "boxes.csv", "\n".join(["filename,class,xmin,ymin,xmax,ymax", *lines]))


def info(folder):
    lines = [
        " ".join(map(str, [file, len(rows), *(value for _, box in rows for value in xywh(box))]))
        for file, rows in BOXES.items()
    ]
    return write(folder / "info.dat", "\n".join(lines))


def label_studio_task(file, values):
    size = {"original_width": SIZE[0], "original_height": SIZE[1]}
    result = [{"id": key, **size, "value": value} for key, value in enumerate(values)]
    return {"data": {"image": file}, "annotations": [{"result": result}]}


def label_studio(folder):
    def value(name, box):
        percent = (np.divide(xywh(box), SIZE * 2) * 100).tolist()
        return dict(zip(SIDES, percent, strict=True), rectanglelabels=[name])

    tasks = [
        label_studio_task(f"/data/upload/1/0a1b2c3d-{file}", [value(*row) for row in rows])
        for file, rows in BOXES.items()
    ]
    return write(folder / "project-1.json", json.dumps(tasks))


def via(folder):
    def region(name, box):
        shape = dict(zip(SIDES, xywh(box), strict=True), name="rect")
        return {"shape_attributes": shape, "region_attributes": {"kind": name}}

    pictures = {
        f"{file}400": {"filename": file, "regions": [region(*row) for row in rows]}
        for file, rows in BOXES.items()
    }
    return write(folder / "via_region_data.json", json.dumps(pictures))


def createml(folder):
    def annotation(name, box):
        x, y, width, height = xywh(box)
        values = x + width / 2, y + height / 2, width, height
        return {"label": name, "coordinates": dict(zip(SIDES, values, strict=True))}

    pictures = [
        {"image": file, "annotations": [annotation(*row) for row in rows]}
        for file, rows in BOXES.items()
    ]
    return write(folder / "_annotations.createml.json", json.dumps(pictures))


WRITERS = [
    coco,
    voc,
    yolo,
    yolo_yaml,
    labelme,
    cvat,
    imglab,
    table,
    info,
    label_studio,
    via,
    createml,
]


def boxes_in(path, **options):
    """A data set in the form of `BOXES`."""
    return {
        sample.path.name: list(
            zip(
                sample.labels.class_name.tolist(), sample.labels.xyxy.round(2).tolist(), strict=True
            )
        )
        for sample in eyespot.read_dataset(path, **options)
    }


@dataclass(frozen=True, eq=False, kw_only=True)
class Told(Detector, kind="test-told"):
    """Gives the rows whose first value is the picture's shade: then box, confidence and class."""

    method: str = "told"
    rows: np.ndarray

    def find(self, pixels, search):
        own = self.rows[self.rows[:, 0] == pixels.flat[0]]
        classes = own[:, 6].astype(int)
        return Detections(own[:, 1:5], own[:, 5], classes, np.array(self.class_names)[classes])


def told(rows, class_names=("cone", "cube"), **fields):
    return Told(rows=np.reshape(rows, (-1, 7)).astype(float), class_names=class_names, **fields)


def cone_scene(seed):
    """Striped orange cones on clutter, and their boxes."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray(texture(seed, 320, 200) // 2 + 50)
    pen, boxes = ImageDraw.Draw(image), []
    for place in rng.permutation(4)[: rng.integers(1, 4)]:
        height = int(rng.integers(45, 95))
        left, top = 80 * int(place) + 5, int(rng.integers(5, 195 - height))
        right, bottom = left + height * 7 // 10, top + height
        middle, orange = (left + right) / 2, (250, int(rng.integers(90, 140)), 20)
        for share, colour in ((1, orange), (0.62, "white"), (0.42, orange)):
            half, low = share * (right - left) / 2, top + share * height
            pen.polygon([(middle, top), (middle + half, low), (middle - half, low)], colour)
        boxes.append([left, top, right, bottom])
    return np.array(image), boxes


def write_cones(folder, train=16, test=8):
    """A VOC set with two splits."""
    for seed in range(train + test):
        pixels, boxes = cone_scene(seed)
        file = folder / ("train" if seed < train else "test") / f"{seed}.xml"
        write(file, voc_of(f"{seed}.jpg", [("cone", box) for box in boxes], (320, 200)))
        Image.fromarray(pixels).save(file.with_suffix(".jpg"), quality=90)
    return folder


def turned_corners(x, y, width, height, degrees):
    """(4, 2), clockwise from the top left, of a box turned clockwise about its centre."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    upright = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [width, height] / 2
    return upright @ [[cos, sin], [-sin, cos]] + [x, y]
