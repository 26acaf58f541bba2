"""What `--help` prints: the options in groups, each with a word for its value, and examples."""

import inspect
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand

_EXAMPLES = "\n\nExamples:\n"
_USUAL_GROUP = "Options"


class Command(TyperCommand):
    """Its function's docstring ends with "Examples:", and below that a command a line."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        needed = [_term(param, longest=True) for param in self._options if param.required]
        return [*map(_term, self._arguments), *needed, "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        summary, _, examples = inspect.cleandoc(self.help or "").partition(_EXAMPLES)
        formatter.write_usage(ctx.command_path, " ".join(self.collect_usage_pieces(ctx)))
        formatter.write_paragraph()
        formatter.write_text(summary)
        with formatter.section("Examples"):
            for line in examples.splitlines():
                formatter.write(f"  {line.strip()}\n")
        for title, rows in self.sections(ctx).items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=26)

    def sections(self, ctx: Any) -> dict[str, list[tuple[str, str]]]:
        """For each heading, its terms and what they mean."""
        groups = defaultdict(list, Arguments=list(map(_row, self._arguments)))
        for param in self._options:
            groups[param.rich_help_panel or _USUAL_GROUP].append(_row(param))
        return groups

    @property
    def _arguments(self) -> list[Any]:
        return [param for param in self.params if param.param_type_name == "argument"]

    @property
    def _options(self) -> list[Any]:
        return [param for param in self.params if param.param_type_name == "option"]


def _term(param: Any, *, longest: bool = False) -> str:
    if param.param_type_name == "argument":
        word = (param.metavar or param.name.upper()) + "..." * (param.nargs != 1)
        return word if param.required else f"[{word}]"
    if param.is_flag:
        return ", ".join(param.secondary_opts if param.default is True else param.opts)
    names = sorted(param.opts, key=len)
    return f"{names[-1] if longest else ', '.join(names)} {param.metavar}"


def _row(param: Any) -> tuple[str, str]:
    text = param.help or ""
    if param.default not in (None, "") and not isinstance(param.default, bool | tuple | list):
        text += f" [default: {param.default}]"
    return _term(param), text
