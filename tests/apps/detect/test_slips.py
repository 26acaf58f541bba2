"""What a newcomer types by mistake gets one line that says what would work."""

import pytest
from support.spots import save, scene

from eyespot.files import replacing


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("detect photo.jpg face", "Name the model first"),
        ("evaluate . spots", "Name the model first"),
        ("detect mine photo.jpg", "Did you mean mine.safetensors?"),
        ("train . --output spots/a.safetensors", "a.safetensors cannot be written"),
        ("train . --classifier --resume --output a.safetensors", "--resume does not apply"),
    ],
)
def test_a_slip_is_named(here, cli, words, message):
    (here / "mine.safetensors").touch()
    status, _, err = cli(*words.split())
    assert (status, err.count("\n")) == (1, 1) and message in err


def test_a_name_may_start_with_a_tilde(here, detect):
    save(here / "~a.png", scene((16, 16, 48, 32)))
    assert [row["source"] for row in detect("~a.png", "--annotate", "~b")] == ["~a.png"]
    assert (here / "~b" / "~a.png").is_file()


def test_the_short_option_for_help(cli):
    assert "--min-size" in cli("detect", "-h")[1]


def test_a_failed_write_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(OSError, match=r"a\.png"), replacing(tmp_path / "a.png") as scratch:
        scratch.read_bytes()
