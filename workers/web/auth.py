"""The dependencies of a route: the caller's principal, and then the request body."""

from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.concurrency import run_in_threadpool

from tasks.operations.authorization import Principal, authenticate_key
from tasks.runtime import get_runtime
from workers.web.bodies import parse_json, read_body

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def authenticate_request(credentials: Credentials) -> Principal:
    return authenticate_key(get_runtime(), credentials.credentials if credentials else None)


Authenticated = Annotated[Principal, Depends(authenticate_request)]


def read_json(max_bytes: int, if_empty: bytes = b"") -> Any:
    """Return a dependency that parses the body. It reads nothing until the caller is authenticated."""

    async def read(_: Authenticated, request: Request) -> object:
        return await run_in_threadpool(parse_json, await read_body(request, max_bytes) or if_empty)

    return Depends(read)


JsonBody = Annotated[object, read_json(64 * 1024)]
