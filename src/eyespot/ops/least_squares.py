"""Weighted least squares with up to eight unknowns, for kernels."""

from eyespot._native import simd
from eyespot._native.jit import Out, f64, inline
from eyespot._native.simd import item, load, put, store

# A row of the normal equations: the unknowns, then the right-hand side.
_ROW = 16

WORK = 9 * _ROW
"""The length of the array that holds a problem."""


@inline
def clear(work: Out[f64], damping: float) -> None:
    """Start a problem in which `damping` draws every unknown toward zero."""
    for row in range(8):
        store(work, row * _ROW, simd.splat(0.0, _ROW))
        put(work, row * _ROW + row, damping)


@inline
def add_equation(work: Out[f64], weight: float, terms: tuple) -> None:
    """`terms` are eight coefficients and the right-hand side."""
    for column in range(9):
        put(work, 8 * _ROW + column, terms[column])
    equation = load(work, 8 * _ROW, 8)
    for row in range(8):
        factor = weight * terms[row]
        store(work, row * _ROW, simd.fma(equation, factor, load(work, row * _ROW, 8)))
        put(work, row * _ROW + 8, item(work, row * _ROW + 8) + factor * terms[8])


@inline
def solve(work: Out[f64], unknowns: int, smallest_pivot: float) -> bool:
    """Gauss-Jordan elimination; normal equations need no row exchanges."""
    for pivot in range(unknowns):
        value = item(work, pivot * _ROW + pivot)
        if not value > smallest_pivot:
            return False
        unit = load(work, pivot * _ROW, _ROW) * (1.0 / value)
        for row in range(unknowns):
            rest = load(work, row * _ROW, _ROW) - unit * item(work, row * _ROW + pivot)
            store(work, row * _ROW, rest)
        store(work, pivot * _ROW, unit)
    return True


@inline
def solution(work: Out[f64], unknown: int) -> float:
    return item(work, unknown * _ROW + 8)
