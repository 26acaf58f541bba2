"""A method's own settings, as `--set` takes them and as `eyespot train --help` lists them."""

import dataclasses
import inspect
import json
import re
from typing import Any

from eyespot import api
from eyespot.cli.help import Command
from eyespot.errors import InputError
from eyespot.methods import BY_NAME

_ATTRIBUTE = re.compile(r"^    (\w+(?:, \w+)*): (.*(?:\n {8}.*)*)", re.MULTILINE)


def parse_settings(pairs: list[str]) -> dict[str, Any]:
    """`key=value` pairs; a value is read as JSON where it can be, and a list has commas."""

    def value_of(text: str) -> Any:
        try:
            return json.loads({"none": "null"}.get(text.lower(), text.lower()))
        except ValueError:
            return tuple(map(value_of, text.split(","))) if "," in text else text

    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--set takes key=value, not {wrong[0]!r}.")
    split = (pair.split("=", 1) for pair in pairs)
    settings = {key.strip().replace("-", "_"): value_of(text.strip()) for key, text in split}
    if own := settings.keys() & inspect.signature(api.train).parameters:
        raise InputError(f"{min(own)} has an option of its own; see eyespot train --help.")
    return settings


def described(settings: Any) -> list[tuple[str, str]]:
    """The keys of a dataclass of settings with their defaults, and what its docstrings say."""
    lines: dict[str, str] = {}
    for kind in reversed(settings.__mro__):
        for keys, text in _ATTRIBUTE.findall(inspect.cleandoc(kind.__doc__ or "")):
            lines |= dict.fromkeys(keys.split(", "), " ".join(text.replace("`", "").split()))
    terms: dict[str, list[str]] = {}
    for field in dataclasses.fields(settings):
        terms.setdefault(lines.get(field.name, ""), []).append(_with_default(field))
    return [(", ".join(own), text[:1].upper() + text[1:]) for text, own in terms.items()]


def _with_default(field: dataclasses.Field) -> str:
    if field.default in (None, dataclasses.MISSING):
        return field.name
    values = field.default if isinstance(field.default, tuple) else [field.default]
    return f"{field.name}={','.join(str(value).lower() for value in values)}"


class TrainCommand(Command):
    """Its help also lists the settings of the method that is named, or of the default's two."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = re.search(r"--method[= ](\S+)", " ".join(args))
        ctx.meta["methods"] = [named[1]] if named and named[1] in BY_NAME else api.CANDIDATES
        return list(super().parse_args(ctx, args))

    def sections(self, ctx: Any) -> dict[str, list[tuple[str, str]]]:
        sections = super().sections(ctx)
        for method in (BY_NAME[name] for name in ctx.meta["methods"]):
            title = f"Keys of --set for {method.name}"
            if method.detector:
                sections[title] = described(method.detector_trainer().Settings)
            if method.classifier:
                own = described(method.classifier_trainer().ClassifierSettings)
                sections[f"{title}, as a classifier"] = own
        return sections
