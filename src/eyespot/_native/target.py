"""What the processor that we compile for can do."""

import os

from llvmlite import binding
from numba.core import codegen, config


def _features() -> str:
    """Those that Numba compiles for, which a virtual machine or a variable may have cut down."""
    host = codegen.get_host_cpu_features()
    if config.CPU_FEATURES is None:
        return str(host)
    named = config.CPU_NAME not in (None, "generic", "x86-64")
    # A processor given by name alone, such as haswell, implies its features.
    return config.CPU_FEATURES or ("+avx2" if named and "+avx2" in host else "")


_FEATURES = set(_features().split(","))
# LLVM drops a feature if one that it builds on is missing, whatever the processor says of it.
AVX2 = "+avx2" in _FEATURES and "-avx" not in _FEATURES
AVX512 = AVX2 and "+avx512bw" in _FEATURES and "-avx512f" not in _FEATURES
VNNI = (AVX512 and {"+avx512vnni", "+avx512vl"} <= _FEATURES) or (
    AVX2 and not AVX512 and "+avxvnni" in _FEATURES
)
NEON = binding.get_process_triple().startswith(("aarch64", "arm64"))

# NEON works on pairs of its 32 registers. Any width compiles anywhere, so the variable lets one
# machine test both.
VECTOR_BYTES = {"32": 32, "64": 64}[
    os.environ.get("EYESPOT_VECTOR_BYTES") or ("64" if AVX512 else "32")
]
