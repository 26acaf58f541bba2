"""What the tests share: places, drawn data and small fake models."""

from pathlib import Path

TESTS = Path(__file__).parents[1]
ROOT = TESTS.parent
RELEASED = TESTS / "saved" / "v1"
"""Files of format version 1, as they were saved then. They are never made again."""
