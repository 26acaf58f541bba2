"""Set up `.venv` on first use, then run the demo, the tests or the linters in it.

python scripts/run.py demo | test | lint [arguments]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
TASKS = {
    "demo": (".", [["eyespot", "demo"]]),
    "test": (".[test]", [["pytest", "-n", "logical", "--maxprocesses", "4", "--dist", "loadfile"]]),
    "lint": (
        ".[all,lint]",
        [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    ),
}


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("eyespot needs Python 3.11 or newer.")
    package, commands = TASKS[sys.argv[1]]
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    print(f"Installing {package} in {ENVIRONMENT}", file=sys.stderr, flush=True)
    install = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", package]
    for command in [
        install,
        *([PROGRAMS / name, *rest, *sys.argv[2:]] for name, *rest in commands),
    ]:
        if status := subprocess.run(command, cwd=ROOT).returncode:
            sys.exit(status)


if __name__ == "__main__":
    main()
