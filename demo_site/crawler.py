"""The crawler that the walk follows, and the issuers that it gets its tokens from."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import time
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from requests import PreparedRequest, Response, Session

from terms_exchange.client import Offer, Receipt, TermsSession, TokenIssuer

from .seed import DELEGATION_ISSUER, OPERATOR, USERNAME, VOUCHER_ISSUER, key_of

TIMEOUT = 60


class Crawler:
    def __init__(self, site: str, operator: str = OPERATOR) -> None:
        self.site = site
        self.operator = operator
        self.receipts: list[Receipt] = []

    def get(self, path: str, **options: Any) -> Response:
        """Fetch a page with a `TermsSession` that has these options, or unsigned with none."""
        session = (
            TermsSession(key_of(self.operator), self.operator, **options) if options else Session()
        )
        response = _send(session, "GET", self.site + path)
        if receipt := getattr(response, "receipt", None):
            self.receipts.append(receipt)
        return response

    def replay(self, request: PreparedRequest) -> Response:
        return _send(Session(), request.method, request.url, headers=request.headers)

    def voucher(self, offer: Offer) -> str:
        return TokenIssuer(VOUCHER_ISSUER, key_of(VOUCHER_ISSUER)).voucher(
            site=offer.origin, operator=offer.operator, value=offer.price, now=time()
        )

    @contextmanager
    def connected_by_member(self) -> Iterator[str]:
        """Do what the member's buttons do: connect this operator, and afterwards revoke it."""
        # It has models, and this module is imported before Django is set up.
        from terms_exchange.contrib.subscribers.connections import connect  # noqa: PLC0415

        member = get_user_model().objects.get(username=USERNAME)
        operator = apps.get_model("terms_exchange.Operator").objects.get(url=self.operator)
        connection, token = connect(member, operator, self.site)
        try:
            yield token
        finally:
            connection.delete()

    def delegation(self, scope: str) -> str:
        return TokenIssuer(DELEGATION_ISSUER, key_of(DELEGATION_ISSUER)).delegation(
            site=self.site, operator=self.operator, subject="member-1", scope=scope, now=time()
        )


def _send(session: Session, method: Any, url: Any, **options: Any) -> Response:
    with session:
        # A proxy from the environment could not reach this machine's loopback.
        session.trust_env = False
        return session.request(method, url, timeout=TIMEOUT, **options)
