"""The quick readers of JPEG and PNG give Pillow's pixels, or leave the file to it."""

import io
import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from eyespot import InputError, read_image
from eyespot.io import jpeg, png
from eyespot.io.images import image_size, read_pixels

pytestmark = pytest.mark.kernels
ROUNDS = int(os.environ.get("EYESPOT_FUZZ_ROUNDS", "150"))


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def packed(pixels, format, **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def png_of(rows, width, colour):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, len(rows), 8, colour))
    data = zlib.compress(rows.tobytes())
    parts = chunk(b"IDAT", data[:5]), chunk(b"IDAT", data[5:]), chunk(b"IEND", b"")
    return png.SIGNATURE + header + b"".join(parts)


@pytest.mark.parametrize(("colour", "channels"), [(0, 1), (2, 3), (6, 4)])
def test_every_png_filter_is_undone(colour, channels):
    for width in (*range(1, 20), 67):
        for height in (1, 2, 3, 4, 5, 40):
            # Small differences give the ties between which Paeth's predictor must choose.
            rows = noise(height, 1 + width * channels) >> (width % 2 * 6)
            rows[:, 0] = (np.arange(height) ** 3 // 2 + width) % 5
            content = png_of(rows, width, colour)
            expected = np.atleast_3d(Image.open(io.BytesIO(content)))
            assert np.array_equal(png.decode(content, 10**6), expected)
    rows[7, 0] = 5
    assert png.decode(png_of(rows, width, colour), 10**6) is None


def test_a_png_that_says_more_than_its_pixels_is_left_to_pillow(tmp_path):
    pixels, path, notes = noise(5, 7, 3), tmp_path / "a.png", PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="3"/>')
    path.write_bytes(packed(pixels, "PNG", pnginfo=notes))
    assert np.array_equal(read_image(path), pixels[::-1, ::-1])
    path.write_bytes(packed(pixels, "PNG", transparency=tuple(pixels[0, 0].tolist())))
    assert read_image(path)[0, 0].tolist() == [255] * 3


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("factor", [1, 2, 4, 8])
def test_a_jpeg_of_any_size_and_reduction(channels, factor):
    for width, height in ((8, 8), (9, 31), (65, 17), (100, 64)):
        content = packed(noise(height, width, *channels), "JPEG", progressive=width > 9)
        with Image.open(io.BytesIO(content)) as file:
            file.draft(None, (width // factor, height // factor))
            assert np.array_equal(jpeg.decode(content, jpeg.layout_of(content), factor, 1), file)


def test_a_programs_own_pixel_limit_stands(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    for format in ("JPEG", "PNG"):
        (path := tmp_path / "a").write_bytes(packed(noise(20, 20), format))
        with pytest.raises(InputError, match="over the limit"):
            read_image(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_damaged_file_is_refused_or_read(tmp_path, format, channels):
    whole, path = packed(noise(19, 21, *channels), format), tmp_path / "a"
    rng, refused = np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        content, at = bytearray(whole), int(rng.integers(min(len(whole), 640)))
        content[at : at + rng.choice([0, 1, 1, 1, 9])] = [rng.choice([0, 1, 3, 0xC0, 0xDA, 0xFF])]
        path.write_bytes(content)
        try:
            assert read_pixels(path).shape[1::-1] == image_size(path)
        except InputError:
            refused += 1
    assert refused
