"""Pictures of more than 8 bits equal their 8-bit copy, whatever a few pixels hold."""

import struct

import av
import numpy as np
import pytest
from PIL import PngImagePlugin
from support.spots import Spots, save, save_pages, scene

from eyespot import InputError, read_image, read_video
from eyespot.io.images import as_pixels

GREY = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
DIM = GREY // 8
FLAWS = {
    "pixel": np.s_[7, 9],
    "scattered": np.s_[3::11, 5::13],
    "column": np.s_[:, 30],
    "patch": np.s_[20:25, 20:25],
}


def twelve_bits(pixels):
    return pixels.astype(np.uint16) << 4


def changed(values, place, value):
    values = values.copy()
    values[place] = value
    return values


@pytest.mark.parametrize("value", [5000, 65535])
@pytest.mark.parametrize("flaw", FLAWS)
def test_hot_pixels_are_white_and_change_no_other(tmp_path, flaw, value):
    deep, expected = changed(twelve_bits(GREY), FLAWS[flaw], value), changed(GREY, FLAWS[flaw], 255)
    for given in (deep, *(save(tmp_path / f"a.{end}", deep) for end in ("png", "tif", "pgm"))):
        assert np.array_equal(as_pixels(given), expected)


def test_a_few_bright_cells_on_a_dark_ground_keep_their_depth():
    cells = changed(DIM // 4, np.s_[40:48, 40:48], 200)
    assert np.array_equal(as_pixels(twelve_bits(cells)), cells)


@pytest.mark.parametrize(("gain", "offset"), [(1 / 255, 0), (0.2, 280)], ids=["unit", "kelvin"])
@pytest.mark.parametrize(("value", "shade"), [(-9999, 0), (-3.4e38, 0), (np.nan, 0), (1e6, 255)])
def test_no_data_in_a_float_file_changes_no_other_pixel(tmp_path, gain, offset, value, shade):
    place = np.s_[7, 9] if shade else np.s_[:40]
    values = changed((GREY * gain + offset).astype(np.float32), place, value)
    assert np.array_equal(as_pixels(save(tmp_path / "a.tif", values)), changed(GREY, place, shade))


@pytest.mark.parametrize("value", [-1, 5000])
def test_a_stated_no_data_value_is_black(tmp_path, value):
    values = changed(GREY + np.float32(900), np.s_[:60], value)
    path = save(tmp_path / "a.tif", values, tiffinfo={42113: str(value)})
    assert np.array_equal(as_pixels(path), changed(GREY, np.s_[:60], 0))


def test_a_dim_picture_stays_dim_at_a_stated_depth(tmp_path):
    deep, significant = twelve_bits(DIM), PngImagePlugin.PngInfo()
    significant.add(b"sBIT", struct.pack("B", 12))
    (tmp_path / "a.pgm").write_bytes(b"P5 160 120 4095 " + deep.astype(">u2").tobytes())
    for path in (
        tmp_path / "a.pgm",
        save(tmp_path / "a.png", deep << 4, pnginfo=significant),
        save(tmp_path / "a.tif", deep, tiffinfo={281: 4095}),
        save(tmp_path / "ome.tif", deep, description='<Pixels SignificantBits="12"/>'),
    ):
        assert np.array_equal(as_pixels(path), DIM), path
    assert np.array_equal(as_pixels(deep, bit_depth=12), DIM)
    assert np.array_equal(read_image(save(tmp_path / "b.png", deep), bit_depth=12)[..., 0], DIM)
    with pytest.raises(InputError, match="8 to 16"):
        as_pixels(deep, bit_depth=40)


def test_a_stream_keeps_one_scale():
    bright, dim = (twelve_bits(scene((8, 8, 40, 40, 0, level))) for level in (255, 60))
    counts = [len(Spots(threshold=0).detect(dim, bit_depth=depth)) for depth in (None, 12)]
    assert counts == [2, 0]
    stream = Spots(threshold=0).stream(track=False)
    assert [len(stream.detect(frame)) for frame in (bright, dim, bright)] == [1, 0, 1]


def test_pages_and_frames_of_a_file_share_one_scale(tmp_path):
    frames = [twelve_bits(each) for each in (DIM, GREY, DIM)]
    save_pages(tmp_path / "a.tif", frames)
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25, width=160, height=120, pix_fmt="gray16le")
        for frame in [*(av.VideoFrame.from_ndarray(each, "gray16le") for each in frames), None]:
            container.mux(stream.encode(frame))
    for name in ("a.tif", "a.mkv"):
        assert np.array_equal(np.array([*read_video(tmp_path / name)])[..., 1], [DIM, GREY, DIM])


@pytest.mark.parametrize(("format", "channels"), [("rgba64be", 4), ("ya16be", 2)])
def test_deep_pictures_with_alpha(tmp_path, format, channels):
    alpha = changed(np.full(GREY.shape, 65535), np.s_[:9], 0)
    values = np.dstack([twelve_bits(GREY)] * (channels - 1) + [alpha]).astype(">u2")
    coder = av.CodecContext.create("png", "w")
    coder.width, coder.height, coder.pix_fmt = 160, 120, format
    frame = av.VideoFrame(160, 120, format)
    frame.planes[0].update(values.tobytes())
    (tmp_path / "a.png").write_bytes(bytes((coder.encode(frame) + coder.encode(None))[0]))
    assert np.array_equal(read_image(tmp_path / "a.png")[..., 2], changed(GREY, np.s_[:9], 255))
