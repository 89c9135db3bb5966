"""The host of logos and avatars: a small PNG for each, or an invalid image under a fault."""

import struct
import zlib
from functools import cache
from hashlib import blake2b

from providers.sandbox.gateway import FakeCall, FakeEndpoint, FakeResponse, FakeVendor, Refusal

_SIDE = 32
_BOMB_SIDE = 20_000
_SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="32" height="32"><circle r="16"/></svg>'
_STATUSES: dict[Refusal, int] = {"bad_key": 403, "throttled": 429, "error_500": 500, "error_503": 503}


def _encode_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _encode_png(side: int, colour: bytes, scanlines: bytes) -> bytes:
    """One bit a pixel. Pillow would hold a byte for each, which is 400 MB for the bomb."""
    header = _encode_chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 3, 0, 0, 0))
    pixels = _encode_chunk(b"PLTE", b"\xff\xff\xff" + colour) + _encode_chunk(
        b"IDAT", zlib.compress(scanlines)
    )
    return b"\x89PNG\r\n\x1a\n" + header + pixels + _encode_chunk(b"IEND", b"")


def generate_image(label: str) -> bytes:
    """A pattern of four by four squares, in a colour of its own."""
    digest = blake2b(label.encode(errors="replace"), digest_size=19).digest()
    squares = bytes([0xFF * (byte & 1) for byte in digest[3:]])
    return _encode_png(
        _SIDE, digest[:3], b"".join([(b"\0" + squares[at : at + 4]) * 8 for at in range(0, 16, 4)])
    )


@cache
def _build_image_bomb() -> bytes:
    return _encode_png(_BOMB_SIDE, b"\0\0\0", bytes((1 + _BOMB_SIDE // 8) * _BOMB_SIDE))


async def _handle_image(call: FakeCall) -> FakeResponse:
    call.take_slots()
    redirected = "moved" in call.request.query
    if call.fault == "redirect_loop" or (call.fault == "redirect" and not redirected):
        return FakeResponse(
            302, b"", {"Location": f"{call.request.rel_url.raw_path}?moved={call.number}"}, "text/plain"
        )
    match call.fault:
        case "not_found":
            return build_plain_error(404)
        case "svg":
            body = _SVG
        case "image_bomb":
            body = _build_image_bomb()
        case _:
            body = generate_image(f"{call.endpoint}/{call.request.match_info['name']}")
    return FakeResponse(200, body, content_type="image/png")


def build_plain_error(status: int) -> FakeResponse:
    return FakeResponse(status, b"Error %d" % status, content_type="text/plain")


def build_plain_refusal(_: FakeCall, refusal: Refusal) -> FakeResponse:
    return build_plain_error(_STATUSES[refusal])


FAKE = FakeVendor(
    "media",
    tuple(
        FakeEndpoint(kind, "GET", f"/media/{{account}}/{kind}/{{name}}.png", _handle_image)
        for kind in ("logo", "avatar")
    ),
    None,
    lambda _: build_plain_error(403),
    build_plain_refusal,
)
