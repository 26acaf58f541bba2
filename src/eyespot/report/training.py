"""What a training run says of its model."""

from eyespot.detector import TrainingRecord
from eyespot.report.tables import Summary, Table, as_text, cells

_HEADER = ("class", "objects", "held back", "AP50", "precision", "recall")


def training_text(record: TrainingRecord) -> str:
    rows = [
        cells(each.name, each.trained_on, each.held_back, each.ap50, each.precision, each.recall)
        for each in record.figures
    ]
    title = f"On the {record.held_back_pictures} that were held back from the first fit"
    tables = [Table(title, _HEADER, rows)] if record.held_back_pictures else []
    subject = f"Learned from {len(record.fingerprints)} pictures"
    return as_text(Summary(subject, tables, None, record.notes))
