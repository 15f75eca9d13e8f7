"""Serving the game, to this machine's own pages alone."""

import errno
import socket
from collections import deque

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketClose

from rktbtl_jax.playing.menu import Menu
from rktbtl_jax.playing.session import Session
from rktbtl_jax.playing.tab import Tab
from rktbtl_jax.util.errors import InputError
from rktbtl_jax.watching.page import WEB

LOOPBACK, USUAL_PORT = "127.0.0.1", 8642
MAX_TABS = 16
_MAX_MESSAGE_BYTES = 65_536
_TRY_LATER = 1013  # a WebSocket's closing code
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"
}


def listen(port: int | None) -> socket.socket:
    """Open the server's socket. With no port given, take the usual one or else any."""
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"port {port} is in use: choose another, or leave out --port"
            ) from None
        raise


def server_for(menu: Menu) -> uvicorn.Server:
    config = uvicorn.Config(
        _app(menu),
        ws="websockets-sansio",
        ws_max_size=_MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        lifespan="off",
        log_level="error",
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)


def _app(menu: Menu) -> Starlette:
    room, recent = MAX_TABS, deque[tuple[str, Session]](maxlen=2 * MAX_TABS)

    async def page(_: Request) -> FileResponse:
        return FileResponse(WEB / "game.html", headers=_PAGE_HEADERS)

    async def tab(connection: WebSocket) -> None:
        nonlocal room
        await connection.accept()
        if not room:
            return await connection.close(_TRY_LATER, f"At most {MAX_TABS} tabs can play at once.")
        room -= 1
        try:
            return await Tab(connection, menu, recent).run()
        finally:
            room += 1

    return Starlette(
        routes=[
            Route("/", page),
            WebSocketRoute("/game", tab),
            Mount("/", StaticFiles(directory=WEB)),
        ],
        middleware=[
            # Another site could point a name of its own at this machine.
            Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"]),
            Middleware(_same_origin_only),
        ],
    )


def _same_origin_only(app: ASGIApp) -> ASGIApp:
    """Refuse a connection from another site.

    Browsers let any site open a WebSocket to any other, and only say where it came from.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        own = f"http://{headers.get('host')}"
        if headers.get("origin", own) == own:
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("Other origins are refused.", 403)(scope, receive, send)

    return guarded
