"""Request validation that must precede Gradio's, which would fetch URLs and log inputs."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gramufen import limits
from gramufen.errors import CheckpointError, InputError
from gramufen.ui.uploads import UPLOAD_ONLY_MESSAGE, confine_path

# Routes on which Gradio would fetch a URL for the caller, or store a user's post.
BLOCKED_ROUTES = re.compile(
    r"/(file[=/]\s*https?:|proxy=|deep_link|process_recording|run-history)", re.IGNORECASE
)
CALL_ROUTE = re.compile(r"/gradio_api/call/(?:v2/)?([^/]+)/?$")
UNKNOWN_CALL_MESSAGE = "The endpoints are /predict, with `text` and `image`, and /search."

logger = logging.getLogger(__name__)


class RequestGuard:
    """ASGI middleware that limits body sizes and confines file references to the uploads.

    It reads only Gradio's HTTP protocol, which the page, the API and MCP all pass through.
    `input_counts` maps each endpoint's name to the length of its `data`.
    """

    def __init__(
        self, app: ASGIApp, upload_directory: Path, input_counts: Mapping[str, int]
    ) -> None:
        self.app = app
        self.upload_directory = upload_directory
        self.input_counts = input_counts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                receive = await self._validate_request(scope, receive)
            except HTTPException as error:
                response = JSONResponse({"detail": error.detail}, error.status_code)
                return await response(scope, receive, send)
            except ClientDisconnect:
                return None
        return await self.app(scope, receive, send)

    async def _validate_request(self, scope: Scope, receive: Receive) -> Receive:
        """Return the `receive` channel from which Gradio may read the body."""
        route = scope["path"]
        if BLOCKED_ROUTES.search(route):
            raise HTTPException(403, UPLOAD_ONLY_MESSAGE)
        if route.endswith("/gradio_api/upload"):
            return _limit_body(scope, receive, limits.MAX_UPLOAD_BYTES, "Send fewer files at once.")
        receive = _limit_body(
            scope, receive, limits.MAX_REQUEST_BYTES, "Send a large file as an upload."
        )
        body = await Request(scope, receive).body()
        if body:
            body = self._sanitize_body(route, body)
            MutableHeaders(scope=scope)["content-length"] = str(len(body))
        return _replay_body(body, receive)

    def _sanitize_body(self, route: str, body: bytes) -> bytes:
        confine = partial(self._confine_reference, is_mcp="/gradio_api/mcp" in route)
        try:
            payload = json.loads(body, object_hook=confine)
        except (ValueError, RecursionError):
            raise HTTPException(422, "The request body is not valid JSON.") from None
        if call := CALL_ROUTE.search(route):
            if call[1] not in self.input_counts:
                raise HTTPException(400, UNKNOWN_CALL_MESSAGE)
            if isinstance(payload, dict) and isinstance(data := payload.get("data"), list):
                data += [None] * (self.input_counts[call[1]] - len(data))
        return json.dumps(payload).encode()

    def _confine_reference(self, value: dict[str, Any], is_mcp: bool) -> dict[str, Any]:
        """Gradio opens, copies or downloads any object that has both `path` and `meta`."""
        path = value.get("path")
        if not isinstance(path, str) or "meta" not in value:
            return value
        if is_mcp or path.startswith("data:"):  # The MCP server would upload it to itself.
            return {"path": path}
        name = value.get("orig_name")
        return {
            "path": str(confine_path(path, self.upload_directory)),
            "orig_name": name if isinstance(name, str) else None,
            "meta": {"_type": "gradio.FileData"},
        }


def describe_error(error: Exception) -> str:
    """A message for the user, without server paths. Unexpected errors are also logged."""
    if isinstance(error, CheckpointError):
        return error.public_message
    if isinstance(error, InputError):
        return str(error).encode(errors="replace").decode()
    logger.error("A request failed.", exc_info=error)
    return _describe_server_error(error)


@contextmanager
def translate_errors() -> Iterator[None]:
    """Raise any exception as a `gr.Error`, titled with its class name."""
    try:
        yield
    except Exception as error:
        title = type(error).__name__
        raise gr.Error(describe_error(error), title=title, print_exception=False) from None


async def handle_route_error(request: Request, error: Exception) -> JSONResponse:
    """Give a reason for an exception in Gradio's routes, which would return a bare 500."""
    is_call = re.search("/(call|queue/join)", request.url.path)
    if is_call and isinstance(error, LookupError | TypeError):
        return JSONResponse({"detail": UNKNOWN_CALL_MESSAGE}, 400)
    return JSONResponse({"detail": _describe_server_error(error)}, 500)


def _describe_server_error(error: Exception) -> str:
    cause = getattr(error, "strerror", None) or type(error).__name__
    return f"The server failed on this request ({cause}). Try again; its log has the details."


def _limit_body(scope: Scope, receive: Receive, max_bytes: int, advice: str) -> Receive:
    too_large = HTTPException(413, f"The request is over {max_bytes // 10**6} MB. {advice}")
    if int(Headers(scope=scope).get("content-length", 0)) > max_bytes:
        raise too_large
    byte_count = 0

    async def receive_within_limit() -> Message:
        nonlocal byte_count
        message = await receive()
        byte_count += len(message.get("body", b""))
        if byte_count > max_bytes:
            raise too_large
        return message

    return receive_within_limit


def _replay_body(body: bytes, receive: Receive) -> Receive:
    messages: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_body_first() -> Message:
        return messages.pop() if messages else await receive()

    return receive_body_first
