"""Tables that are put together from measured ones. Each function gives a header and rows."""

from benchmarks.results import row_name

_SPEED_ROWS = (
    "`face`",
    "`person`",
    "`channels`",
    "`network`",
    "`hog`",
    "`dpm`, INRIA",
    "`voting`",
    "`pose`",
    "`template`",
    "Haar cascade",
    "LBP cascade",
    "`HOGDescriptor.detectMultiScale`",
    "`instances`, 20 objects",
    "Skin, `segment`",
    "`ColorTracker`",
)


def _rows(measured, name):
    return {row_name(row): row for row in measured[name][0]["rows"]}


def _columns(measured, name, *columns):
    table = measured[name][0]
    header, *rows = ([row[n] for n in columns] for row in (table["header"], *table["rows"]))
    return header, rows


def beside_yolo(measured):
    theirs, rows = _rows(measured, "peers.yolo"), []
    for name, (title, ap50, ap, _, _, seconds, *_) in _rows(
        measured, "default_training.hard_sets"
    ).items():
        rows.append([title, ap50, ap, seconds, *theirs.get(name, [""] * 4)[1:4]])
    return ["Set", "AP50", "AP", "Training, s", "YOLOv5n: AP50", "AP", "Training, s"], rows


def hard_set_costs(measured):
    header, rows = _columns(measured, "default_training.hard_sets", 0, 6, 7, 3, 4)
    return header, [[row_name(row), *row[1:]] for row in rows]


def user_tasks(measured):
    return _columns(measured, "default_training.user_tasks", 0, 1, 2, 5, 6)


def teaching(measured):
    return _columns(measured, "teach.scripted_user", 0, 1, 2, 3, 4, 5, 7)


def without_boxes(measured):
    return _columns(measured, "teach.weak", 0, 3, 4)


def recognition(measured):
    return _columns(measured, "faces.recognition", 0, 1, 2, 3)


def window_methods(measured):
    table = measured["windows.side_by_side"][0]
    *_, ap50, _, seconds, _, milliseconds = measured["channels.user_tasks"][0]["rows"][-1]
    return table["header"], [*table["rows"], ["dlib", "", "", "", ap50, "", seconds, milliseconds]]


def exported(measured):
    hog = measured["hog.user_tasks"][0]["rows"][-1][2]
    rows = measured["cascade_training.exported"][0]["rows"]
    return ["Method", "AP50 as exported"], [["`hog`", hog], *rows]


def speed(measured):
    def cell(name, feature, column):
        row = _rows(measured, name).get(feature)
        return row[measured[name][0]["header"].index(column)] if row else ""

    sources = {
        "Peer": ("everywhere.calls", "Peer"),
        "640x480": ("everywhere.calls", "640x480"),
        "With AVX2": ("everywhere.calls@avx2", "640x480"),
        "4K": ("everywhere.calls", "4K"),
        "Two threads": ("everywhere.threads", "1080p"),
    }
    rows = [[own, *(cell(name, own, at) for name, at in sources.values())] for own in _SPEED_ROWS]
    return ["Feature", *sources], rows


def headlines(measured):
    hard = _rows(measured, "default_training.hard_sets")
    yolo, steady = _rows(measured, "peers.yolo")["Mean"], measured["default_training.user_tasks"]
    steady, dlib = steady[0]["rows"][-1], window_methods(measured)[1][-1]
    wider = measured["face_detection.accuracy"][0]["rows"][0]
    faces = measured["face_detection.speed"][0]["rows"][0]
    shares = sorted(row[1] for name, row in hard.items() if name in _rows(measured, "peers.yolo"))

    def trained(ap50, seconds):
        return f"AP50 {float(ap50):.2f}, after {float(seconds):.0f} s"

    rows = [
        [
            "Learn animals, potholes, hard hats, defects or tools from 100 photos",
            f"{trained(hard['Mean'][1], hard['Mean'][5])}; "
            f"{float(shares[0]):.2f} to {float(shares[-1]):.2f} by set",
            f"YOLOv5n: {trained(yolo[1], yolo[3])}",
        ],
        [
            "Learn signs, cells, cards or game pieces from 50 photos",
            trained(steady[1], steady[5]),
            f"dlib: {trained(dlib[4], dlib[6])}",
        ],
        [
            "Find faces in everyday photos; time at 640x480",
            f"AP50 {float(wider[2]):.2f}, in {float(faces[1]):.1f} ms",
            f"YuNet: {float(wider[3]):.2f}, in {float(faces[2]):.1f} ms",
        ],
        [
            "Run OpenCV's stock cascades",
            f"{float(measured['cascades.speed'][0]['rows'][0][2]):.0f} times as fast",
            "OpenCV, with the same boxes",
        ],
    ]
    return ["Job", "eyespot", "Peer"], rows
