import pytest
from support.label_files import BOXES, picture


@pytest.fixture
def folder(tmp_path):
    """A folder with the pictures of `BOXES`."""
    for name in BOXES:
        picture(tmp_path / "cones" / name)
    return tmp_path / "cones"
