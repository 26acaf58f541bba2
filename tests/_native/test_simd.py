import numpy as np
import pytest

from eyespot._native import simd
from eyespot._native.jit import In, Out, Out2, f32, i16, i32, kernel, u8, u16
from eyespot._native.simd import (
    LANES8,
    LANES16,
    LANES32,
    convert,
    gather_pairs,
    load,
    store,
    transpose_tiles,
)

pytestmark = pytest.mark.kernels
rng = np.random.default_rng(0)


@kernel
def on_bytes(a: In[u8], b: In[u8], out: Out2[u8]) -> int:
    x, y = load(a, 0, LANES8), load(b, 0, LANES8)
    store(out, 0, x + y)
    store(out, LANES8, simd.add_saturated(x, y))
    store(out, 2 * LANES8, simd.subtract_saturated(x, y))
    store(out, 3 * LANES8, simd.average(x, y))
    store(out, 4 * LANES8, simd.where(x > y, x, y >> 1))
    store(out, 5 * LANES8, simd.permute_bytes(x, y & 15))
    return simd.count_bits(simd.bits(x > y))


def test_bytes_wrap_saturate_and_compare_unsigned():
    a, b = rng.integers(256, size=(2, LANES8), dtype=u8)
    out, (x, y) = np.zeros((6, LANES8), u8), np.array([a, b], int)
    assert on_bytes(a, b, out) == (a > b).sum()
    looked_up = a[np.arange(LANES8) // 16 * 16 + y % 16]
    sums = [(x + y) % 256, (x + y).clip(0, 255), (x - y).clip(0), (x + y + 1) // 2]
    assert (out == [*sums, np.where(a > b, a, b // 2), looked_up]).all()


@kernel
def on_words(a: In[i16], b: In[i16], high: Out[i16], dots: Out[i32]) -> None:
    store(high, 0, simd.multiply_high(load(a, 0, LANES16), load(b, 0, LANES16)))
    store(dots, 0, simd.dot_pairs(load(a, 0, LANES16), load(b, 0, LANES16)))


def test_words_multiply_with_their_signs():
    a, b = rng.integers(-30000, 30000, size=(2, LANES16), dtype=i16)
    high, dots, product = np.zeros(LANES16, i16), np.zeros(LANES32, i32), a.astype(int) * b
    on_words(a, b, high, dots)
    assert (high == product >> 16).all()
    assert (dots == product.reshape(-1, 2).sum(1)).all()


@kernel
def on_floats(a: In[f32], order: In[i32], out: Out2[f32]) -> float:
    x = load(a, 0, LANES32)
    store(out, 0, simd.rint(x))
    store(out, LANES32, convert(convert(x, i32), f32))
    store(out, 2 * LANES32, simd.permute(x, load(order, 0, LANES32)))
    return simd.largest(x) - simd.smallest(x)


def test_floats_round_cut_and_move():
    a, order = np.arange(LANES32, dtype=f32) / 2 - 3, rng.permutation(LANES32).astype(i32)
    out = np.zeros((3, LANES32), f32)
    assert on_floats(a, order, out) == np.ptp(a)
    assert (out == [np.rint(a), np.trunc(a), a[order]]).all()


@kernel
def on_tiles(source: In[u8], target: Out[u8], places: In[i32], pairs: Out[u16]) -> None:
    transpose_tiles(source, (0, 16, 256), target, (0, 32, 16), 2)
    store(pairs, 0, gather_pairs(source, load(places, 0, 4)))


def test_tiles_transpose_and_pairs_gather():
    source, places = rng.integers(256, size=512, dtype=u8), np.array([0, 7, 510, 3], i32)
    target, pairs = np.zeros(512, u8), np.zeros(4, u16)
    on_tiles(source, target, places, pairs)
    assert (target.reshape(16, 32) == source.reshape(32, 16).T).all()
    assert (pairs == source[places] + 256 * source[places + 1].astype(int)).all()


def test_a_wrong_argument_is_named_instead_of_compiled_for():
    with pytest.raises(TypeError, match="b is"):
        on_bytes(np.zeros(LANES8, u8), np.zeros(LANES8, f32), np.zeros((6, LANES8), u8))
