"""Keeps the pages of other sites from using a server that only this machine should reach."""

from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = "localhost", "127.0.0.1", "::1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self._app = app
        self._names = {bracketed(name.lower()) for name in (*LOOPBACK_NAMES, *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope)) if scope["type"] != "lifespan" else None
        answer = JSONResponse({"error": refusal}, 403) if refusal else self._app
        await answer(scope, receive, with_headers)

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdecimal() else host) not in self._names:
            return "The Host is no name of this server. To add one, start it with --allow-host."
        own = f"http://{host}", f"https://{host}"
        return None if headers.get("origin", own[0]).lower() in own else "The Origin is foreign."


def bracketed(name: str) -> str:
    """As a URL has an address of IPv6."""
    return f"[{name}]" if ":" in name and not name.startswith("[") else name
