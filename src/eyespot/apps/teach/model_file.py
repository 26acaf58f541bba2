"""Where "Save the model" writes."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from eyespot.apps.teach.label_store import LabelStore
from eyespot.apps.teach.sources import beside
from eyespot.errors import InputError
from eyespot.files import check_output
from eyespot.storage import MODEL_FILE


class ModelFile:
    """A name that is taken gets a number, unless the user gave it with `overwrite`."""

    def __init__(
        self,
        store: LabelStore,
        wanted: Path | None = None,
        inputs: Sequence[Path] = (),
        overwrite: bool = False,
    ) -> None:
        usual = store.file.path.with_name(beside(store.source, "detector.safetensors").name)
        self._path = wanted.absolute() if wanted else usual
        self._overwrite = overwrite and wanted is not None
        if wanted:
            if wanted.suffix.lower() != ".safetensors":
                raise InputError(f"A model's name ends in .safetensors, unlike {wanted}.")
            check_output(wanted, MODEL_FILE, overwrite=True, inputs=inputs)
            if wanted.exists() and not overwrite:
                raise InputError(f"{wanted} exists. Add --overwrite to replace it.")

    def next_path(self) -> Path:
        path, numbers = self._path, count(2)
        while path.exists() and not self._overwrite:
            path = self._path.with_stem(f"{self._path.stem}-{next(numbers)}")
        check_output(path, MODEL_FILE, overwrite=True)
        return path
