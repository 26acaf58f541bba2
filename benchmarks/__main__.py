"""Run eyespot beside its peers, on one thread unless a table says otherwise."""

import argparse
import importlib
import os
import pkgutil
from contextlib import suppress
from pathlib import Path

from benchmarks import manual, results


def main():
    suites = [suite.name for suite in pkgutil.iter_modules([str(Path(__file__).parent / "suites")])]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="SUITE[.TABLE]", help=f"all by default: {', '.join(suites)}"
    )
    parser.add_argument(
        "--record", action="store_true", help="store the figures, and write them into the manual"
    )
    parser.add_argument(
        "--replace",
        action="store_true",
        help="without AVX-512, record in place of the main table and not beside it",
    )
    arguments = parser.parse_args()
    for variable in ("EYESPOT_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"
    import cv2

    cv2.setNumThreads(1)
    for name in arguments.names or suites:
        suite, _, wanted = name.partition(".")
        tables = {
            t.__name__: t for t in importlib.import_module(f"benchmarks.suites.{suite}").TABLES
        }
        if wanted and wanted not in tables:
            parser.error(f"{suite} has these tables: {', '.join(tables)}")
        for table in [tables[wanted]] if wanted else tables.values():
            table()
            if arguments.record:
                record(f"{suite}.{table.__name__}", replace=arguments.replace)


def record(name, *, replace):
    from eyespot._native.target import VECTOR_BYTES

    some_rows = any(f"EYESPOT_BENCHMARK_{kind}" in os.environ for kind in ("METHODS", "SUITES"))
    if VECTOR_BYTES != 64 and replace:
        for table in results.printed:
            table["title"] += results.WITH_AVX2
    elif VECTOR_BYTES != 64:
        name += "@avx2"
    results.record(name, some_rows=some_rows)
    with suppress(KeyError):  # A summary may need a table that is measured later in this run.
        manual.write_pages()


if __name__ == "__main__":
    main()
