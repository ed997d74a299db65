"""Which requests reach Gradio. It has many routes, and the page and the API need few of them."""

import json
import re
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skillrag.ui.server.address import is_loopback

PLOTLY = f"plotly-{version('plotly')}.js"
MAX_REQUEST_BYTES = 64 * 1024
_READING = re.compile(
    rf"/(|config|theme\.css|favicon\.ico|manifest\.json|{re.escape(PLOTLY)}|(assets|static)/.+)"
    r"|/gradio_api/(info|app_id|startup-events|queue/data|(heartbeat|call/ask)/[^/]+)"
)
_EVENTS = re.compile(r"/gradio_api/(queue/join|run/predict|call/ask|cancel|reset)")
_UPLOADING = re.compile(r"/gradio_api/upload(_progress)?")
# Should any markup slip through as markup, it still cannot load from or post to another host.
_POLICY = (
    "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; form-action 'self'; base-uri 'self'"
)


def plotly_route() -> Route:
    """Serves Plotly from the installed package, so the page asks nothing of any other host."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    library = Path(spec.origin).parent / "package_data" / "plotly.min.js"
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Route(f"/{PLOTLY}", lambda _: FileResponse(library, headers=headers))


class RouteGuard:
    def __init__(self, app: ASGIApp, public: bool, password: bool) -> None:
        self._app, self._public = app, public
        self._local_only = not public and not password

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            try:
                receive = await self._admitted(Request(scope, receive))
            except HTTPException as refusal:
                response = JSONResponse({"detail": refusal.detail}, refusal.status_code)
                await response(scope, receive, send)
            except ClientDisconnect:
                pass
            else:
                await self._app(scope, receive, send_with_policy)

    async def _admitted(self, request: Request) -> Receive:
        path = request.scope["path"].removeprefix(request.scope.get("root_path", "")) or "/"
        if self._local_only and not _from_this_machine(request.headers):
            raise HTTPException(
                403,
                "This server answers only its own machine. Behind a proxy, "
                "start it with --public or set SKILLRAG_PASSWORD.",
            )
        if request.method in ("GET", "HEAD") and _READING.fullmatch(path):
            return request.receive
        if request.method == "GET" and path == "/logout":
            # Gradio would also sign out everyone else who gave the same user name, or none.
            request.scope["query_string"] = b"all_session=false"
            return request.receive
        if _UPLOADING.fullmatch(path) and not self._public:
            return request.receive
        if request.method != "POST" or not (path == "/login" or _EVENTS.fullmatch(path)):
            raise HTTPException(404)
        body = await self._body(request)
        if path == "/login":
            body = await _with_both_fields(
                Request(request.scope, _replaying(body, request.receive))
            )
        else:
            _check_event(body)
        return _replaying(body, request.receive)

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if self._public and len(body) > MAX_REQUEST_BYTES:
                raise HTTPException(413, f"A request holds {MAX_REQUEST_BYTES:,} bytes at most.")
        return bytes(body)


def _from_this_machine(headers: Headers) -> bool:
    """Not through a proxy, under another name for this address, or from another site's page."""
    if any(name in headers for name in ("forwarded", "x-forwarded-for", "x-real-ip")):
        return False
    named = [f"//{headers.get('host', '')}", *headers.getlist("origin")]
    try:
        return all(is_loopback(urlsplit(address).hostname or "") for address in named)
    except ValueError:
        return False


async def _with_both_fields(request: Request) -> bytes:
    """The sign-in form, with no field empty: Gradio refuses that in a way that its page ignores."""
    async with request.form(max_files=0) as form:
        name, password = form.get("username") or "visitor", form.get("password")
    if not password:
        raise HTTPException(400, "The password is empty.")
    body = urlencode({"username": name, "password": password}).encode()
    headers = MutableHeaders(scope=request.scope)
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    headers["Content-Length"] = str(len(body))
    return body


def _check_event(body: bytes) -> None:
    def refuse_files(value: dict[str, Any]) -> dict[str, Any]:
        # In place of any input, Gradio takes this for a file, and would fetch and store it.
        if "path" in value and "meta" in value:
            raise HTTPException(400, "No event takes a file.")
        return value

    try:
        json.loads(body, object_hook=refuse_files)
    except (ValueError, RecursionError):
        raise HTTPException(400, "The request is not JSON.") from None


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
