"""Re-encodes an untrusted image, keeping only its pixels, so that it is safe to serve."""

import io
import warnings
from dataclasses import dataclass, field
from typing import Literal

import PIL.Image
import PIL.ImageOps

MAX_PIXELS = 4096 * 4096
MAX_SIDE = 512

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "ICO")
_JPEG_FORMATS = ("JPEG", "MPO")
_JPEG_SCAN_MARKER = b"\xff\xda"
_MAX_JPEG_SCANS = 200
"""Real files have about ten. Each is a pass over every pixel, so thousands would use a core for minutes."""

# Pillow refuses at twice this setting and only warns below that. Its own check is the one that also runs
# before an icon's inner image or a GIF's frame is allocated, which `open` does implicitly.
PIL.Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", module=r"PIL\.")

Reason = Literal["not_raster", "too_many_pixels", "corrupt"]


class ImageError(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Image:
    data: bytes = field(repr=False)
    extension: Literal["png", "jpg"]


def sanitize_image(data: bytes) -> Image:
    """Re-encode the first frame, upright and at most `MAX_SIDE` a side: a JPEG as JPEG, the rest as PNG."""
    try:
        with PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as source:
            is_jpeg = source.format in _JPEG_FORMATS
            if is_jpeg and data.count(_JPEG_SCAN_MARKER) > _MAX_JPEG_SCANS:
                raise ImageError("corrupt")
            return _encode_image(_extract_pixels(source), as_jpeg=is_jpeg)
    except PIL.UnidentifiedImageError:
        raise ImageError("not_raster") from None
    except PIL.Image.DecompressionBombError:
        raise ImageError("too_many_pixels") from None
    except Exception:  # On broken input, Pillow's decoders raise errors of nearly every class.
        raise ImageError("corrupt") from None


def _extract_pixels(source: PIL.Image.Image) -> PIL.Image.Image:
    source.draft(None, (MAX_SIDE, MAX_SIDE))
    PIL.ImageOps.exif_transpose(source, in_place=True)
    if source.mode == "I;16":
        # Converting would clip 16-bit grey to white rather than scale it.
        source = source.point(lambda level: level / 257)
    pixels = source.convert("RGBA" if source.has_transparency_data else "RGB")
    if (scale := MAX_SIDE / max(pixels.size)) < 1:
        # `thumbnail` can round the width of a very thin image down to 0.
        width, height = (max(1, round(side * scale)) for side in pixels.size)
        pixels = pixels.resize((width, height), reducing_gap=2)
    pixels.info = {}
    return pixels


def _encode_image(pixels: PIL.Image.Image, *, as_jpeg: bool) -> Image:
    encoded = io.BytesIO()
    if as_jpeg:
        pixels.save(encoded, "JPEG", quality=90)
    else:
        pixels.save(encoded, "PNG", compress_level=1)
    return Image(encoded.getvalue(), "jpg" if as_jpeg else "png")
