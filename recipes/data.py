"""Where the public data sets lie. docs/benchmarks/sources.md says where each comes from."""

import os
from pathlib import Path

DATA = Path(os.environ.get("EYESPOT_DATA") or Path(__file__).parents[2] / "shared" / "data")
