"""Keeps other sites that are open in the same browser from reading or changing a study."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surefoot.connection import is_loopback

MAX_FORM_BYTES = 1 << 20

# Plotly writes inline styles. They can load nothing from elsewhere, and no inline script runs.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    """Middleware that refuses requests made by other sites, and tells the browser to keep our pages to themselves."""

    def __init__(self, app: ASGIApp, *, loopback_only: bool) -> None:
        self._app = app
        self._loopback_only = loopback_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Another site can point its own name at 127.0.0.1. Behind a login that gains it nothing: it has no cookie.
        if self._loopback_only and not (is_loopback(host) or is_loopback(host.rpartition(":")[0])):
            return PlainTextResponse("This dashboard answers only as localhost or 127.0.0.1.", 403)

        reads = scope["method"] in ("GET", "HEAD")
        own_origin = f"{scope['scheme']}://{host}"
        foreign = headers.get("origin", own_origin if reads else None) != own_origin
        followed_link = reads and headers.get("sec-fetch-dest") == "document"
        if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not followed_link):
            return PlainTextResponse("This dashboard takes requests only from its own pages.", 403)

        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_FORM_BYTES:
            return PlainTextResponse(f"A form must state its length, and hold at most {MAX_FORM_BYTES:,} bytes.", 413)
        return None
