"""Calls to one HTTP server, whose answers can be left for later.

A request that gives up on a settlement must still learn its outcome. The usual clients close the
connection at a timeout, so they would need a thread for each call, and a payment twice the time.
"""

import ssl
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from http.client import HTTPConnection, HTTPSConnection
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import certifi
from urllib3.util import wait_for_read

MAX_ANSWER_BYTES = 64 * 1024
MAX_CONNECTING = 16
# For the rest of an answer that has begun, even if its deadline is near.
MIN_READ_SECONDS = 3
# Firewalls drop idle connections in silence, and a payment sent on one would be in doubt.
MAX_IDLE_SECONDS = 30

# Each with the time of its last use. There are never more than there were calls at once.
_Idle = deque[tuple[HTTPConnection, float]]


class _InOnePiece(HTTPConnection):
    """Sends a request's head and body together, so that the server is woken once and not twice."""

    def request(self, *args: Any, **kwargs: Any) -> None:
        self._pieces: list[bytes] = []
        super().request(*args, **kwargs)
        super().send(b"".join(self._pieces))

    def send(self, data: Any) -> None:
        self._pieces.append(data)


class _InOnePieceOverTLS(_InOnePiece, HTTPSConnection):
    pass


class Call:
    """A request that has been sent. End it with `read` or `close`."""

    def __init__(self, connection: HTTPConnection, idle: _Idle) -> None:
        self._connection, self._idle = connection, idle
        self.sent_at = monotonic()

    def is_answered(self, within: float = 0) -> bool:
        return wait_for_read(self._connection.sock, max(within, 0))

    def read(self) -> tuple[int, bytes]:
        try:
            response = self._connection.getresponse()
            answer = response.status, response.read(MAX_ANSWER_BYTES)
        except BaseException:
            self.close()
            raise
        if response.isclosed() and self._connection.sock:
            self._idle.append((self._connection, monotonic()))
        else:
            self.close()
        return answer

    def close(self) -> None:
        self._connection.close()


class Connections:
    def __init__(self, base_url: str) -> None:
        self._url = urlsplit(base_url)
        self._idle: _Idle = deque()
        # Looking up a name has no timeout of its own.
        self._connecting = ThreadPoolExecutor(MAX_CONNECTING, "terms-exchange-connect")

    def post(self, path: str, body: bytes, headers: Mapping[str, str], seconds: float) -> Call:
        connection = self._reuse() or self._connect(seconds)
        try:
            connection.sock.settimeout(max(seconds, MIN_READ_SECONDS))
            connection.request("POST", self._url.path + path, body, headers)
        except BaseException:
            connection.close()
            raise
        return Call(connection, self._idle)

    def _reuse(self) -> HTTPConnection | None:
        with suppress(IndexError):
            while True:
                connection, used_at = self._idle.pop()
                # If there is something to read, the server has hung up.
                is_fresh = monotonic() - used_at < MAX_IDLE_SECONDS
                if is_fresh and not wait_for_read(connection.sock, 0):
                    return connection
                connection.close()
        return None

    def _connect(self, seconds: float) -> HTTPConnection:
        connection = (
            _InOnePieceOverTLS(self._url.netloc, timeout=seconds, context=self._tls)
            if self._url.scheme == "https"
            else _InOnePiece(self._url.netloc, timeout=seconds)
        )
        connecting = self._connecting.submit(connection.connect)
        try:
            connecting.result(seconds)
        except BaseException:
            connecting.cancel()
            connecting.add_done_callback(lambda ended: connection.close())
            raise
        return connection

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=certifi.where())
