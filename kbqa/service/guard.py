"""Refuse what the service should not work on, before it is parsed."""

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kbqa.limits import LARGEST_BODY, MOST_REQUESTS

_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
]
BUSY = JSONResponse({"detail": "The service is busy. Try again shortly."}, 503, {"Retry-After": "1"})
_TOO_LARGE = JSONResponse({"detail": f"The body is over the limit of {LARGEST_BODY} bytes."}, 413)


class Guard:
    """Bounds the body and the requests under way, and lets the page load nothing from elsewhere."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._under_way = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if self._under_way >= MOST_REQUESTS:
            return await BUSY(scope, receive, send)
        if int(dict(scope["headers"]).get(b"content-length", 0)) > LARGEST_BODY:
            return await _TOO_LARGE(scope, receive, send)
        self._under_way += 1
        try:
            return await self._handle(scope, receive, send)
        finally:
            self._under_way -= 1

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, more = bytearray(), True
        while more:  # A chunked body declares no length.
            message = await receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > LARGEST_BODY:
                return await _TOO_LARGE(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        return await self._app(scope, replay, send_with_headers)
