"""What a command does with one input. `run` does the rest."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from eyespot.cluster import spread
from eyespot.errors import InputError
from eyespot.files import FileKind
from eyespot.io.images import ImageLike
from eyespot.io.pages import has_pages, read_pages
from eyespot.output.formats import DETECTIONS_FILE, FORMATS, Format, Origin, csv_format
from eyespot.runner.inputs import Inputs, Item
from eyespot.runner.names import with_stems
from eyespot.runner.outputs import Outputs
from eyespot.runner.progress import Progress
from eyespot.runner.stages import INPUT_FAULTS, paired


class Outcome(NamedTuple):
    """Rows of results, with what they count for, and the fault that cut them short.

    Attributes:
        head: what the format's `head_for` gave.
        pictures, frames: how many were read.
        fault: an `OutputError` leaves the input's other outputs standing; any other does not.
        counts: whatever else the job counts, by name.
    """

    rows: str = ""
    head: str | None = None
    objects: int = 0
    pictures: int = 0
    frames: int = 0
    fault: Exception | None = None
    counts: Mapping[str, int] | None = None


class Still(NamedTuple):
    """A picture file, one of its pages, or a data set's frame."""

    image: ImageLike
    origin: Origin
    duration: float | None = None


Emit = Callable[[Outcome], None]


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that a worker needs to know; it must pickle.

    A command overrides `process_picture`, `process_video` or both. Each may raise one of
    `INPUT_FAULTS`: its rows so far are kept, and the run goes on. To work on several inputs at
    once it overrides `pictures` or `videos` instead.

    Attributes:
        formats: those that the command offers.
        resumable: a killed run leaves its progress beside the rows.
        columns: those of frame, time and track_id that some rows of a CSV file will have.
    """

    formats: ClassVar[tuple[str, ...]] = ("table", "jsonl", "csv")
    resumable: ClassVar[bool] = False

    outputs: Outputs = field(default_factory=Outputs)
    bit_depth: int | None = None
    columns: tuple[str, ...] = ()

    @property
    def format(self) -> Format:
        name = self.outputs.format
        return csv_format(self.columns) if name == "csv" else FORMATS[name]

    @property
    def rows_kind(self) -> FileKind:
        return DETECTIONS_FILE

    def prepared(self, inputs: Inputs) -> Self:
        """The job, complete, once it is known to suit the inputs."""
        return self

    def items(self, inputs: Inputs) -> Iterator[Item]:
        return with_stems(inputs) if self.outputs.has_files else iter(inputs)

    def process_picture(self, item: Item, emit: Emit) -> None:
        raise InputError(f"{item.name} is a picture, and this command takes video.")

    def process_video(self, item: Item, emit: Emit) -> None:
        raise InputError(f"{item.name} is video, and this command takes pictures.")

    def remark(self, counts: Mapping[str, int]) -> str | None:
        """Under what heading to list an input whose outcomes add up to these counts, if any."""
        return None

    def finish(self) -> None:
        """Write whatever belongs to the whole run. It is not called if nothing was read."""

    def pictures(self, items: Iterator[Item]) -> Iterator[tuple[Item, list[Outcome]]]:
        """Each picture's outcomes in order, from threads, processes or a cluster."""
        return paired(lambda some: spread(_collected, self, some, processes=True), items)

    def videos(
        self, items: Iterable[Item], progress: Progress, emit: Emit
    ) -> Iterator[tuple[Item, Exception | None]]:
        """Give each frame's outcome to `emit`, and yield each video at its end, with its fault."""
        for item in items:
            yield item, fault_of(self.process_video, item, emit)

    def stills(self, item: Item) -> Iterator[Still]:
        """What a picture input holds. A lone picture is left for its user to read."""
        origin = Origin(item.name, image_id=item.image_id)
        if item.sample:
            yield Still(item.sample.source, origin._replace(frame=item.sample.frame))
        elif has_pages(item.path):
            for number, page in enumerate(read_pages(item.path, bit_depth=self.bit_depth)):
                place = origin._replace(frame=number, time=page.time)
                yield Still(page.pixels, place, page.duration)
        else:
            yield Still(item.path, origin)

    def outcome(self, result: Any, origin: Origin, objects: int = 1) -> Outcome:
        """That of one picture or frame, in the job's format."""
        format, timed = self.format, origin.time is not None
        rows = format.rows(result, origin) if objects else ""
        head = format.head_for(result) if rows and format.head_for else None
        return Outcome(rows, head, objects, pictures=int(not timed), frames=int(timed))


def fault_of(work: Callable[..., None], *arguments: Any) -> Exception | None:
    """Do the work, and give the fault of the input that ended it, if one did."""
    try:
        work(*arguments)
    except INPUT_FAULTS as fault:
        return fault.with_traceback(None)
    return None


def _collected(job: Job, item: Item) -> list[Outcome]:
    outcomes: list[Outcome] = []
    fault = fault_of(job.process_picture, item, outcomes.append)
    return [*outcomes, Outcome(fault=fault)] if fault else outcomes
