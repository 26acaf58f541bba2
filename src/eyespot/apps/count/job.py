"""The job of `eyespot count`."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from eyespot.apps.count.models import picture_thresholds
from eyespot.apps.count.places import Line, Place
from eyespot.apps.count.rows import COUNTS_FILE, Row, format_for, rows_of
from eyespot.apps.count.tally import Counts, VideoTally, count_picture
from eyespot.cluster import spread
from eyespot.detections import Detections
from eyespot.detector import Detector
from eyespot.errors import InputError
from eyespot.files import FileKind
from eyespot.io.images import as_pixels, read_header
from eyespot.io.levels import of_depth
from eyespot.output.formats import Format, Origin
from eyespot.runner.copies import Copies
from eyespot.runner.inputs import InputKind, Inputs, Item, frame_columns
from eyespot.runner.job import Emit, Job, Outcome, fault_of
from eyespot.runner.stages import INPUT_FAULTS, paired
from eyespot.runner.stopping import stop_request
from eyespot.tracking.identities import CONFIRM_SECONDS, Identities

if TYPE_CHECKING:
    from eyespot.io.video import Frame

_SHORTEST_PERIOD = 0.01


class Counted(NamedTuple):
    """The rows of one picture or page, and its counts."""

    rows: list[Row]
    counts: Counts


@dataclass(frozen=True, kw_only=True)
class CountJob(Job):
    """A row for each input, period, place and class.

    Attributes:
        options: those of `Detector.detect`.
        every: the seconds in a period of video; None makes the whole video one.
        confirm: for how many seconds an object must be seen before it counts.
        totals: grows by each input that is counted to its end.
    """

    detector: Detector
    options: Mapping[str, Any] = field(default_factory=dict)
    places: tuple[Place, ...] = ()
    every: float | None = None
    confirm: float = CONFIRM_SECONDS
    totals: Counts = field(default_factory=Counts)

    def __post_init__(self) -> None:
        # A bad option is one error now, and not one for each input.
        self.detector.detect(np.zeros((1, 1), np.uint8), **self.options)
        Identities(self.detector.thresholds, self.confirm)
        if self.bit_depth is not None:
            of_depth(self.bit_depth)
        if self.every is not None and not _SHORTEST_PERIOD <= self.every < math.inf:
            raise InputError(f"every must be {_SHORTEST_PERIOD} seconds or more, not {self.every}.")

    @property
    def format(self) -> Format:
        return format_for(self.outputs.format, self.columns)

    @property
    def rows_kind(self) -> FileKind:
        return COUNTS_FILE

    @property
    def has_lines(self) -> bool:
        return any(isinstance(place, Line) for place in self.places)

    def prepared(self, inputs: Inputs) -> Self:
        pictures = [item for item in inputs if item.kind is InputKind.PICTURE]
        if pictures and all(item.kind is InputKind.PICTURE for item in inputs):
            self.refuse_motion()
        wanted = {
            ("source",): True,
            ("frame",): frame_columns(pictures),
            ("start", "end"): self.every,
            ("place",): self.places,
            ("class_name", "count"): True,
            ("in", "out"): self.has_lines,
        }
        return replace(self, columns=tuple(c for some, on in wanted.items() if on for c in some))

    def refuse_motion(self) -> None:
        """For when there are only pictures."""
        if self.has_lines or self.every:
            raise InputError("Lines and periods need video, and there are only pictures.")

    def pictures(self, items: Iterator[Item]) -> Iterator[tuple[Item, list[Outcome]]]:
        results = paired(lambda some: spread(_pages_of, self, some, processes=True), items)
        for item, (pages, fault) in results:
            for page in pages:
                self.totals.update(page.counts)
            outcomes = [Outcome(self._text(page.rows), pictures=1) for page in pages]
            yield item, [*outcomes, Outcome(fault=fault)] if fault else outcomes

    def process_video(self, item: Item, emit: Emit) -> None:
        for rows in self.count_video(item):
            emit(Outcome(self._text(rows), frames=1))

    @property
    def picture_options(self) -> dict[str, Any]:
        """Those that make `detect` give all that `counted` may keep."""
        floor = float(picture_thresholds(self.detector).min())
        return {"min_confidence": floor, **self.options, "bit_depth": self.bit_depth}

    def counted(self, found: Detections, where: Row) -> tuple[Detections, Counted]:
        """The objects of a picture that count, and their numbers."""
        if "min_confidence" not in self.options:
            found = found[found.reaches(picture_thresholds(self.detector))]
        counts = count_picture(found, self.places)
        return found, Counted(self._rows(counts, where, moving=False), counts)

    def count_pages(self, item: Item) -> Iterator[Counted]:
        """Count each page of a picture file, and write its drawn copy."""
        drawn, options = self.outputs.annotated, self.picture_options
        profile = read_header(item.path).profile if drawn and not item.sample else None
        copies, previous = Copies(self.outputs, item, profile), None
        for image, origin, duration in self.stills(item):
            if item.sample:
                found = self.detector.detect_sample(item.sample, **options)
            else:
                found = self.detector.detect_moving(image, previous, **options)
            previous = image if duration else None
            page = {} if origin.frame is None else {"frame": origin.frame}
            found, counted = self.counted(found, {"source": item.name, **page})
            if drawn:
                pixels = as_pixels(image, bit_depth=self.bit_depth)
                copies.add_page(drawn, self._drawn(pixels, found, counted.counts), duration)
            yield counted
        copies.finish()

    def count_video(self, item: Item) -> Iterator[list[Row]]:
        """For each frame, the rows that it completes. A file that breaks off gives no last row."""
        tally = VideoTally(self.detector.class_names, self.places, self.every)
        rows: list[Row] = []
        times: list[float] = []
        fault = None
        try:
            for time, settled in self._follow(item, tally):
                if times:  # It is one frame late, so that the last frame can take the last rows.
                    yield rows
                times = [*times[-1:], time]
                rows = self._period_rows(item, tally.close(settled), math.inf)
        except INPUT_FAULTS as error:
            fault = error
        if times and (not fault or item.kind is InputKind.LIVE):
            end = 2 * times[-1] - times[0]
            rows += self._period_rows(item, tally.close(times[-1], last=True), end)
            self.totals.update(tally.totals)
        if times:
            yield rows
        if fault:
            raise fault

    def _follow(self, item: Item, tally: VideoTally) -> Iterator[tuple[float, float]]:
        """Fill the tally. For each frame, give its time and that before which all is counted."""
        from eyespot.output.video import VideoWriter

        identities = Identities(
            self.options.get("min_confidence", self.detector.thresholds), self.confirm
        )
        with ExitStack() as stack:
            writer = None
            if self.outputs.annotated:
                path = self.outputs.copy_path(self.outputs.annotated, item)
                writer = stack.enter_context(VideoWriter(path, like=item.path, overwrite=True))
            for frame, (found, cut) in self._searched(item):
                found, news = identities.update(found, frame.image, frame.time, cut=cut)
                for identity, sighting in news:
                    tally.add(identity, sighting)
                tally.keep_only(identities.remembered)
                if writer:
                    writer.write(self._drawn(frame.image, found, tally.totals), frame.time)
                yield frame.time, identities.settled

    def _searched(self, item: Item) -> Iterator[tuple["Frame", tuple[Detections, bool]]]:
        """A camera is not read ahead, and Ctrl-C is its end."""
        from eyespot.io.video import read_frames

        search = self.detector.stream(**self.options).search
        frames = read_frames(item.path, bit_depth=self.bit_depth)
        if item.kind is not InputKind.LIVE:
            yield from paired(lambda some: search(each.image for each in some), frames)
            return
        with stop_request() as stop:
            for frame in takewhile(lambda _: not stop.is_set(), frames):
                (result,) = search([frame.image])
                yield frame, result

    def _period_rows(
        self, item: Item, periods: Iterator[tuple[int, Counts]], end: float
    ) -> list[Row]:
        rows = []
        for number, counts in periods:
            where: Row = {"source": item.name}
            if self.every:
                where["start"] = round(number * self.every, 3)
                where["end"] = round(min((number + 1) * self.every, end), 3)
            rows += self._rows(counts, where, moving=True)
        return rows

    def _rows(self, counts: Counts, where: Row, *, moving: bool) -> list[Row]:
        names, wanted = dict.fromkeys(self.detector.class_names), self.options.get("classes")
        kept = [name for name in names if wanted is None or name in np.atleast_1d(wanted)]
        return rows_of(counts, kept, self.places, where, moving=moving)

    def _text(self, rows: list[Row]) -> str:
        return self.format.rows(rows, Origin("")) if rows else ""

    def _drawn(self, pixels: np.ndarray, found: Detections, counts: Counts) -> np.ndarray:
        from eyespot.apps.count.drawing import draw_counts

        return draw_counts(pixels, found, self.places, counts)


def _pages_of(job: CountJob, item: Item) -> tuple[list[Counted], Exception | None]:
    pages: list[Counted] = []
    return pages, fault_of(pages.extend, job.count_pages(item))
