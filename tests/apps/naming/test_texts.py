import contextlib

import numpy as np
import pytest
from PIL import Image

from eyespot import EyespotWarning, InputError, LabelError
from eyespot.apps.naming.captions import read_captions
from eyespot.apps.naming.dialogue import MAX_WORDS, Turn, pair_words, who_speaks
from eyespot.apps.naming.mentions import Context, find_mentions
from eyespot.apps.naming.script import Speech, read_script
from eyespot.apps.naming.subtitles import Cue, read_subtitles

SPEECHES = [
    Speech("Anna", "Listen to me: the ferry's gone."),
    Speech("Dr. Ruiz", "NO."),
    Speech("Anna", "It left at 9:30.", unseen=True),
]
TRANSCRIPT = """[On the quay]
ANNA: (tired) Listen to me: the
  ferry's gone.
DR. RUIZ: NO.
Anna (V.O.): It left at 9:30.
"""
SCREENPLAY = """FADE IN:

EXT. QUAY - NIGHT

Rain. Anna waits.

          ANNA
       (tired)
    Listen to me: the
    ferry's gone.

          DR. RUIZ
    NO.

He turns away.

          ANNA (O.S.) (CONT'D)
    It left at 9:30.

CUT TO:
"""
SRT = """1
00:00:01,000 --> 00:00:03,500
<i>Listen to me,</i>
the ferry's gone.

2
00:00:04,000 --> 00:00:06,000
- No way.
- Oh yes.

3
00:00:07,000 --> 00:00:08,000
[thunder]
"""
VTT = """WEBVTT

opening
00:01.000 --> 00:03.500 align:start
<c.loud>Listen to me,</c>
the ferry&#39;s gone.

NOTE not spoken

00:04.000 --> 00:06.000
- No way.
- Oh yes.
"""
CUES = [Cue(1, 3.5, "Listen to me, the ferry's gone."), Cue(4, 5, "No way."), Cue(5, 6, "Oh yes.")]
TABLE = 'file,caption\na.jpg,"Anna Berg, left"\nsub/b.JPG,Tomas Ruiz\n'
AS_SAVED = [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r").replace("'", "\u2019"),
    lambda text: "\n" + text.replace("\n", " \n").replace("the ", "the\u00a0").rstrip(),
]


@pytest.fixture
def write(tmp_path):
    def call(text, name="file.txt"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return call


@pytest.fixture
def album(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a.jpg", "sub/b.jpg"):
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    return tmp_path


@pytest.mark.parametrize("saved", AS_SAVED)
def test_scripts_and_subtitles_in_every_form(write, saved):
    assert (
        read_script(write(saved(TRANSCRIPT))) == read_script(write(saved(SCREENPLAY))) == SPEECHES
    )
    assert read_subtitles(write(saved(SRT))) == read_subtitles(write(saved(VTT))) == CUES


def test_words_under_an_unclear_label_go_to_nobody(write):
    text = "[00:01] ANNA: One.\nMan at the door: Two.\nANNA, MEI: Three.\n00:09 MEI: Four."
    assert read_script(write(text)) == [Speech("Anna", "One."), Speech("Mei", "Four.")]


def test_subtitles_that_name_their_speakers_need_no_script(write):
    text = VTT.replace("- No", "<v.calm Mei Lin>No").replace("- Oh", "OMAR: Oh")
    assert who_speaks(read_subtitles(write(text))) == [Turn(4, 5, "Mei Lin"), Turn(5, 6, "Omar")]
    with pytest.raises(LabelError, match="script is needed"):
        who_speaks(CUES)


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_script, "Once upon a time there was no dialogue.", "names no speaker"),
        (read_script, "ZO\u00cb: Hello".encode("cp1252"), "line 1.*UTF-8"),
        (read_subtitles, SRT.encode("utf-16"), "UTF-8"),
        (read_subtitles, SRT.replace("00:00:04,000", "4"), "line 7"),
        (read_subtitles, TRANSCRIPT, "no subtitles"),
        (read_subtitles, b" " * (2**24 + 1), "limit"),
    ],
    ids=range(6),
)
def test_bad_files_name_their_fault(write, reader, content, message):
    with pytest.raises(LabelError, match=message):
        reader(write(content))


def test_alignment_passes_over_cuts_typos_and_stray_words():
    script = [
        Speech("Anna", "The ferry has gone."),
        Speech("Mei", "The whole of this scene has been cut."),
        Speech("Omar", "Then the harbour is closed."),
        Speech("Anna", "So we walk home."),
    ]
    cues = [Cue(0, 1, "Ferry has gone!"), Cue(1, 2, "Subtitles by the studio")]
    cues.append(Cue(2, 4, "The harbor is closed. So we walk home."))
    assert who_speaks(cues, script) == [Turn(0, 1, "Anna"), Turn(2, 3, "Omar"), Turn(3, 4, "Anna")]
    with pytest.raises(LabelError, match="do not match"):
        who_speaks([Cue(0, 1, "Bonjour tout le monde")], script)
    with pytest.raises(InputError, match="at most"):
        pair_words(["a"] * (MAX_WORDS + 1), ["a"])


@pytest.mark.parametrize("seed", range(5))
def test_alignment_is_as_good_as_the_full_table(seed):
    a, b = (list(np.random.default_rng([seed, n]).choice(list("abcd"), 25 + n)) for n in (0, 9))

    def worth(i, j):
        near = [(i + k, j + k) for k in (-1, 1) if 0 <= i + k < len(a) and 0 <= j + k < len(b)]
        return (a[i] == b[j]) * (1 + 2 * sum(a[x] == b[y] for x, y in near))

    table = np.zeros((len(a) + 1, len(b) + 1))
    for i, j in np.ndindex(len(a), len(b)):
        table[i + 1, j + 1] = max(table[i, j + 1], table[i + 1, j], table[i, j] + worth(i, j))
    partners = pair_words(a, b)
    assert (np.diff(partners[partners >= 0]) > 0).all()
    assert sum(worth(i, j) for i, j in enumerate(partners) if j >= 0) == table[-1, -1]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffMine;;\r\n\r\nn;Caption;File\r\n1;Anna Berg, left;A.JPG\n;;\n2;Tomas Ruiz;b.jpg",
        "a.jpg\tAnna Berg, left\nC:\\album\\sub\\b.jpg\tTomas Ruiz\n",
        TABLE.replace('"', ""),
    ],
)
def test_caption_tables(album, write, text):
    assert list(read_captions(album, write(text, "t.csv")).values()) == [
        "Anna Berg, left",
        "Tomas Ruiz",
    ]


def test_caption_tables_that_leave_a_doubt(album, write):
    with pytest.warns(EyespotWarning, match="gone.jpg"):
        read_captions(album, write(TABLE + "gone.jpg,Mei"))
    with pytest.raises(LabelError, match=r"line 4.*another caption"):
        read_captions(album, write(TABLE + "a.jpg,Mei"))
    with pytest.raises(LabelError, match="no column"):
        read_captions(album, write("file,year\na.jpg,2020"))
    with pytest.raises(LabelError, match="quote"):
        read_captions(album, write(TABLE.replace('left"', "left")))


def test_captions_beside_and_within_photos(album, write):
    with pytest.raises(LabelError, match="has a caption"):
        read_captions(album)
    exif = Image.Exif()
    exif[0x010E] = "Zo\u00eb Park".encode()
    Image.new("RGB", (8, 8)).save(album / "sub" / "b.jpg", exif=exif)
    write("\ufeffAnna\r\nBerg\r\n", "a.txt")
    assert list(read_captions(album).values()) == ["Anna Berg", "Zo\u00eb Park"]


def test_names_are_picked_out_and_merged():
    mentions = find_mentions(
        [
            "Swedish Minister Anna K. Berg (R) greets Dr. Jan van der Meer in Oslo on Jan. 5.",
            "Painter Anna Berg's son at the City Museum. Photo by Lars Holm",
            "Anna Berg and Mei O'Neill. Dinner with van der Meer, and Berg.",
            "From left: Omar, Zo\u00eb Park and O'Neill",
        ]
    )
    names = [
        [each.name for each in found if each.context != Context.DOUBTFUL] for found in mentions
    ]
    berg = names[0][0]
    assert berg in ("Anna K. Berg", "Anna Berg")
    assert names[:2] == [[berg, "Jan van der Meer"], [berg]]
    assert names[2] == [berg, "Mei O'Neill", "Jan van der Meer"]
    assert mentions[0][0].side == 1
    assert [(m.name, m.side) for m in mentions[3]] == [
        ("Omar", 0),
        ("Zo\u00eb Park", 0.5),
        ("Mei O'Neill", 1),
    ]


def test_given_names_are_found_in_any_case():
    (found,) = find_mentions(
        ["GRANDMA and zoe at Lake Anna Park"], ["Zo\u00eb", "Grandma", "Ivan Roy"]
    )
    assert [each.name for each in found] == ["Grandma", "Zo\u00eb"]


@pytest.mark.parametrize("seed", range(4))
def test_damaged_text_gives_a_result_or_a_clear_error(album, write, seed):
    random, noise = np.random.default_rng(seed), list('\n\n :.,-<>()["\t09Av\u00e9\u0301@&')
    readers = [read_script, read_script, read_subtitles, read_subtitles]
    readers += [
        lambda path: read_captions(album, path),
        lambda path: find_mentions([path.read_text("utf-8")]),
    ]
    samples = [TRANSCRIPT, SCREENPLAY, SRT, VTT, TABLE, "Dr. A. van Berg (L), by Mei's Club"]
    results = 0
    for reader, sample in list(zip(readers, samples, strict=True)) * 25:
        text = list(sample)
        for at in random.integers(len(text), size=random.integers(1, 9)):
            text[at] = "".join(random.choice(noise, random.integers(3)))
        with contextlib.suppress(LabelError), pytest.MonkeyPatch.context() as patch:
            patch.setattr("warnings.warn", lambda *_, **__: None)
            results += bool(reader(write("".join(text))))
    assert results > 50


def test_the_caption_of_an_absent_photo_does_not_land_on_its_namesake(album, write):
    with pytest.warns(EyespotWarning, match="other/b.jpg"):
        captions = read_captions(album, write(TABLE + "other/b.jpg,Mei"))
    assert list(captions.values()) == ["Anna Berg, left", "Tomas Ruiz"]
