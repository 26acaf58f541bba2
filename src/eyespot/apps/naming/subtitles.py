"""Subtitles: what is said when, from SRT or WebVTT."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from eyespot.apps.naming.script import display_name, split_label
from eyespot.apps.naming.text import read_plain, without_asides
from eyespot.errors import LabelError, import_extra
from eyespot.files import PathLike

# A voice tag, a dash that opens a line, or a name in capitals brings in another speaker.
_NEW_VOICE = re.compile(
    r"(?=<v[ .])|^ ?(?:<[^<>]*>)? ?(?:-|>>)|(?=^[^a-z\n:<]{2,40}: )", re.MULTILINE
)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)? ([^<>]+)>")
_MARKUP = re.compile(r"<[^<>]*>|\{[^{}]*\}")


class Cue(NamedTuple):
    """One person's words, in seconds from the start. `speaker` is set if the file names one."""

    start: float
    end: float
    text: str
    speaker: str | None = None


def read_subtitles(path: PathLike) -> list[Cue]:
    """The cues of a UTF-8 file, in order of time. One with two speakers is split between them."""
    pysubs2, text = import_extra("pysubs2", "names"), read_plain(path)
    kind = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
    events = pysubs2.SSAFile.from_string(text, format_=kind, keep_html_tags=True)
    parser = pysubs2.formats.get_format_class(kind)
    for number, line in enumerate(text.split("\n"), 1):
        # The library would take such a line for words, and give them the last cue's times.
        if re.match(r"\s*[\d:.,]+ *--?>", line) and len(parser.TIMESTAMP.findall(line)) != 2:
            raise LabelError(
                f"{path}, line {number}: {line[:80].strip()!r} is not a pair of times."
            )
    cues: list[Cue] = []
    for event in sorted(events, key=lambda event: event.start):
        body = event.text.replace(r"\N", "\n")
        # In WebVTT, comments and the next cue's name follow the blank line.
        body = re.split(r"\n\s*\n", body)[0] if kind == "vtt" else body
        cues += _voices(body, event.start / 1000, event.end / 1000) if event.duration > 0 else []
    if not cues:
        raise LabelError(f"{path} holds no subtitles. SRT and WebVTT are read.")
    return cues


def _voices(body: str, start: float, end: float) -> Iterator[Cue]:
    parts = []
    for part in _NEW_VOICE.split(body):
        voice = _VOICE.search(part)
        speaker = voice and html.unescape(voice[1])
        text = " ".join(without_asides(html.unescape(_MARKUP.sub("", part))).split())
        if (label := split_label(text)) and label[0].isupper():
            speaker, text = label[0], label[2].strip()
        if re.search(r"\w", text):
            parts.append((text, speaker and display_name(speaker)))
    pace = (end - start) / max(sum(len(text) for text, _ in parts), 1)
    for text, speaker in parts:
        yield Cue(start, start + pace * len(text), text, speaker)
        start += pace * len(text)
