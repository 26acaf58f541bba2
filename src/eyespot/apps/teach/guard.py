"""What keeps other users, other machines and other web pages out."""

import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eyespot.apps.teach.address import Address

MAX_REQUEST_BYTES = 4_000_000
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """Lets a request through only if its path starts with the token, and it comes from our page.

    The token is not a cookie, because a browser sends those to every port of a host.
    """

    def __init__(self, app: ASGIApp, address: Address) -> None:
        self._app, self._token = app, address.token
        self._nonce = address.nonce
        self._hosts = {f"{name}:{address.port}" for name in ("127.0.0.1", "localhost")}

    def _own_reply(self, scope: Scope) -> PlainTextResponse | None:
        """A refusal, or the nonce, which alone needs no token."""
        headers = Headers(scope=scope)
        host, length = headers.get("host"), headers.get("content-length", "0")
        offered = scope["path"][1:].partition("/")[0]
        ours = host in self._hosts and headers.get("origin", f"http://{host}") == f"http://{host}"
        if ours and scope["path"] == "/nonce":
            return PlainTextResponse(self._nonce)
        known = secrets.compare_digest(offered.encode(errors="replace"), self._token.encode())
        if not (ours and known):
            return PlainTextResponse("Open the address that `eyespot teach` printed.", 403)
        if "transfer-encoding" in headers or int(length) > MAX_REQUEST_BYTES:
            return PlainTextResponse("The request is too large.", 413)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        app = self._own_reply(scope) or self._app
        await app({**scope, "root_path": f"/{self._token}"}, receive, send_guarded)
