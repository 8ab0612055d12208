"""What a session has read of the sites that it visits: their terms and their keys."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from time import monotonic

from requests import RequestException, Response

from ..protocol import foreign_terms, jws
from ..protocol.encoding import json_object
from ..protocol.keys import KeySet
from ..protocol.paths import Matcher
from ..protocol.receipts import RECEIPT_TYPE, verify_receipt
from ..protocol.terms import Terms
from ..protocol.urls import DIRECTORY_PATH, TERMS_PATH
from .receipts import Receipt
from .transport import read_body

TERMS_MAX_AGE = 300

# Sends an unsigned GET with these headers. The answer is to be read inside the block, in time.
Get = Callable[[str, dict[str, str]], AbstractContextManager[Response]]


@dataclass
class RemoteSite:
    origin: str
    terms: Terms | None = None
    matcher: Matcher | None = None
    _etag: str = ""
    _read_at: float | None = None
    _keys: KeySet | None = None
    _is_met: bool = False

    def meet(self, get: Get) -> None:
        """Read a new site's terms and keys ahead: it may not answer while a response is unread."""
        if self._is_met:
            return
        self._is_met = True
        # Whatever fails here is tried again, and reported, when a receipt needs it.
        with suppress(ValueError, RequestException):
            self.refresh_terms(get)
            if self.terms:
                self._keys = self._read_keys(get)

    def refresh_terms(self, get: Get) -> None:
        if self._read_at is not None and monotonic() - self._read_at < TERMS_MAX_AGE:
            return
        headers = {"If-None-Match": self._etag} if self._etag else {}
        with get(self.origin + TERMS_PATH, headers) as response:
            if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                self.terms, self.matcher, self._etag = None, None, ""
            elif response.status_code != HTTPStatus.NOT_MODIFIED:
                response.raise_for_status()
                self.terms = foreign_terms.parse(read_body(response))
                self.matcher = Matcher(self.terms.blocks)
                self._etag = response.headers.get("ETag", "")
        self._read_at = monotonic()

    def verify(self, token: str, get: Get) -> Receipt:
        """Return a receipt that this site signed, or raise `ValueError`."""
        keys = self._keys
        if keys is None or not keys.find(jws.read(token, RECEIPT_TYPE).key_id):
            # Without the terms, the keys are looked for in their usual place.
            with suppress(ValueError, RequestException):
                self.refresh_terms(get)
            keys = self._keys = self._read_keys(get)
        return Receipt(token, verify_receipt(token, keys))

    def _read_keys(self, get: Get) -> KeySet:
        url = self.terms.receipt_keys if self.terms else ""
        # Only at the site itself: its terms must not send us to other hosts.
        if not url.startswith(f"{self.origin}/"):
            url = self.origin + DIRECTORY_PATH
        with get(url, {"Cache-Control": "no-cache"}) as response:
            response.raise_for_status()
            return KeySet.from_json(json_object(read_body(response)))
