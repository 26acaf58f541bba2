"""One frame of tracking by detection: predict each object, pair it with a box, and correct it.

An object is a Kalman filter at constant speed. Both axes share one covariance, which is relative
to the object's size.
"""

from eyespot._native import simd
from eyespot._native.jit import In2, Out, Out2, f32, f64, i64, inline, kernel
from eyespot._native.simd import Vector, load, store

BLOCK = 16
"""The detections' rows are padded to a multiple of this."""

# The columns of an object. A detection has the first five as rows, and then whether it is sure.
X, Y, WIDTH, HEIGHT, CLASS, TRACK_ID, SERIAL, HITS, MISSED, SPEED_X, SPEED_Y = range(11)
_PLACE_SPREAD, _CROSS_SPREAD, _SPEED_SPREAD, COLUMNS = range(11, 15)
SURE = 5

# These were chosen within the first half of PETS 2009.
# Standard deviations, as shares of the object's size: a detected box's error, the change of
# speed in one frame, and the speed of an object that has only just appeared.
_BOX_NOISE, _ACCELERATION, _FIRST_SPEED = 0.06, 0.02, 0.3
_SIZE_FOLLOWS = 0.4
"""The share of the way to a detection's size that an object's size goes."""
# The least overlap for a sure detection, for a weak one, and for boxes grown to twice their size.
_SURE_OVERLAP, _WEAK_OVERLAP, _GROWN_OVERLAP = 0.2, 0.4, 0.15
# An object that was never sure ends after this many frames without a detection.
_UNSURE_GAP = 1


@inline
def _predict(objects: Out2[f64], n: int) -> None:
    objects[n, X] += objects[n, SPEED_X]
    objects[n, Y] += objects[n, SPEED_Y]
    cross, speed, noise = objects[n, _CROSS_SPREAD], objects[n, _SPEED_SPREAD], _ACCELERATION**2
    objects[n, _PLACE_SPREAD] += 2 * cross + speed + noise
    objects[n, _CROSS_SPREAD] += speed + noise / 2
    objects[n, _SPEED_SPREAD] += noise
    objects[n, MISSED] += 1


@inline
def _correct(objects: Out2[f64], n: int, boxes: In2[f32], row: int) -> None:
    place, cross = objects[n, _PLACE_SPREAD], objects[n, _CROSS_SPREAD]
    place_gain, speed_gain = place / (place + _BOX_NOISE**2), cross / (place + _BOX_NOISE**2)
    for axis in range(2):
        error = boxes[X + axis, row] - objects[n, X + axis]
        objects[n, X + axis] += place_gain * error
        objects[n, SPEED_X + axis] += speed_gain * error
        growth = boxes[WIDTH + axis, row] - objects[n, WIDTH + axis]
        objects[n, WIDTH + axis] += _SIZE_FOLLOWS * growth
    objects[n, _PLACE_SPREAD] -= place_gain * place
    objects[n, _CROSS_SPREAD] -= place_gain * cross
    objects[n, _SPEED_SPREAD] -= speed_gain * cross
    objects[n, MISSED] = 0


@inline
def _start(objects: Out2[f64], n: int, boxes: In2[f32], row: int, serial: int) -> None:
    for column in range(COLUMNS):
        objects[n, column] = boxes[column, row] if column <= CLASS else 0.0
    objects[n, SERIAL] = serial
    objects[n, _PLACE_SPREAD], objects[n, _SPEED_SPREAD] = _BOX_NOISE**2, _FIRST_SPEED**2


@inline
def _row(boxes: In2[f32], row: int, at: int) -> Vector:
    return load(boxes, row * boxes.shape[1] + at, BLOCK)


@inline
def _shared(apart: Vector, sides: Vector, side: float) -> Vector:
    return simd.maximum(simd.minimum((sides + side) * 0.5 - apart, simd.minimum(sides, side)), 0.0)


@inline
def _overlap(objects: Out2[f64], n: int, boxes: In2[f32], at: int, nearer: float) -> Vector:
    """Intersection over union; bringing boxes `nearer` is the same as growing them."""
    width, height = _row(boxes, WIDTH, at), _row(boxes, HEIGHT, at)
    shared = _shared(abs(_row(boxes, X, at) - objects[n, X]) * nearer, width, objects[n, WIDTH])
    shared *= _shared(abs(_row(boxes, Y, at) - objects[n, Y]) * nearer, height, objects[n, HEIGHT])
    return shared / (width * height + objects[n, WIDTH] * objects[n, HEIGHT] - shared + 1e-9)


@inline
def _gain(objects: Out2[f64], n: int, boxes: In2[f32], at: int) -> Vector:
    """A pair's rank plus its overlap, or zero. Surer pairs rank higher, as in ByteTrack."""
    tight = _overlap(objects, n, boxes, at, 1.0)
    gain = simd.where(tight > _WEAK_OVERLAP, tight, 0.0)
    if objects[n, TRACK_ID]:
        loose, sure = _overlap(objects, n, boxes, at, 0.5), _row(boxes, SURE, at) > 0.0
        gain = simd.where(tight > _WEAK_OVERLAP, tight + 2.0, 0.0)
        gain = simd.maximum(gain, simd.where(sure & (loose > _GROWN_OVERLAP), loose + 1.0, 0.0))
        gain = simd.where(sure & (tight > _SURE_OVERLAP), tight + 3.0, gain)
    return simd.where(_row(boxes, CLASS, at) == objects[n, CLASS], gain, 0.0)


@inline
def _pair(
    objects: Out2[f64],
    live: int,
    boxes: In2[f32],
    owners: Out[i64],
    bids: Out[f32],
    wishes: Out2[f64],
) -> bool:
    """Join each free object and box that are one another's best; false if none are left."""
    for at in range(0, len(bids), BLOCK):
        store(bids, at, simd.splat(f32(0), BLOCK))
    for n in range(live):
        best, choice = f32(0), 0
        for at in range(0, len(bids) if objects[n, MISSED] else 0, BLOCK):
            gain = simd.where(load(owners, at, BLOCK) < 0, _gain(objects, n, boxes, at), 0.0)
            if simd.bits(gain > 0.0):
                store(bids, at, simd.maximum(gain, load(bids, at, BLOCK)))
                if simd.largest(gain) > best:
                    best = simd.largest(gain)
                    choice = at + simd.lowest_bit(simd.bits(gain == best))
        wishes[n, 0], wishes[n, 1] = best, choice
    joined = False
    for n in range(live):
        row = int(wishes[n, 1])
        if wishes[n, 0] > 0 and wishes[n, 0] == bids[row] and owners[row] < 0:
            owners[row], joined = n, True
            _correct(objects, n, boxes, row)
    return joined


@kernel
def advance(
    objects: Out2[f64],
    live: int,
    max_gap: int,
    boxes: In2[f32],
    counters: Out[i64],
    owners: Out[i64],
    bids: Out[f32],
    wishes: Out2[f64],
    numbers: Out2[i64],
) -> int:
    """Take one frame's boxes, and give the new number of live objects.

    `objects` has room for the live ones and the boxes. `counters` holds the last track id and the
    last serial number given out; `numbers` gets both for each box, and its object's sure hits.
    """
    kept = 0
    for n in range(live):
        if objects[n, MISSED] <= (max_gap if objects[n, TRACK_ID] else min(max_gap, _UNSURE_GAP)):
            for column in range(COLUMNS):
                objects[kept, column] = objects[n, column]
            _predict(objects, kept)
            kept += 1
    for row in range(len(owners)):
        owners[row] = -1 if row < numbers.shape[1] else 0
    while _pair(objects, kept, boxes, owners, bids, wishes):
        pass
    for row in range(numbers.shape[1]):
        n = owners[row]
        if n < 0:
            counters[1] += 1
            n, kept = kept, kept + 1
            _start(objects, n, boxes, row, counters[1])
        if boxes[SURE, row] and not objects[n, TRACK_ID]:
            counters[0] += 1
            objects[n, TRACK_ID] = counters[0]
        numbers[0, row], numbers[1, row] = objects[n, TRACK_ID], objects[n, SERIAL]
        objects[n, HITS] += boxes[SURE, row]
        numbers[2, row] = objects[n, HITS]
    return kept
