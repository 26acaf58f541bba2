"""Explicit vectors for kernels: one source compiles to AVX-512, AVX2 and NEON.

A vector has any element type and any constant number of lanes. `LANES8`, `LANES16`, `LANES32` and
`LANES64` fill one register with elements of that many bits; wider vectors take several registers.
Vectors have `+ - * / & | ^ << >> ~ abs` and comparisons, which give masks. Lane counts and lane
orders must be literals or module-level constants, not expressions.

Memory is addressed by element index into a contiguous array of any shape. Nothing is checked
unless NUMBA_BOUNDSCHECK=1, so callers pad their buffers for the last, partly used vector.
"""

from typing import Any

from eyespot._native.simd.arithmetic import (
    add_saturated,
    average,
    dot_pairs,
    floor,
    fma,
    maximum,
    minimum,
    multiply_high,
    rint,
    sqrt,
    subtract_saturated,
    where,
)
from eyespot._native.simd.bytewise import (
    add_many_quads,
    add_quads,
    join_halves,
    to_seven_bits,
    weigh_pairs,
)
from eyespot._native.simd.lanes import interleave, join, permute, permute_bytes, shuffle, take
from eyespot._native.simd.making import convert, iota, reinterpret, splat
from eyespot._native.simd.memory import (
    atomic_add,
    gather,
    gather_pairs,
    item,
    load,
    load_repeated,
    put,
    store,
    transpose_tiles,
)
from eyespot._native.simd.reducing import (
    bits,
    count_bits,
    lane,
    largest,
    lowest_bit,
    smallest,
    total,
)
from eyespot._native.target import VECTOR_BYTES

LANES8, LANES16, LANES32, LANES64 = (VECTOR_BYTES // size for size in (1, 2, 4, 8))

Vector = Any
"""For annotating `@inline` helpers."""
