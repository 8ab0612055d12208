from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from threading import Lock
from time import time
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import unquote, urlsplit

from cachetools import LRUCache
from requests import PreparedRequest, Request, RequestException, Response, Session
from requests.adapters import BaseAdapter
from urllib3.util import parse_url

from ..protocol import jws, tokens
from ..protocol.bids import BID_HEADERS, MAX_PRICE, price_header
from ..protocol.botauth import sign_request
from ..protocol.components import Message
from ..protocol.encoding import json_object
from ..protocol.intent import Intent
from ..protocol.keys import PrivateKey
from ..protocol.money import Price
from ..protocol.refusals import Code
from ..protocol.terms import DENY, Purpose, Rule, Terms, Use
from ..protocol.urls import operator_of
from .budget import Budget
from .purse import Offer, Purse
from .receipts import ReceiptError, check_receipt
from .response import TermsResponse
from .sites import RemoteSite

MAX_SITES = 1024
METADATA_TIMEOUT = 10


class TermsSession(Session):
    """Signs every request, pays a 402 if the budget allows, and verifies each receipt.

    With `on_account`, it pays from the operator's account with the site. Failing that, `wallet` is
    asked for a voucher, and may return None to decline. Each of `delegations` is sent only to the
    site that its `aud` names. With no `purpose`, requests declare no intent.
    """

    def __init__(
        self,
        key: PrivateKey,
        operator: str,
        *,
        purpose: str | None,
        use: str = "full",
        delegations: Iterable[str] = (),
        wallet: Callable[[Offer], str | None] | None = None,
        on_account: bool = False,
        budget: Budget | None = None,
    ) -> None:
        super().__init__()
        if wallet and not budget:
            raise ValueError("A wallet needs a budget.")
        if on_account and not budget:
            raise ValueError("Paying on account needs a budget.")
        self.key = key
        self._budget, self._on_account = budget, on_account
        self.operator = operator_of(operator)
        self.intent = Intent(Purpose(purpose), Use(use)) if purpose else None
        self._purse = Purse(wallet, budget) if wallet and budget else None
        self._delegations: dict[str, dict[str, Any]] = {}
        self._sites: LRUCache[str, RemoteSite] = LRUCache(MAX_SITES)
        self._lock = Lock()
        for token in delegations:
            self.add_delegation(token)

    if TYPE_CHECKING:

        def get(self, url: Any, *args: Any, **kwargs: Any) -> TermsResponse: ...

        def request(self, method: Any, url: Any, *args: Any, **kwargs: Any) -> TermsResponse: ...

    def add_delegation(self, token: str) -> None:
        """Use a delegation token, in preference to earlier ones for the same site."""
        claims = jws.read(token.strip(), tokens.DELEGATION_TYPE).claims
        self._delegations = {token.strip(): claims} | self._delegations

    def terms(self, url: str) -> Terms | None:
        """Return the terms.txt of the site at `url`, or None if it has none."""
        site = self._site(url)
        site.refresh_terms(self._get_unsigned)
        return site.terms

    def rule_for(self, url: str) -> Rule | None:
        """Return the published rule for this session's purpose, or None if `url` has no terms."""
        site = self._site(url)
        site.refresh_terms(self._get_unsigned)
        block = site.matcher.match(unquote(urlsplit(url).path)) if site.matcher else None
        return block.rules.get(self.intent.purpose, DENY) if block and self.intent else None

    def get_adapter(self, url: str) -> BaseAdapter:
        # At the adapter's level, each hop of a redirect is an exchange of its own.
        return _Adapter(partial(self._exchange, super().get_adapter(url)))

    def rebuild_auth(self, prepared_request: PreparedRequest, response: Response) -> None:
        """Treat tokens that the caller put in the headers as requests treats Authorization."""
        super().rebuild_auth(prepared_request, response)
        if self.should_strip_auth(response.url, prepared_request.url or ""):
            for name in ("Access-Delegation", "Access-Payment"):
                prepared_request.headers.pop(name, None)

    def _exchange(self, adapter: BaseAdapter, request: PreparedRequest, **options: Any) -> Response:
        send = partial(self._send, adapter, request, options)
        if not self._budget:
            return send({})
        if any(name in request.headers for name in BID_HEADERS):
            raise ValueError("A session with a budget sets the crawler-*-price headers itself.")
        # Or a standing agreement would let the site charge before the budget was asked.
        response = send({MAX_PRICE: price_header(self._budget.total._replace(micros=0))})
        # A body that was streamed cannot be sent again.
        if not isinstance(request.body, bytes | str | None):
            return response
        offer = self._offer(response)
        if offer and self._on_account and self._budget.commit(offer.price):
            response = send({MAX_PRICE: price_header(offer.price)}, offer.price)
            _settle_bid(self._budget, offer.price, response)
            offer = self._offer(response)
        if not self._purse:
            return response
        # Twice, because a voucher that was put back may have been spent on an answer that was lost.
        for _ in range(2):
            if not (offer and (voucher := self._purse.take(offer))):
                break
            response = send({"Access-Payment": voucher}, offer.price)
            if response.receipt and response.receipt.price:
                self._purse.budget.record(response.receipt.price)
            elif response.status_code != HTTPStatus.PAYMENT_REQUIRED:
                self._purse.put_back(offer, voucher)
            if (response.refusal or {}).get("code") != Code.VOUCHER_SPENT:
                break
        return response

    def _send(
        self,
        adapter: BaseAdapter,
        original: PreparedRequest,
        options: dict[str, Any],
        payment: Mapping[str, str],
        agreed: Price | None = None,
    ) -> TermsResponse:
        get = partial(self._get_unsigned, like=options)
        if self.intent:
            self._site(original.url or "").meet(get)
        request = self._sign(original, payment)
        response = cast(TermsResponse, adapter.send(request, **options))
        response.__class__ = TermsResponse
        if response.headers.get("Content-Type", "").startswith("application/problem+json"):
            with suppress(ValueError):
                response.refusal = json_object(response.content)
        if token := response.headers.get("Access-Receipt"):
            try:
                receipt = self._site(response.url).verify(token, get)
                check_receipt(receipt, _message(request), response.status_code, agreed)
            except (ValueError, RequestException) as error:
                problem = f"The receipt from {response.url} could not be verified: {error}"
                raise ReceiptError(problem, response=response) from error
            response.receipt = receipt
        return response

    def _sign(self, original: PreparedRequest, payment: Mapping[str, str]) -> PreparedRequest:
        # A copy, so that a redirect, which starts from the original, carries no token elsewhere.
        request = original.copy()
        # As urllib3 will write it. requests does this for a first URL, but not after a redirect.
        request.url = parse_url(request.url or "").url
        if self.intent:
            request.headers.setdefault("Access-Intent", self.intent.header())
        authority = _message(request).authority
        for token, claims in self._delegations.items():
            if authority in tokens.audience_of(claims):
                request.headers.setdefault("Access-Delegation", token)
        request.headers.update(payment)
        request.headers.update(sign_request(_message(request), self.key, self.operator, now=time()))
        return request

    def _offer(self, response: TermsResponse) -> Offer | None:
        if response.status_code != HTTPStatus.PAYMENT_REQUIRED:
            return None
        problem = response.refusal or {}
        try:
            price = Price.from_json(problem.get("price"))
        except ValueError:
            return None
        # The origin that we asked, never one that it names: a voucher for another site is cash.
        return Offer(price, self._site(response.url).origin, self.operator, problem)

    def _site(self, url: str) -> RemoteSite:
        origin = Message.for_url("GET", url, {}).origin
        with self._lock:
            return self._sites.setdefault(origin, RemoteSite(origin))

    def _get_unsigned(
        self, url: str, headers: dict[str, str], like: Mapping[str, Any] | None = None
    ) -> Response:
        options: dict[str, Any] = dict(
            like or self.merge_environment_settings(url, {}, True, None, None)
        )
        options |= {"stream": True, "timeout": options.get("timeout") or METADATA_TIMEOUT}
        request = self.prepare_request(Request("GET", url, headers))
        return super().get_adapter(url).send(request, **options)


class _Adapter(BaseAdapter):
    def __init__(self, send: Callable[..., Response]) -> None:
        super().__init__()
        self.send = send  # type: ignore[method-assign]


def _settle_bid(budget: Budget, bid: Price, response: TermsResponse) -> None:
    if response.receipt and (price := response.receipt.price):
        budget.record(price)
        budget.cancel(bid._replace(micros=bid.micros - price.micros))
    # A proxy's error may stand in for an answer that was charged for.
    elif response.refusal or response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
        budget.cancel(bid)


def _message(request: PreparedRequest) -> Message:
    headers = {name: value for name, value in request.headers.items() if isinstance(value, str)}
    return Message.for_url(request.method or "GET", request.url or "", headers)
