"""The page's address, and how an open page finds the server again after a restart.

Each run has a new token, a keyed hash of a public nonce. The key is kept for the user alone, and is
given only to a page that has a token. A page that waits for the server never sends the key, so
whoever listens on the port meanwhile learns nothing that opens the next run.
"""

import hashlib
import hmac
import json
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from eyespot._native.cache import cache_folder
from eyespot.errors import InputError


class Address(NamedTuple):
    port: int
    key: str
    nonce: str

    @property
    def token(self) -> str:
        return hmac.new(self.key.encode(), self.nonce.encode(), "sha256").hexdigest()[:32]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/{self.token}/"


def listen(labels: Path, port: int) -> tuple[socket.socket, Address]:
    """For the port 0, the last one that served these labels, or else any that is free."""
    note = cache_folder().with_name("teach") / hashlib.sha256(os.fsencode(labels)).hexdigest()[:32]
    last_port, key = 0, ""
    with suppress(OSError, ValueError):
        last_port, key = json.loads(note.read_bytes())
    try:
        listener = _listener(port or last_port)
    except InputError:
        if port:
            raise
        listener = _listener(0)
    port = listener.getsockname()[1]
    if port != last_port:  # Else whoever has that port could pass our nonce on to an old page.
        key = secrets.token_hex(32)
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch(0o600)
            note.write_text(json.dumps([port, key]))
    return listener, Address(port, key, secrets.token_hex(16))


def _listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used: {cause}. Leave out --port.") from None
    # Else a short reply waits some 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
