"""Labelled video, and the COCO writer."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from support import label_files as making
from support.label_files import picture, write

from eyespot import Detections, EyespotWarning, InputError, Sample, read_dataset, read_video
from eyespot.io import frames
from eyespot.io.frames import frame_sample
from eyespot.io.labels.coco_writer import write_coco


def film(path, count=40):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=10, options={"g": "12", "bf": "2"})
        stream.width, stream.height = 64, 48
        for index in range(count):
            pixels = np.zeros((48, 64, 3), np.uint8)
            pixels[10:30, index : index + 20] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts"])
def test_frames_in_any_order_are_those_of_a_plain_read(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(frames, "_KEPT_BYTES", 0)
    video = film(tmp_path / f"clip{suffix}")
    plain, order = list(read_video(video)), np.random.default_rng(0).permutation(40).tolist()
    with ThreadPoolExecutor(3) as pool:
        images = pool.map(lambda index: frame_sample(video, index).image, order)
    np.testing.assert_array_equal(list(images), [plain[index] for index in order])
    sample = pickle.loads(pickle.dumps(frame_sample(video, 7)))
    np.testing.assert_array_equal(sample.previous.image, plain[6])
    assert len({frame_sample(video, index).fingerprint for index in order}) == 40


TRACKS = """<annotations><meta><task><source>clip.mp4</source></task></meta>
<track id="3" label="car">
<box frame="5" outside="0" xtl="5" ytl="10" xbr="25" ybr="30"/>
<box frame="6" outside="0" xtl="6" ytl="10" xbr="26" ybr="30"/>
<box frame="7" outside="1" xtl="6" ytl="10" xbr="26" ybr="30"/>
</track></annotations>"""


def test_cvat_tracks_on_a_video_or_on_its_exported_frames(tmp_path):
    write(tmp_path / "annotations.xml", TRACKS), film(tmp_path / "clip.mp4")
    for exported in (False, True):
        first, second = read_dataset(tmp_path / "annotations.xml")
        assert (first.path is not None) == exported
        assert (first.labels.xyxy.tolist(), first.labels.track_id) == ([[5, 10, 25, 30]], [3])
        assert (len(second.labels), second.previous.name) == (1, first.name)
        assert first.group == second.group is not None
        for frame in (5, 6):
            picture(tmp_path / f"images/frame_{frame:06}.PNG", (64, 48))


def test_a_cvat_job_takes_the_only_video_beside_it(tmp_path):
    write(tmp_path / "annotations.xml", TRACKS.replace("<source>clip.mp4</source>", ""))
    film(tmp_path / "other.mp4")
    assert [sample.file.name for sample in read_dataset(tmp_path)] == ["other.mp4"] * 2


def test_each_task_of_a_cvat_project_has_its_own_video(tmp_path):
    tasks = "".join(f"<task><id>{key}</id><source>{key}.mp4</source></task>" for key in "12")
    box = '<box label="x" xtl="1" ytl="1" xbr="9" ybr="9"/>'
    images = "".join(f'<image name="frame_00000{k}" task_id="{k}">{box}</image>' for k in "12")
    meta = f"<meta><project><tasks>{tasks}</tasks></project></meta>"
    write(tmp_path / "annotations.xml", f"<annotations>{meta}{images}</annotations>")
    film(tmp_path / "1.mp4"), film(tmp_path / "2.mp4")
    frames = [(sample.file.name, sample.frame) for sample in read_dataset(tmp_path)]
    assert frames == [("1.mp4", 1), ("2.mp4", 2)]


def test_a_table_of_frames_with_one_beyond_the_end(tmp_path):
    film(tmp_path / "clip.mp4")
    rows = "video,frame,xmin,ymin,xmax,ymax\nclip.mp4,9,9,10,29,30\nclip.mp4,40,1,1,9,9"
    with pytest.warns(EyespotWarning, match="no frame 40: it holds 40"):
        (sample,) = read_dataset(write(tmp_path / "x.csv", rows))
    assert (sample.frame, sample.image[12:28, 11:27].min() > 200) == (9, True)


@pytest.mark.filterwarnings("ignore:Left out")
def test_numbered_files_follow_each_other_even_if_unlabelled(tmp_path):
    for clip in "ab":
        for number in (5, 10, 15, 30):
            picture(tmp_path / f"{clip}_frame{number}.jpg")
            write(tmp_path / f"{clip}_frame{number}.txt", "0 .5 .5 .2 .2")
    (tmp_path / "a_frame10.txt").unlink()
    samples = {sample.path.stem: sample for sample in read_dataset(tmp_path)}
    before = {name: each.previous.path.stem for name, each in samples.items() if each.previous}
    assert before == {"a_frame15": "a_frame10", "b_frame10": "b_frame5", "b_frame15": "b_frame10"}
    assert samples["a_frame5"].group == samples["a_frame30"].group != samples["b_frame5"].group


def test_altered_copies_share_a_group_and_numbered_photos_do_not(tmp_path):
    for stem in (f"a_jpg.rf.{'0' * 32}", f"a_jpg.rf.{'1' * 32}", "p1", "p2"):
        picture(tmp_path / f"{stem}.jpg"), write(tmp_path / f"{stem}.txt", "0 .5 .5 .2 .2")
    groups = [sample.group for sample in read_dataset(tmp_path)]
    assert groups[0] == groups[1] is not None
    assert groups[2:] == [None, None]


def test_written_labels_read_back_the_same(folder, tmp_path):
    labels = Detections([[1.25, 2, 30, 40]], class_id=1, class_name="<b>\u00e9", ignore=True)
    samples = [
        Sample(folder / "a.jpg", labels, group="g", rejected=[[5, 5, 9, 9]]),
        Sample(folder / "b.jpg", partial=True),
        frame_sample(film(tmp_path / "clip.mp4"), 3, labels),
    ]
    write_coco(tmp_path / "out" / "labels.json", samples, ["cone"])
    dataset = read_dataset(tmp_path / "out" / "labels.json")
    assert dataset.class_names == ("cone", "<b>\u00e9")
    assert [sample.name for sample in dataset] == [sample.name for sample in samples]
    assert [dataset[0].labels, len(dataset[1].labels), dataset[2].labels] == [labels, 0, labels]
    assert [sample.partial for sample in dataset] == [False, True, False]
    assert (dataset[0].group, dataset[0].rejected.tolist()) == ("g", [[5, 5, 9, 9]])


def test_a_failed_write_keeps_the_earlier_file(folder):
    file = making.coco(folder)
    before = file.read_bytes()
    with pytest.raises(InputError, match="array"):
        write_coco(file, [Sample(np.zeros((9, 9), np.uint8))])
    assert file.read_bytes() == before
