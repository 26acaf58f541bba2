"""The direction of a vector, for kernels."""

from eyespot._native import simd
from eyespot._native.jit import inline
from eyespot._native.simd import Vector


@inline
def turns(dx: Vector, dy: Vector) -> Vector:
    """The angle of float lanes in whole turns, 0 to 1, clockwise from the right; to 0.01 degree."""
    across, down = abs(dx), abs(dy)
    ratio = simd.minimum(across, down) / (simd.maximum(across, down) + 1e-20)
    square = ratio * ratio
    tail = simd.fma(simd.fma(square, -0.00705479, 0.02476111), square, -0.05185402)
    angle = ratio * simd.fma(tail, square, 0.15912118)
    angle = simd.where(down > across, 0.25 - angle, angle)
    angle = simd.where(dx < 0.0, 0.5 - angle, angle)
    return simd.where(dy < 0.0, 1.0 - angle, angle)
