"""Holding a payment while the view runs, by whichever method the request offers."""

from collections.abc import Callable
from functools import partial

from django.db import Error
from django.http import HttpRequest
from django.http.request import HttpHeaders

from ..models import PendingReceipt
from ..payments import registry
from ..payments.contract import Sale
from ..protocol.bids import MAX_PRICE, CrawlerError, is_zero, read_bid
from ..protocol.botauth import SignedRequest
from ..protocol.decision import Caller
from ..protocol.money import Price
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import Block, Purpose
from ..stores.contract import unavailable
from .content import drop_range
from .exemptions import is_static_file
from .strangers import check_allowance
from .tokens import verify_token
from .visit import Payment, Visit

_MAX_PRICE_KEY = HttpHeaders.to_wsgi_name(MAX_PRICE)


def offers_to_pay(request: HttpRequest, block: Block, purpose: Purpose | None) -> bool:
    """Tell whether a request offers payment, and the block has a price that it could be for."""
    meta = request.META
    if meta.keys().isdisjoint(registry.offer_keys):
        return False
    if meta.keys() & registry.offer_keys == {_MAX_PRICE_KEY} and is_zero(meta[_MAX_PRICE_KEY]):
        return False
    has_price = any(rule.price for each, rule in block.rules.items() if purpose in (None, each))
    return has_price and not is_static_file(request, block)


async def hold(visit: Visit, caller: Caller, price: Price | None) -> Payment | None:
    """Return the payment, if there is a price. On an observed path it is checked and not held."""
    if not caller.signed:
        return None
    payment = await visit.call(_choose, visit, caller.signed, price) if price else None
    if payment is None or visit.block.observed:
        await visit.call(check_allowance, visit, caller.signed)
        return payment
    visit.payment = payment
    await visit.write(_hold, payment, visit.claim_nonce)
    visit.claim_nonce = None
    drop_range(visit.request)
    return payment


async def release(visit: Visit) -> None:
    """Give back a hold that was not settled."""
    payment = visit.payment
    if payment and payment.is_held:
        undo = partial(payment.method.release, payment.sale, payment.offer)
        try:
            await visit.write(undo)
        except Error:
            await visit.call(visit.worker.database.postpone, undo)


def _choose(visit: Visit, signed: SignedRequest, published: Price) -> Payment | None:
    methods, headers = visit.snapshot.payment_methods, signed.message.headers
    if methods is None:
        raise unavailable() from visit.snapshot.error
    is_own_host = visit.address.is_ours
    verify = partial(verify_token, visit, signed.operator)
    sale = Sale(signed.operator, published, headers, visit.now, is_own_host, verify)
    for method in methods:
        if (price := method.price_for(sale)) is None:
            return None
        sale.price = price
    if offered := [method for method in methods if method.is_offered(sale)]:
        # One that the request names goes before one that applies by a standing agreement.
        method = min(offered, key=lambda each: headers.keys().isdisjoint(each.headers))
        return Payment(method, sale, method.check(sale))
    advice = [method.advice(sale) for method in reversed(methods)]
    error = CrawlerError.MISSING_PRICE
    if read_bid(headers):
        advice.insert(0, "This site cannot take your bid.")
        error = CrawlerError.PAYMENT_FAILED
    detail = " ".join(filter(None, advice))
    raise Refusal(Code.PAYMENT_REQUIRED, detail, price=sale.price, crawler_error=error)


def _hold(payment: Payment, claim_nonce: Callable[[], None] | None) -> None:
    # In a transaction, so that a database that wakes up after the deadline holds nothing.
    with PendingReceipt.atomic():
        if claim_nonce:
            claim_nonce()
        payment.method.hold(payment.sale, payment.offer)
    payment.is_held = True
