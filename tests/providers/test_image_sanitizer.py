import io
import struct
import zlib

import pytest
from PIL import ExifTags, Image, PngImagePlugin

from providers.image_sanitizer import ImageError, sanitize_image
from tests.support.images import build_image

SECRET = b"<script>alert(1)</script>"


def sanitize(data):
    return Image.open(io.BytesIO(sanitize_image(data).data))


def get_rejection_reason(data):
    with pytest.raises(ImageError) as raised:
        sanitize_image(data)
    return raised.value.reason


def build_png_header(width, height):
    """Holds too little data to decode, so only a check made before decoding can call it too large."""
    real = build_image()
    header = b"IHDR" + struct.pack(">II", width, height) + real[24:29]
    return real[:12] + header + struct.pack(">I", zlib.crc32(header)) + real[33:]


def build_icon(png):
    return struct.pack("<3H4B2H2I", 0, 1, 1, 16, 16, 0, 0, 1, 32, len(png), 22) + png


def build_gif(width, height):
    real = build_image("GIF")
    size_at = real.index(b",\0\0\0\0") + 5
    return real[:size_at] + struct.pack("<HH", width, height) + real[size_at + 4 :]


@pytest.mark.parametrize(
    ("file_format", "mode", "extension"),
    [
        ("PNG", "RGB", "png"),
        ("PNG", "P", "png"),
        ("GIF", "RGB", "png"),
        ("WEBP", "RGB", "png"),
        ("ICO", "RGB", "png"),
        ("JPEG", "RGB", "jpg"),
    ],
)
def test_listed_formats_keep_their_pixels(file_format, mode, extension):
    data = build_image(file_format, mode=mode)
    assert sanitize_image(data).extension == extension
    assert sanitize_image(data) == sanitize_image(data)
    assert sanitize(data).size == (64, 64)
    assert sanitize(data).getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=3)


@pytest.mark.parametrize(
    ("data", "pixel"),
    [
        pytest.param(build_image(mode="RGBA", colour=(1, 2, 3, 40)), (1, 2, 3, 40), id="alpha"),
        pytest.param(build_image(mode="LA", colour=(9, 40)), (9, 9, 9, 40), id="grey alpha"),
        pytest.param(build_image("GIF", mode="P", transparency=0), (255, 0, 0, 0), id="transparent index"),
        pytest.param(build_image(mode="I;16", colour=128 * 257), (128, 128, 128), id="16-bit grey"),
        pytest.param(build_image("JPEG", mode="CMYK", colour=(0, 255, 255, 0)), (255, 0, 0), id="CMYK"),
    ],
)
def test_colour_and_transparency_survive(data, pixel):
    assert sanitize(data).getpixel((9, 9)) == pytest.approx(pixel, abs=3)


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "GIF", "WEBP"])
def test_nothing_but_pixels_survives(file_format):
    text, exif = PngImagePlugin.PngInfo(), Image.Exif()
    text.add_text("note", SECRET.decode())
    exif[ExifTags.Base.Artist] = SECRET.decode()
    loaded = build_image(file_format, pnginfo=text, exif=exif, comment=SECRET, icc_profile=SECRET, xmp=SECRET)
    assert SECRET in loaded
    assert sanitize_image(loaded + SECRET) == sanitize_image(build_image(file_format))


@pytest.mark.parametrize("file_format", ["GIF", "PNG", "WEBP"])
def test_an_animation_becomes_its_first_frame(file_format):
    still = sanitize(
        build_image(file_format, save_all=True, append_images=[Image.new("RGB", (64, 64), "blue")])
    )
    assert still.n_frames == 1
    assert still.getpixel((9, 9))[:3] == pytest.approx((255, 0, 0), abs=3)


def test_a_photo_is_turned_upright():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert sanitize(build_image("JPEG", (80, 40), exif=exif)).size == (40, 80)


@pytest.mark.parametrize("file_format", ["PNG", "JPEG"])
@pytest.mark.parametrize(("size", "scaled"), [((2048, 1024), (512, 256)), ((1, 3000), (1, 512))])
def test_a_large_image_is_scaled_down(file_format, size, scaled):
    assert sanitize(build_image(file_format, size)).size == scaled


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<html>Not found</html>",
        b"<svg>" + SECRET + b"</svg>",
        build_image("TIFF"),
        build_image("BMP"),
        build_image("EPS"),
    ],
    ids=["empty", "HTML", "SVG", "TIFF", "BMP", "EPS"],
)
def test_other_formats_are_refused(data):
    assert get_rejection_reason(data) == "not_raster"


@pytest.mark.parametrize(
    "data",
    [build_png_header(4097, 4096), build_icon(build_png_header(4097, 4096)), build_gif(4097, 4096)],
    ids=["PNG", "inside an icon", "GIF frame"],
)
def test_too_many_pixels_are_refused_before_decoding(data):
    assert get_rejection_reason(data) == "too_many_pixels"


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_cut_file_is_refused(file_format):
    assert get_rejection_reason(build_image(file_format)[:-30]) == "corrupt"


def test_a_jpeg_with_endless_scans_is_refused():
    progressive = build_image("JPEG", progressive=True)
    last_scan = progressive[progressive.rindex(b"\xff\xda") : -2]
    assert sanitize_image(progressive).extension == "jpg"
    assert get_rejection_reason(progressive[:-2] + last_scan * 300 + progressive[-2:]) == "corrupt"
