"""The routes that need no key: health, rehosted images, and vendors' signed callbacks."""

import re

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from enrich.errors import EnrichError
from tasks.operations import system
from tasks.pipeline.provider_jobs import receive_callback
from tasks.runtime import get_runtime
from workers.web.auth import Credentials, authenticate_request
from workers.web.bodies import read_body
from workers.web.problems import PROBLEMS

MAX_CALLBACK_BYTES = 16 * 1024 * 1024
_TOKEN = re.compile(r"[0-9a-f]{32}")
_IMAGE_HEADERS = {
    "Cache-Control": "private, max-age=86400",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
}

router = APIRouter(tags=["open"], responses=PROBLEMS)


@router.get("/healthz")
def health() -> dict[str, str]:
    """200 while runs can be accepted, which takes only Postgres."""
    system.check_health(get_runtime())
    return {"status": "ok"}


@router.get(
    "/media/{folder}/{file}",
    response_class=Response,
    responses={200: {"content": {"image/png": {}, "image/jpeg": {}}}},
    openapi_extra={"security": [{}]},
)
def read_image(folder: str, file: str, credentials: Credentials) -> Response:
    """The URL cannot be guessed, so it works in an `<img>`. With a key, it must be its own tenant's."""
    path, media = f"{folder}/{file}", get_runtime().media
    foreign = (
        credentials is not None and authenticate_request(credentials).require().media_directory != folder
    )
    image = None if foreign else media.read_file(path)
    if image is None:
        raise EnrichError("not_found", "There is no such image.")
    return Response(image, media_type=media.get_content_type(path), headers=_IMAGE_HEADERS)


@router.post("/v1/webhooks/{token}", include_in_schema=False)
async def vendor_callback(token: str, request: Request) -> dict[str, str]:
    if _TOKEN.fullmatch(token) and (
        job := await run_in_threadpool(system.find_provider_job, get_runtime(), token)
    ):
        body = await read_body(request, MAX_CALLBACK_BYTES)
        if await run_in_threadpool(receive_callback, get_runtime(), job, body, request.headers):
            return {"status": "ok"}
    raise EnrichError("unauthorized", "The token is unknown, or the signature is wrong.")
