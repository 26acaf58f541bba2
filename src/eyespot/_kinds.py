"""From the kind that a model file names to its class, importing only what the file needs."""

import importlib

from eyespot.errors import ModelError

CLASSES: dict[str, type] = {}
"""The kinds defined so far. Each class of `storage.Stored` enters itself."""
MODULES: dict[str, str] = {}
"""Where each kind is defined. The package fills it from the table of `eyespot.methods`."""


def class_of(kind: str) -> type:
    if kind not in CLASSES and kind in MODULES:
        importlib.import_module(MODULES[kind])
    if kind not in CLASSES:
        raise ModelError(f"It holds a {kind!r}, which this eyespot does not know. Upgrade eyespot.")
    return CLASSES[kind]
