"""Reading a response body within a size limit, which also applies after decompression."""

import zlib
from collections.abc import AsyncIterable, Mapping


class BodyDecodingError(Exception):
    """The body is corrupt or truncated gzip, or uses a compression that was not requested."""


async def read_body(chunks: AsyncIterable[bytes], headers: Mapping[str, str], max_bytes: int) -> bytes:
    """Return the decoded body, or its first `max_bytes + 1` bytes if it is longer than `max_bytes`."""
    encoding = headers.get("Content-Encoding", "").lower()
    # Like browsers, ignore an unknown encoding: uploads to object stores often put a charset there.
    decompressor = zlib.decompressobj(16 + zlib.MAX_WBITS) if encoding in ("gzip", "x-gzip") else None
    body, received_bytes = bytearray(), 0
    async for chunk in chunks:
        received_bytes += len(chunk)
        remaining_bytes = max_bytes + 1 - len(body)
        try:
            body += (
                decompressor.decompress(chunk, remaining_bytes) if decompressor else chunk[:remaining_bytes]
            )
        except zlib.error:
            raise BodyDecodingError from None
        # Empty gzip blocks and trailing data decompress to nothing, so the input needs a limit too.
        if len(body) > max_bytes or received_bytes > 2 * max_bytes + 1024:
            break
    is_truncated = decompressor and not decompressor.eof and len(body) <= max_bytes
    if received_bytes and (is_truncated or encoding in ("br", "deflate", "zstd")):
        raise BodyDecodingError
    return bytes(body)
