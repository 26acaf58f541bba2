"""`eyespot compile`."""

import importlib
import pkgutil
import sys
import time

import eyespot
from eyespot._native.cache import cache_folder
from eyespot._native.jit import KERNELS
from eyespot.errors import EyespotError


def command() -> None:
    """Compile every kernel for this processor ahead of time, so that no later run waits.

    Examples:
        eyespot compile
    """
    started = time.perf_counter()
    for module in pkgutil.walk_packages(eyespot.__path__, "eyespot."):
        source = module.module_finder.find_spec(module.name, None).loader.get_source(module.name)  # type: ignore[union-attr]
        # Modules without kernels are left alone, as some of them need extras.
        if "\n@kernel\n" in source:
            importlib.import_module(module.name)
    for number, kernel in enumerate(KERNELS, 1):
        kernel.compile()
        if sys.stderr.isatty():
            print(f"\r{number} of {len(KERNELS)}", end="\r", file=sys.stderr)
    if not any(cache_folder().glob("eyespot.*")):
        raise EyespotError(
            f"{cache_folder()} cannot be written. Set EYESPOT_CACHE to a folder that can."
        )
    seconds = time.perf_counter() - started
    print(f"{len(KERNELS)} kernels are ready in {cache_folder()}, after {seconds:.0f} s.")
