import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin
from support.spots import Spots, files, film, moving, save, save_pages, scene

from eyespot import Detections, read_dataset, read_image, read_video
from eyespot.output.drawing import annotate, colour_of
from eyespot.output.formats import FORMATS, Origin

BOX = (16, 8, 48, 40)
ONE, TWO = scene(BOX), scene(BOX, (60, 10, 80, 30, 1, 220))


def coco_file(path, names, categories):
    images = [{"id": 70 + n, "file_name": name} for n, name in enumerate(names)]
    box = {"id": 1, "image_id": 70, "category_id": max(categories), "bbox": [16, 8, 32, 32]}
    listed = [{"id": id, "name": name} for id, name in categories.items()]
    path.write_text(json.dumps({"images": images, "annotations": [box], "categories": listed}))
    return path


def test_rows_of_a_picture(here, detect):
    save(here / "a.png", TWO)
    first, second = detect("a.png")
    assert first == {
        "source": "a.png",
        "class_id": 0,
        "class_name": "red",
        "confidence": 1.0,
        "xyxy": list(BOX),
    }
    assert second["class_name"] == "green" and second["confidence"] == pytest.approx(110 / 145)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("--min-confidence 0.9", ["red"]),
        ("--false-alarm-cost 9", ["red"]),
        ("--miss-cost 2", ["red", "green"]),
        ("--min-size 25", ["red"]),
        ("--region 50,0,96,64", ["green"]),
        ("--classes green", ["green"]),
        ("--angles=-10,0,10 --threads 2", ["red", "green"]),
    ],
)
def test_options_of_the_search(here, detect, options, names):
    save(here / "a.png", TWO)
    assert [row["class_name"] for row in detect("a.png", *options.split())] == names


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--min-confidence 50", "0..1"),
        ("--min-confidence 0.5 --miss-cost 2", "only one"),
        ("--region 1,2,3", "left, top"),
        ("--angles upright", "numbers"),
        ("--classes blue", "It has: red, green"),
        ("--format yolo", "--output"),
        ("--format mot", "one video"),
        ("--resume", "--output"),
        ("--output b.jpg", "--annotate"),
        ("--output counts.xlsx", "ends in one of .csv"),
        ("--output counts.xlsx --format csv", "ends in one of .csv"),
        ("--bit-depth 7", "8 to 16"),
        ("spots --blur out", "--also"),
        ("person", "--also"),
        ("--annotate b.mp4", "one video"),
        ("--annotate x --blur x", "of their own"),
    ],
)
def test_bad_options_give_one_error(here, cli, options, cause):
    save(here / "a.png", ONE)
    status, out, err = cli("detect", "spots", "a.png", *options.split())
    assert (status, out, err.count("Error")) == (1, "", 1) and cause in err


def test_sources_come_in_order_and_once_each(here, detect):
    for name in ["d/b.PNG", "d/a.png", "d/sub/c.png", "e/[1].png", "e/2.png", "e/._2.png"]:
        save(here / name, ONE, format="png")
    film(here / "d/m.mp4", moving(2))
    rows = detect("e/[1].png", "d", "d/a.png", "e/*", "e/._2.png", "d/sub")
    assert [Path(row["source"]).as_posix() for row in rows] == [
        *["e/[1].png", "d/a.png", "d/b.PNG", "d/m.mp4", "d/m.mp4", "d/sub/c.png", "e/2.png"]
    ]


def test_bad_inputs_are_named_and_the_rest_processed(here, cli):
    whole = save(here / "d/a.png", ONE).read_bytes()
    (here / "d/b.png").write_bytes(whole[:-60])
    (here / "d/c.mp4").write_bytes(b"")
    save(here / "d/d.png", ONE)
    (here / "empty").mkdir()
    status, out, err = cli("detect", "spots", "d", "gone.jpg", "empty", "--blur", "out")
    assert status == 1 and len(out.splitlines()) == 2 and files("out") == ["d/a.png", "d/d.png"]
    assert all(name in err for name in ("b.png", "c.mp4", "gone.jpg", "empty", "4 inputs"))


def test_no_results_is_valid_output(here, cli):
    save(here / "a.png", scene(size=(1, 1)))
    printed = {name: cli("detect", "spots", "a.png", "--format", name) for name in FORMATS}
    assert printed["jsonl"][:2] == (0, "") and json.loads(printed["coco"][1]) == []
    assert printed["csv"][1].count("\n") == printed["table"][1].count("\n") == 1


def test_coco_results_carry_the_ids_of_the_source(here, cli):
    coco = pytest.importorskip("pycocotools.coco")
    save(here / "a.png", ONE), save(here / "b.png", TWO)
    labels = coco_file(here / "test.json", ["a.png", "b.png"], {0: "green", 5: "Red"})
    assert cli("detect", "spots", labels, "--output", "found.json")[0] == 0
    rows = json.loads(Path("found.json").read_text())
    assert [(row["image_id"], row["category_id"]) for row in rows] == [(70, 5), (71, 5), (71, 0)]
    assert rows[0]["bbox"] == [16, 8, 32, 32] and rows[0]["score"] == 1
    truth = coco.COCO(labels)
    truth.dataset["info"] = {}
    assert len(truth.loadRes("found.json").anns) == 3


def test_a_lone_class_takes_the_lone_category_whatever_its_name(here, cli):
    Spots(class_names=("object",)).save("spots")
    save(here / "a.png", ONE)
    labels = coco_file(here / "test.json", ["a.png"], {0: "unused", 3: "cone"})
    assert json.loads(cli("detect", "spots", labels, "--format", "coco")[1])[0]["category_id"] == 3


@pytest.mark.parametrize("options", ["--format yolo --output d/labels", "--output d/found.csv"])
def test_results_read_back_as_labels(here, detect, options):
    save(here / "d/images/a.png", TWO), save(here / "d/images/b.png", ONE)
    detect("d/images", *options.split())
    for sample in read_dataset("d"):
        found = Spots().detect(sample.path)
        assert np.allclose(sample.labels.xyxy, found.xyxy, atol=0.01)
        assert sample.labels.class_name.tolist() == found.class_name.tolist()


def test_video_rows_carry_frame_time_and_track(here, detect, cli):
    film(here / "a.mp4", moving(10))
    rows = detect("a.mp4", "--threads", "2", "--annotate", "b.mkv", "--crops", "crops")
    assert [(r["frame"], r["time"], r["track_id"]) for r in rows] == [
        (n, round(n / 25, 2), 1) for n in range(10)
    ]
    assert len(list(read_video("b.mkv"))) == 10
    assert files("crops") == [f"red/a.mp4/{n:06}-1.jpg" for n in range(10)]
    assert "track_id" not in detect("a.mp4", "--no-track")[0]
    first = cli("detect", "spots", "a.mp4", "--format", "mot")[1].splitlines()[0]
    assert first.startswith("1,1,65.00,21.00,20.00,20.00,0.9") and first.endswith(",-1,-1,-1")


def test_like_names_get_distinct_outputs(here, detect):
    for name in ["a/1.jpg", "b/1.jpg", "a/1.png", "a/1.gif", "classes.png"]:
        save(here / "in" / name, ONE)
    detect("in", "--annotate", "drawn", "--crops", "crops", "--format", "yolo", "-o", "labels")
    assert files("drawn") == ["a/1.jpg.jpg", "a/1.png", "a/1.png.png", "b/1.jpg", "classes.png.png"]
    assert len(files("crops")) == 5 and len(files("labels")) == 6
    assert np.array_equal(read_image("crops/red/a/1.png-1.png"), ONE[8:40, 16:48])


def test_names_stay_text(here, cli):
    Spots(class_names=("../x", "=1+1\x1b")).save("spots")
    save(here / "@a.png", TWO)
    out = cli("detect", "spots", "@a.png", "--format", "csv", "--crops", "deep/crops")[1]
    rows = list(csv.DictReader(io.StringIO(out)))
    assert (rows[1]["source"], rows[1]["class_name"]) == ("'@a.png", "'=1+1\x1b")
    assert files("deep") == ["crops/%2E.%2Fx/@a-1.png", "crops/=1+1%1B/@a-1.png"]
    assert "\x1b" not in cli("detect", "spots", "@a.png", "--format", "table")[1]


@pytest.mark.parametrize(
    "arguments",
    [
        "d --blur d --overwrite",
        "d/a.png --annotate d --overwrite",
        "d/a.png --blur ./d/../d/a.png --overwrite",
        "d/test.json --output d/test.json --overwrite",
        "d --output spots --overwrite",
        "d --output d/test.json",
        "d --format yolo --output d",
        "d --annotate other",
    ],
)
def test_inputs_labels_and_other_files_stay_whole(here, cli, arguments):
    save(here / "d/a.png", ONE), save(here / "other/a.png", TWO)
    coco_file(here / "d/test.json", ["a.png"], {1: "red"})
    (here / "d/a.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    before = {name: (here / name).read_bytes() for name in files(here)}
    assert cli("detect", "spots", *arguments.split())[0] == 1
    assert {name: (here / name).read_bytes() for name in files(here)} == before


@pytest.mark.parametrize("format", ["table", "jsonl", "csv", "coco", "mot"])
def test_a_run_may_be_repeated(here, detect, format):
    film(here / "a.mp4", moving(2))
    detect("a.mp4", "--format", format, "--output", "found")
    first = Path("found").read_bytes()
    detect("a.mp4", "--format", format, "--output", "found")
    assert Path("found").read_bytes() == first and files(here) == ["a.mp4", "found", "spots"]


def test_an_output_folder_within_the_source_is_no_input(here, detect):
    save(here / "a.png", ONE)
    for _ in range(2):
        assert len(detect(".", "--annotate", "drawn", "--overwrite")) == 1


def test_copies_and_crops_hold_no_metadata(here, detect):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F], exif[0x8825] = 6, "secret maker", {1: "N", 2: (48.0, 51.0, 30.0)}
    second = {"format": "mpo", "save_all": True, "append_images": [Image.fromarray(ONE)]}
    save(here / "a.jpg", np.rot90(ONE), exif=exif, comment="secret", xmp=b"secret", **second)
    detect("a.jpg", "--blur", "blurred", "--crops", "crops")
    for path, size in (("blurred/a.jpg", (96, 64)), ("crops/red/a-1.jpg", (32, 32))):
        content = Path(path).read_bytes()
        assert b"secret" not in content and content.count(b"\xff\xd8\xff") == 1
        with Image.open(path) as copy:
            assert not copy.getexif() and np.allclose(copy.size, size, atol=2)


SHAPED = Detections(
    [[20, 20, 90, 60]],
    corners=[[[30, 20], [90, 40], [80, 60], [20, 40]]],
    angle=[18.5],
    keypoints=[[[50, 40, 1], [5, 60, 0]]],
    parts=[[[60, 42, 70, 50], [np.nan] * 4]],
)


def test_corners_parts_and_keypoints_are_drawn_on_a_copy():
    image = scene()
    drawn = (annotate(image, SHAPED, labels=[""]) == colour_of(0)).all(2)
    assert drawn[30, 60] and drawn[40, 50] and drawn[49, 65]
    assert not drawn[59, 21] and not drawn[60, 5] and np.array_equal(image, scene())
    assert (annotate(image, SHAPED) != annotate(image, SHAPED, labels=[""])).any()


@pytest.mark.parametrize("shift", [(-500, 0), (0, 500), (-60, -45), (50, 30)])
def test_objects_beyond_the_edge_or_on_a_tiny_picture_are_drawn(shift):
    for found in (SHAPED.moved(shift=shift), Detections(SHAPED.moved(shift=shift).xyxy)):
        assert annotate(scene(size=(1, 1)), found).shape == (1, 1, 3)
        changed = (annotate(scene(), found, labels=[""]) != scene()).any()
        assert changed == (np.abs(shift).max() < 500)


def test_corners_parts_and_keypoints_are_written():
    row = json.loads(FORMATS["jsonl"].rows(SHAPED, Origin("a")))
    assert row["angle"] == 18.5 and row["parts"][1] == [None] * 4 and row["corners"][0] == [30, 20]
    assert json.loads(FORMATS["coco"].rows(SHAPED, Origin("a")))["keypoints"] == [
        50,
        40,
        1,
        5,
        60,
        0,
    ]


@pytest.mark.parametrize(
    ("words", "columns", "summary"),
    [
        ("a.png", "source,{}", "1 picture ("),
        ("b.mp4", "source,frame,time,{},track_id", "2 frames ("),
        ("b.mp4 --no-track", "source,frame,time,{}", "2 frames ("),
        ("a.png b.mp4", "source,frame,time,{},track_id", "1 picture and 2 frames"),
        ("a.png c.tif", "source,frame,{}", "3 pictures ("),
    ],
)
def test_csv_has_only_the_columns_in_use(here, cli, words, columns, summary):
    (
        save(here / "a.png", TWO),
        film(here / "b.mp4", moving(2)),
        save_pages(here / "c.tif", moving(2)),
    )
    _, out, err = cli("detect", "spots", *words.split(), "--format", "csv")
    head, *rows = csv.reader(io.StringIO(out))
    assert ",".join(head) == columns.format("class_id,class_name,confidence,x1,y1,x2,y2")
    assert all(any(column) for column in zip(*rows, strict=True)) and summary in err
    assert {len(row[head.index("confidence")]) for row in rows} == {len("0.1234")}


@dataclass(frozen=True, eq=False, kw_only=True)
class Turned(Spots, kind="test-turned-spots"):
    learned: bool = True

    @property
    def learns_corners(self):
        return self.learned

    def find(self, pixels, search):
        return Detections(
            [0, 16, 48, 48], corners=[[[24, 16], [48, 32], [24, 48], [-1, 32]]], angle=45
        )


def test_learned_corners_are_written_as_oriented_yolo_rows(here, detect, cli):
    save(here / "a.png", ONE)
    for learned, row in (
        (True, [0, 0.25, 0.25, 0.5, 0.5, 0.25, 0.75, 0, 0.5]),
        (False, [0, 0.25, 0.5, 0.5, 0.5]),
    ):
        Turned(learned=learned).save("spots")
        detect("a.png", "--format", "yolo", "-o", "labels", "--overwrite")
        assert np.loadtxt("labels/a.txt").tolist() == row
    head = cli("detect", "spots", "a.png", "--format", "csv")[1].splitlines()[0]
    assert head.endswith("y2,angle,corners")


def test_labels_can_be_left_off_drawn_copies(here, detect):
    save(here / "a.png", ONE)
    (
        detect("a.png", "--annotate", "with.png"),
        detect("a.png", "--annotate", "bare.png", "--no-labels"),
    )
    assert (read_image("with.png")[:8] != ONE[:8]).any()
    assert np.array_equal(read_image("bare.png")[:8], ONE[:8])
    assert tuple(read_image("bare.png")[8, 30]) == colour_of(0)


def test_a_list_of_pictures_and_chosen_classes(here):
    detector, pictures = Spots(), [save(here / "a.png", ONE), TWO, Image.fromarray(TWO)]
    assert detector.detect(pictures) == [detector.detect(each) for each in pictures]
    assert [len(found) for found in detector.detect(pictures, classes=["green"])] == [0, 1, 1]
    assert detector.detect([]) == [] and detector.detect(ONE.tolist()) == detector.detect(ONE)


@pytest.mark.parametrize(("name", "copy"), [("a.tif", "a.tif"), ("a.gif", "a.png")])
def test_every_page_is_searched_cut_out_and_hidden(here, detect, cli, name, copy):
    save_pages(here / name, [scene((x, 20, x + 9, 30), (0, x, 2, x + 2, 2)) for x in (20, 30, 40)])
    rows = detect(name, "--blur", "out", "--crops", "crops")
    assert [(row["frame"], row["xyxy"][0]) for row in rows] == [(0, 20), (1, 30), (2, 40)]
    assert files("crops") == [f"red/{name}/00000{n}-1{copy[1:]}" for n in range(3)]
    assert [page[..., 0].max() for page in read_video(f"out/{copy}")] == [40] * 3
    coco = json.loads(cli("detect", "spots", name, "--format", "coco")[1])
    assert [row["image_id"] for row in coco] == [0, 1, 2]
    assert "JPEG holds one" in cli("detect", "spots", name, "--blur", "one.jpg")[2]


def test_a_tiffs_preview_is_no_page(here, detect):
    with TiffImagePlugin.AppendingTiffWriter(content := io.BytesIO()) as file:
        for image, kind in ((ONE, 0), (ONE[::2, ::2], 1)):
            Image.fromarray(image).save(file, "tiff", tiffinfo={254: kind})
            file.newFrame()
    (here / "a.tif").write_bytes(content.getvalue())
    assert ["frame" in row for row in detect("a.tif")] == [False]
