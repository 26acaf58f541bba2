import pickle
import struct
import zlib

import av
import numpy as np
import pytest
from PIL import Image, ImageOps
from support.spots import Spots, save, scene

import eyespot
from eyespot import InputError, read_image
from eyespot.io.images import as_pixels, image_size, read_alpha, read_header, read_pixels
from eyespot.io.sources import find_pictures

RGB = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)
GREY = np.ascontiguousarray(RGB[..., 0])


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["colour", "grey"])
def test_every_orientation_is_read_upright(tmp_path, orientation, suffix, pixels):
    path = save(tmp_path / f"a.{suffix}", pixels, exif=turned(orientation), lossless=True)
    stored = Image.fromarray(pixels).convert("RGB")
    stored.info["exif"] = turned(orientation).tobytes()
    upright = ImageOps.exif_transpose(stored)
    assert np.array_equal(read_image(path), upright)
    assert read_header(path)[:2] == (upright.size, orientation)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_has_the_pixels_that_pillow_gives(tmp_path, orientation, progressive):
    path = save(tmp_path / "a.jpg", RGB, exif=turned(orientation), progressive=progressive)
    with Image.open(path) as file:
        assert np.array_equal(read_image(path), ImageOps.exif_transpose(file))


@pytest.mark.parametrize("suffix", ["jpg", "heic"])
def test_boxes_refer_to_the_upright_picture(tmp_path, suffix):
    if suffix == "heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    sideways = np.rot90(scene((16, 16, 48, 32)))
    path = save(tmp_path / f"a.{suffix}", sideways, exif=turned(6).tobytes(), quality=95)
    assert image_size(path) == (96, 64)
    assert np.allclose(Spots().detect(path).xyxy, [[16, 16, 48, 32]], atol=1)


@pytest.mark.parametrize(("orientation", "degrees"), [(3, 180), (6, -90), (8, 90)])
def test_a_pillow_image_is_turned_once(tmp_path, orientation, degrees):
    exif = turned(orientation)
    exif[0x8769] = {0xA002: 40, 0xA003: 24}
    path = save(tmp_path / "a.jpg", RGB, exif=exif)
    with Image.open(path) as file:
        upright = [file, file.rotate(degrees, expand=True), ImageOps.exif_transpose(file)]
        for picture in upright + [file.convert("RGB")] * (orientation > 4):
            assert np.array_equal(as_pixels(picture), read_image(path))


def test_a_picture_of_several_strips(tmp_path):
    pixels = np.tile(RGB, (13, 17, 1))
    assert np.array_equal(read_image(save(tmp_path / "a.png", pixels)), pixels)


def test_a_damaged_exif_block_does_not_stop_reading(tmp_path):
    path = save(tmp_path / "a.png", RGB, exif=b"Exif\0\0nonsense")
    assert np.array_equal(read_image(path), RGB)


def test_transparency_shows_white_and_grey_stays_grey(tmp_path):
    alpha = np.where(GREY > 128, 255, 0).astype(np.uint8)
    path = save(tmp_path / "a.png", np.dstack([RGB, alpha]))
    assert np.array_equal(read_image(path), np.where(alpha[..., None], RGB, 255))
    assert np.array_equal(read_alpha(path), alpha)
    grey = save(tmp_path / "g.pgm", GREY)
    assert np.array_equal(as_pixels(grey), GREY) and read_alpha(grey) is None
    assert read_image(grey).shape == RGB.shape and read_image(grey).flags.writeable


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("suffix", ["png", "tiff", "ppm"])
def test_deep_files_and_arrays_equal_their_8_bit_copy(tmp_path, bits, suffix):
    deep = RGB.astype(np.uint16) << (bits - 8)
    assert np.array_equal(as_pixels(deep), RGB)
    assert np.array_equal(as_pixels(save(tmp_path / f"g.{suffix}", deep[..., 0])), GREY)
    coder = av.CodecContext.create(suffix, "w")
    coder.width, coder.height = 40, 24
    coder.pix_fmt = "rgb48le" if suffix == "tiff" else "rgb48be"
    packets = coder.encode(av.VideoFrame.from_ndarray(deep, "rgb48le")) + coder.encode(None)
    (path := tmp_path / f"c.{suffix}").write_bytes(bytes(packets[0]))
    assert np.abs(read_image(path).astype(int) - RGB).max() <= (suffix == "ppm")


def test_measurements_in_a_file_are_stretched(tmp_path):
    path = save(tmp_path / "a.tif", np.array([[-40, 0], [np.nan, 60]], np.float32))
    assert as_pixels(path).tolist() == [[0, 102], [0, 255]]


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        (np.dstack([RGB, np.full_like(GREY, 255)]), RGB),
        (GREY[..., None], GREY),
        (RGB / 255, RGB),
        ((RGB / 255).astype(np.float16), RGB),
        (RGB.astype(np.int64), RGB),
        (RGB.astype(">u2") << 8, RGB),
        (np.asfortranarray(RGB), RGB),
        (np.broadcast_to(RGB, RGB.shape), RGB),
        (RGB[2:, 3:, ::-1], RGB[2:, 3:, ::-1].copy()),
        (RGB[::-2, 3:], RGB[::-2, 3:].copy()),
        (GREY > 99, np.where(GREY > 99, 255, 0)),
        (Image.fromarray(RGB).convert("CMYK"), RGB),
    ],
)
def test_arrays_become_plain_bytes(given, plain):
    pixels = as_pixels(given)
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous
    assert np.array_equal(pixels, plain)


def test_bgr_and_bgra():
    assert np.array_equal(as_pixels(RGB[..., ::-1], bgr=True), RGB)
    assert np.array_equal(as_pixels(np.dstack([RGB[..., ::-1], GREY]), bgr=True), RGB)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (RGB.astype(np.float32), "0 to 255, is ambiguous"),
        (RGB / 127.5 - 1, "ambiguous"),
        (RGB.astype(np.int16) - 128, "ambiguous"),
        (np.full((4, 4), np.nan), "ambiguous"),
        (RGB.transpose(2, 0, 1), "channels last"),
        (RGB[:0], "shape"),
        (RGB[None], "shape"),
        (None, "not None"),
        (np.broadcast_to(np.uint8(0), (16000, 16000)), "250 megapixels"),
    ],
)
def test_unusable_arrays_are_refused_by_name(given, cause):
    with pytest.raises(InputError, match=cause):
        as_pixels(given)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_size_limit_is_applied_to_the_header(tmp_path):
    def stating(side):
        content = bytearray(save(tmp_path / "a.png", GREY).read_bytes())
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
        (tmp_path / "a.png").write_bytes(content)
        return tmp_path / "a.png"

    assert image_size(stating(15000)) == (15000, 15000)
    for side in (16000, 100000):
        with pytest.raises(InputError, match="250 megapixels"):
            read_image(stating(side))
    assert Image.MAX_IMAGE_PIXELS == 2**30 // 12


@pytest.mark.parametrize(("scale", "size"), [(0.51, (99, 61)), (0.5, (50, 31)), (0.01, (13, 8))])
def test_reduced_decoding_never_goes_below_the_scale(tmp_path, scale, size):
    path = save(tmp_path / "a.jpg", scene(size=(61, 99)), exif=turned(6))
    assert read_pixels(path, scale).shape[1::-1] == size


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "gif", "bmp", "ppm"])
def test_damage_gives_a_picture_or_an_error_with_the_name(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", RGB)
    whole, random = path.read_bytes(), np.random.default_rng(0)
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(InputError, match=path.name):
        read_image(path)
    for _ in range(40):
        content = np.frombuffer(whole, np.uint8).copy()
        content[random.integers(0, 200, 2)] = random.integers(0, 256, 2)
        path.write_bytes(content)
        try:
            assert read_image(path).shape == (*image_size(path)[::-1], 3)
        except InputError as error:
            assert path.name in str(error)


def test_folders_skip_system_files_and_ignore_letter_case(tmp_path):
    for name in [
        "b.JPG",
        "a.jpg",
        "._a.jpg",
        ".DS_Store",
        "Thumbs.db",
        "__MACOSX/a.jpg",
        "c/d.png",
    ]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_pictures(tmp_path) == [tmp_path / name for name in ("a.jpg", "b.JPG", "c/d.png")]


def test_public_test_files_show_what_a_viewer_shows(data):
    folder = data / "image-files"
    for path in find_pictures(folder):
        if path.name != "arrow.heic":
            assert read_image(path).shape == (*image_size(path)[::-1], 3), path
    first, *others = (read_image(path).astype(int) for path in find_pictures(folder / "exif"))
    assert len(others) == 7 and all(np.abs(each - first).mean() < 8 for each in others)
    hopper = read_image(folder / "pillow/hopper.png").astype(int)
    for name in [".jpg", ".tif", ".webp", ".gif", ".bmp", ".avif", "_orientation_6.webp"]:
        assert np.abs(read_image(folder / f"pillow/hopper{name}") - hopper).mean() < 12, name
    eight, sixteen = (as_pixels(folder / f"pillow/hopper_{n}bit.pgm") for n in (8, 16))
    assert np.abs(eight.astype(int) - sixteen).max() <= 1


@pytest.mark.parametrize("name", ["pages.tif", "moving.gif"])
def test_a_call_with_one_result_refuses_a_file_of_several_pages(tmp_path, name):
    first, second = (Image.new("RGB", (64, 48), shade) for shade in ("black", "white"))
    path = tmp_path / name
    first.save(path, save_all=True, append_images=[second])
    face, skin = eyespot.load("face"), eyespot.load_segmenter("skin")
    for call in (face.detect, eyespot.blur, eyespot.find_landmarks, skin.segment):
        with pytest.raises(eyespot.InputError, match=r"several pages or frames.*read_frames"):
            call(path)
    assert [frame.image.max() for frame in eyespot.read_frames(path)] == [0, 255]
    labelled = eyespot.Sample(path)
    assert labelled.image.max() == 0 and not len(face.detect_sample(labelled))


def test_a_sample_sent_to_another_folder_still_finds_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (8, 6), "white").save("a.png")
    sent = pickle.dumps(eyespot.Sample("a.png"))
    monkeypatch.chdir(tmp_path.parent)
    assert pickle.loads(sent).image.shape == (6, 8, 3)
