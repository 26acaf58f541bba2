"""The built-in models, each beside its card."""

from pathlib import Path

DETECTORS = ("face", "person")


def built_in(name: str) -> Path:
    """The file of a built-in model."""
    return Path(__file__).with_name(f"{name}.safetensors")
