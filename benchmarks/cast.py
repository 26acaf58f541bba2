"""Scenes, a film and captioned photos, composed from tight crops of faces.

A cast maps each name to grey crops of 64 by 64 pixels. The tests' cast is bent out of one
public-domain portrait; the benchmarks use real people.
"""

import csv
from functools import cache

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage.data import astronaut

from eyespot.methods.faces.alignment import align
from eyespot.methods.faces.landmarks import built_in_landmarks
from eyespot.output.video import VideoWriter

NAMES = ("Anna Berg", "Tomas Ruiz", "Mei Lin", "Omar Haddad", "Zo\u00eb Park", "Ivan Petrov")
RATE = 12
SIZE = 480, 270
_OPENINGS = [
    "I think",
    "You know",
    "They said",
    "I doubt",
    "Remember that",
    "Nobody knew",
    "I heard",
    "Suppose",
]
_THINGS = [
    "ferry",
    "lantern",
    "ledger",
    "orchard",
    "engine",
    "letter",
    "harbour",
    "violin",
    "cellar",
    "signal",
    "map",
    "clock",
]
_DEEDS = [
    "was moved",
    "is missing",
    "broke down",
    "came back",
    "was sold",
    "stayed open",
    "caught fire",
]
_WHENS = [
    "last night",
    "at dawn",
    "on purpose",
    "too early",
    "in the storm",
    "before supper",
    "again",
]
_CAPTIONS = (
    "{0} speaks at a press conference in Geneva on Monday.",
    "Minister {0} arrives for talks with {1}.",
    "Supporters greet {0} outside the City Museum. Photo by Lars Holm.",
    "{0} and {1} answer questions about a report by {2}.",
    "During the final, {0} said that {1} had played well.",
    "{0} listens as {1} thanks {2} and the Harbour Committee.",
)


def made_up_face(person, shot):
    """Each person has a shape and markings of their own; each shot has its light and noise."""
    own, once = np.random.default_rng(person), np.random.default_rng([person, shot])
    field = gaussian_filter(own.normal(size=(2, 64, 64)), (0, 5, 5)) * 18
    field += gaussian_filter(once.normal(size=(2, 64, 64)), (0, 10, 10)) * 12
    places = (np.indices((64, 64)) + field) * 1.3 + np.reshape((80, 183), (2, 1, 1))
    face = map_coordinates(_portrait(), places, order=1)
    face *= once.uniform(0.7, 1) + gaussian_filter(own.normal(size=(64, 64)), 1.5) * 0.25
    return (face + once.normal(0, 2, face.shape)).clip(0, 255).astype(np.uint8)


@cache
def _portrait():
    return astronaut().mean(2)


def made_up_cast(people=4, shots=6):
    return {NAMES[n]: [made_up_face(n, shot) for shot in range(shots)] for n in range(people)}


def write_cast(cast, folder):
    for name, crops in cast.items():
        (folder / name).mkdir(parents=True)
        for shot, crop in enumerate(crops):
            Image.fromarray(crop).save(folder / name / f"{shot}.png")
    return folder


class Figure:
    """A crop set in a head, on a body. It can open its mouth."""

    def __init__(self, crop, clothes):
        face = align(crop, 32 + 32j, 76, built_in_landmarks())
        self.lips = face.view.to_picture(face.points[3:]).mean() + 32 + 32j
        self.head = np.pad(crop, ((32, 32), (32, 32)), "edge").astype(np.float32)
        y, x = np.indices((128, 128))
        outside = (np.maximum(abs(x - 63.5), abs(y - 63.5)) - 28).clip(0, 8) / 8
        self.head += outside * (gaussian_filter(self.head, 5) - self.head)
        self.head *= 1 - 0.7 * ((26 - y) / 8).clip(0, 1)
        self.oval = ((1 - np.hypot((x - 64) / 38, (y - 58) / 52)) * 12).clip(0, 1)
        self.clothes = tuple(clothes)

    def draw(self, scene, x, y, scale, opening=0.0):
        """Draw it with its face about (x, y). The jaw drops by `opening` pixels of the crop."""
        head = self.head
        if opening:
            rows, columns = np.indices(head.shape, np.float32)
            drop = opening * np.exp(-(((columns - self.lips.real) / 13) ** 2))
            below = (rows - self.lips.imag).clip(0, None)
            head = map_coordinates(head, [rows - np.minimum(below, drop), columns], order=1)
            head *= 1 - 0.7 * np.minimum(below, drop - below).clip(0, 1)
        layers = np.dstack([head[..., None] * (1, 0.82, 0.7), 255 * self.oval]).astype(np.uint8)
        body = [x - 62 * scale, y + 48 * scale, x + 62 * scale, y + 400 * scale]
        ImageDraw.Draw(scene).rounded_rectangle(body, int(30 * scale), self.clothes)
        left, top, side = int(x - 64 * scale), int(y - 58 * scale), int(128 * scale)
        shift = (64 + (left - x) / scale, 58 + (top - y) / scale)
        matrix = (1 / scale, 0, shift[0], 0, 1 / scale, shift[1])
        sprite = Image.fromarray(layers).transform((side, side), 0, matrix, 2)
        scene.paste(sprite, (left, top), sprite)


def _backdrop(random, backdrops):
    if backdrops:
        with Image.open(backdrops[random.integers(len(backdrops))]) as picture:
            return picture.convert("RGB").resize(SIZE)
    return Image.fromarray(random.integers(40, 220, (3, 4, 3), np.uint8)).resize(SIZE)


def _places(random, count):
    across = (np.arange(count) + 0.5 + random.uniform(-0.1, 0.1, count)) * SIZE[0] / count
    return np.c_[across, random.uniform(70, 110, count), random.uniform(0.6, 0.95, count)]


def _crops(cast, random):
    """Each person's crops in a shuffled round, so that none comes twice before all have."""
    order = {name: list(random.permutation(len(crops))) for name, crops in cast.items()}

    def take(name):
        order[name].append(order[name].pop(0))
        return cast[name][order[name][-1]]

    return take


def _sentence(random):
    opening, deed, when = (random.choice(each) for each in (_OPENINGS, _DEEDS, _WHENS))
    return f"{opening} the {random.choice(_THINGS)} {deed} {when}."


def _stamp(frame):
    minutes, seconds = divmod(frame / RATE, 60)
    return f"00:{minutes:02.0f}:{seconds:06.3f}".replace(".", ",")


def write_film(folder, cast, extras=None, *, shots=60, backdrops=(), seed=0):
    """Write film.mp4, film.srt and script.txt. Gives each shot's frames, names and places.

    A shot is one line of dialogue. In a quarter of them the speaker is off screen, which the
    script does not say. One listener in ten moves their mouth too. Clothes change every eight
    shots. Subtitles drop words, and the script has lines that were cut. Extras never speak.
    """
    random, everyone = np.random.default_rng(seed), {**cast, **(extras or {})}
    take, script, cues, truth, frame = _crops(everyone, random), [], [], [], 0
    with VideoWriter(folder / "film.mp4", rate=RATE) as writer:
        for shot in range(shots):
            if shot % 8 == 0:
                script.append(f"INT. THE {random.choice(_THINGS).upper()} ROOM - DAY\n")
                clothes = {name: random.integers(0, 256, 3).tolist() for name in everyone}
                present = random.permutation(list(cast))[:4].tolist()
            speaker, *listeners = random.permutation(present).tolist()
            shown = [speaker] * (random.random() > 0.25)
            shown += listeners[: random.integers(1 - len(shown), 3 - len(shown))]
            shown += [random.choice(list(extras))] if extras and random.random() < 0.15 else []
            shown, line = random.permutation(shown).tolist(), _sentence(random)
            if random.random() < 0.15:
                script.append(f"{listeners[0].upper()}\n{_sentence(random)}\n")
            script.append(f"{speaker.upper()}\n{line}\n")
            length, places = int(random.integers(18, 30)), _places(random, len(shown))
            said = " ".join(word for word in line.split() if random.random() > 0.1)
            cues.append(f"{shot + 1}\n{_stamp(frame + 2)} --> {_stamp(frame + length)}\n{said}\n")
            figures = [Figure(take(name), clothes[name]) for name in shown]
            moving = [name == speaker or random.random() < 0.1 for name in shown]
            backdrop, sway = _backdrop(random, backdrops), random.uniform(0, 6, (len(shown), 3))
            for step in range(length):
                scene = backdrop.copy()
                now = places + np.sin(sway + step * 0.25) * (6, 3, 0.02)
                for figure, place, talks in zip(figures, now, moving, strict=True):
                    figure.draw(scene, *place, talks * random.uniform(0.1, 4))
                grain = random.integers(-4, 5, (*SIZE[::-1], 1), np.int16)
                writer.write((np.asarray(scene) + grain).clip(0, 255).astype(np.uint8))
            names = [name if name in cast else "unknown" for name in shown]
            truth.append((range(frame, frame + length), names, places[:, :2]))
            frame += length
    (folder / "script.txt").write_text("\n".join(script), "utf-8")
    (folder / "film.srt").write_text("\n".join(cues), "utf-8")
    return truth


def write_photos(folder, cast, extras=None, *, count=150, backdrops=(), seed=0):
    """Write photos/ and captions.csv. Gives each photo's names and places.

    The first person mentioned is in 85% of the photos, and each later one in half. A third of
    the photos also show someone whom the caption leaves out. No caption says who stands where.
    """
    random, truth, rows = np.random.default_rng(seed), {}, [("file", "caption")]
    take = _crops({**cast, **(extras or {})}, random)
    (folder / "photos").mkdir()
    for number in range(count):
        caption = str(random.choice(_CAPTIONS))
        named = random.permutation(list(cast))[: caption.count("{")].tolist()
        shown = [name for at, name in enumerate(named) if random.random() < (0.5 if at else 0.85)]
        shown += [random.choice(list(extras))] if extras and random.random() < 1 / 3 else []
        shown = random.permutation(shown or named[:1]).tolist()
        scene, places = _backdrop(random, backdrops), _places(random, len(shown))
        for name, place in zip(shown, places, strict=True):
            Figure(take(name), random.integers(0, 256, 3).tolist()).draw(scene, *place)
        path = folder / "photos" / f"{number:03}.jpg"
        scene.save(path, quality=85)
        rows.append((path.name, caption.format(*named)))
        truth[path] = [name if name in cast else "unknown" for name in shown], places[:, :2]
    with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return truth
