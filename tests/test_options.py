"""Options have one name and type in all methods, and a wrong one is refused by its cause."""

import dataclasses
from collections import defaultdict
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import numpy as np
import pytest

import eyespot
from benchmarks.cast import made_up_cast, made_up_face, write_cast
from eyespot._fields import misfit
from eyespot.methods import BY_NAME, DETECTOR_METHODS


def settings_of(method):
    return BY_NAME[method].detector_trainer().Settings


def plain_types(annotation):
    """Without ranges and None, and with whole numbers taken for numbers."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return plain_types(members[0])
    if origin in (Union, UnionType, Literal):
        kinds = map(type, members) if origin is Literal else members
        return frozenset().union(*map(plain_types, kinds))
    return frozenset({float if annotation is int else origin or annotation}) - {NoneType}


def test_an_option_has_the_same_type_in_every_method():
    types = defaultdict(set)
    for method in DETECTOR_METHODS:
        for field in dataclasses.fields(settings_of(method)):
            types[field.name].add(plain_types(field.type))
    assert {name: kinds for name, kinds in types.items() if len(kinds) > 1} == {}


@pytest.mark.parametrize("method", DETECTOR_METHODS)
def test_the_defaults_lie_in_their_own_ranges(method):
    settings = settings_of(method)()
    assert misfit(settings, vars(settings)) is None


def test_numpy_values_and_lists_are_accepted():
    options = {"window": [np.int64(24), 24], "mirror": np.True_, "tilt": np.float32(3)}
    assert misfit(settings_of("haar"), options) is None


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (None, {"window": 28}, "no option 'window'. It has: .*, size, "),
        ("haar", {"degrees": 5}, "no option 'degrees'. It has: .*tilt"),
        ("dpm", {"mined": 5}, "no option 'mined'. It has: .*hard_negatives"),
        ("hog", {"colour": "grey"}, "colour must be true or false, not 'grey'"),
        ("lbp", {"window": 24}, "window must be 2 values, each a whole number from 6 to 128"),
        ("lbp", {"window": (8, 8), "margin": 3}, "no room"),
        ("haar", {"boosting": "logit"}, "one of 'gentle', 'real', 'discrete'"),
        ("haar", {"min_size": 50, "max_size": 20}, "above max_size"),
        ("dpm", {"cost": np.inf}, "cost must be a number above 0"),
        ("dpm", {"parts": 2.5}, "parts must be a whole number from 0 to 32"),
        ("channels", {"effort": np.nan}, "effort must be a number from 0.05 to 20"),
        ("network", {"turns": 3}, "turns must be one of 1, 2, 4 or None"),
        ("context", {"detector": 3}, "detector must be a detector"),
    ],
)
def test_a_wrong_option_is_refused_before_the_data_is_read(method, options, message):
    with pytest.raises(eyespot.InputError, match=message):
        eyespot.train("absent", method=method, **options)


def test_more_false_accepts_name_more_strangers(tmp_path):
    folder = write_cast(made_up_cast(), tmp_path)
    strangers = [made_up_face(person, shot) for person in range(6, 12) for shot in range(3)]

    def named(share):
        model = eyespot.train_classifier(folder, method="eigenfaces", false_accepts=share)
        return sum(model.classify(face).class_name != "unknown" for face in strangers)

    assert named(0.01) < named(0.5)
