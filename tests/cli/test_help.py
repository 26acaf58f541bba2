"""Every command's help is fit to read, and its examples name real options."""

import re

import pytest

from eyespot.cli.main import COMMANDS
from eyespot.cli.settings import described
from eyespot.methods import METHODS

GROUPS = {"search": ("index", "query"), "models": ("list", "fetch")}
LEAVES = [f"{name} {own}".strip() for name in COMMANDS for own in GROUPS.get(name, [""])]


@pytest.mark.parametrize("command", LEAVES)
def test_it_shows_no_types_and_has_an_example(cli, command):
    status, out, _ = cli(*command.split(), "--help")
    assert status == 0 and not re.search(r"<\w|\{\w|None", out)
    examples = re.findall(rf"^  eyespot {command}\b(.*)", out, re.MULTILINE)
    listed = " ".join(re.findall(r"^  (-.*?)(?:  |$)", out, re.MULTILINE)).replace(",", " ").split()
    used = {word for example in examples for word in example.split() if word.startswith("-")}
    assert examples and used <= set(listed)


def test_a_slip_shows_the_usage_in_the_same_words(cli):
    status, _, errors = cli("train")
    assert status == 2 and "eyespot train DATA... --output MODEL [OPTIONS]" in errors


def test_train_lists_the_keys_of_the_method_that_is_named(cli):
    usual, haar = cli("train", "--help")[1], cli("train", "--method", "haar", "--help")[1]
    assert "picture_size" in usual and "tilt=8.0" in usual and "max_stages" not in usual
    assert "max_stages" in haar and "picture_size" not in haar


def test_every_key_is_explained():
    kinds = [method.detector_trainer().Settings for method in METHODS if method.detector]
    kinds += [own.classifier_trainer().ClassifierSettings for own in METHODS if own.classifier]
    assert [
        (own.__module__, keys) for own in kinds for keys, text in described(own) if not text
    ] == []
