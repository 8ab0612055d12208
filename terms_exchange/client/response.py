from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from requests import RequestException, Response
from requests.utils import stream_decode_response_unicode

from ..protocol.encoding import b64
from .receipts import Receipt, ReceiptError


class TermsResponse(Response):
    """What a `TermsSession` returns."""

    # None where nothing was delivered, or the path has no terms. A file that was reached through
    # a redirect to storage has that redirect's receipt.
    receipt: Receipt | None = None
    # The problem document, if the request was refused.
    refusal: Mapping[str, Any] | None = None

    def iter_content(self, chunk_size: int | None = 1, decode_unicode: bool = False) -> Any:
        """Each way to read the body comes through here, and ends with a check of its digest."""
        chunks = self._checked(super().iter_content(chunk_size))
        return stream_decode_response_unicode(chunks, self) if decode_unicode else chunks

    def _checked(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        digest = sha256()
        try:
            for chunk in chunks:
                digest.update(chunk)
                yield chunk
        except RequestException as error:
            # A body that breaks off is still charged, so the caller needs its receipt.
            error.response = self
            raise
        stated = self.receipt.claims.get("digest") if self.receipt else None
        if stated not in (None, b64(digest.digest())):
            problem = f"The receipt from {self.url} is not for this body: its digest differs."
            raise ReceiptError(problem, response=self)
