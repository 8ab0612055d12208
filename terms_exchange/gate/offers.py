"""What a request offers to pay with, and what a 402 asks of it."""

from collections.abc import Sequence
from functools import partial
from http import HTTPStatus

from django.http import HttpRequest
from django.http.request import HttpHeaders

from ..payments import registry
from ..payments.contract import PaymentMethod, Sale
from ..protocol.bids import MAX_PRICE, CrawlerError, is_zero, read_bid
from ..protocol.decision import Caller, Decision, for_sale
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import Block, Purpose
from ..runtime.snapshot import Snapshot
from .exemptions import is_static_file
from .responses import prefers_html
from .tokens import verify_token
from .visit import Visit

MAX_KEY_LENGTH = 255
# A payment is public once it is settled, so with no signature the key is all that is secret.
MIN_UNSIGNED_KEY_LENGTH = 16

_MAX_PRICE_KEY = HttpHeaders.to_wsgi_name(MAX_PRICE)


def offers_to_pay(request: HttpRequest, block: Block, purpose: Purpose | None) -> bool:
    """Tell whether a request makes an offer that needs a signature, for a price of this block."""
    meta = request.META
    if meta.keys().isdisjoint(registry.offer_keys):
        return False
    if meta.keys() & registry.offer_keys == {_MAX_PRICE_KEY} and is_zero(meta[_MAX_PRICE_KEY]):
        return False
    has_price = any(rule.price for each, rule in block.rules.items() if purpose in (None, each))
    return has_price and not is_static_file(request, block)


def sell_unsigned(
    visit: Visit, caller: Caller, refused: Decision
) -> tuple[Caller, Decision] | None:
    """Return what a refused request can buy with no signature, if a method here needs none."""
    if refused.code not in (Code.SIGNATURE_REQUIRED, Code.PAYMENT_REQUIRED):
        return None
    request, snapshot = visit.request, visit.snapshot
    sale = for_sale(visit.block, caller, snapshot.can_pay_unsigned)
    if sale is None or is_static_file(request, visit.block):
        return None
    if caller.purpose is None and prefers_html(request):
        # A browser is sent to sign in, unless it has brought a payment.
        offered = sale_of(visit, *sale)
        return sale if any(each.is_offered(offered) for each in snapshot.remote_methods) else None
    return sale


def sale_of(visit: Visit, caller: Caller, decision: Decision) -> Sale:
    assert decision.price
    message, operator = visit.message, caller.name if caller.is_accountable else ""
    url = message.origin + message.target
    key = message.headers.get("idempotency-key", "") if message.method == "GET" else ""
    return Sale(
        operator,
        decision.price,
        message.headers,
        visit.now,
        visit.address.is_ours,
        partial(verify_token, visit, operator),
        url,
        key,
        (caller.subject or "", *decision.intent_of(caller), message.method),
        holds_a_thread=not visit.is_async,
        api_url=visit.links.api,
        is_signed=caller.signed is not None,
        is_agreed=caller.buyer is not None and _has_agreed(caller, decision),
        deal=visit.snapshot.buyers.deals[operator] if decision.deal else None,
    )


def _has_agreed(caller: Caller, decision: Decision) -> bool:
    ceiling, price = caller.ceiling, decision.price
    return bool(decision.deal or (ceiling and price and ceiling.covers(price)))


def check_key(sale: Sale) -> None:
    shortest = 1 if sale.operator else MIN_UNSIGNED_KEY_LENGTH
    if sale.key and not shortest <= len(sale.key) <= MAX_KEY_LENGTH:
        raise Refusal(
            Code.MALFORMED,
            f"An Idempotency-Key has at most {MAX_KEY_LENGTH} characters. Without a signature it "
            f"needs at least {MIN_UNSIGNED_KEY_LENGTH}, which nobody can guess, such as a UUID.",
        )


def challenges_for(snapshot: Snapshot, sale: Sale, refusal: Refusal) -> dict[str, str]:
    """Return the headers with which a 402 asks for each payment that has some of its own."""
    headers: dict[str, str] = {}
    if sale.is_signed or not sale.operator:
        for method in snapshot.ways_to_pay(sale.price.currency).remote:
            headers = {**method.challenge(sale, refusal), **headers}
    return headers


def how_to_pay(visit: Visit, refusal: Refusal) -> tuple[tuple[str, ...], str | None]:
    """For a 402, return the names of the methods that take its price, and the licensing page."""
    if refusal.code.status != HTTPStatus.PAYMENT_REQUIRED:
        return (), None
    price = refusal.price
    return visit.snapshot.ways_to_pay(price.currency).names if price else (), visit.links.licensing


def payment_required(sale: Sale, methods: Sequence[PaymentMethod]) -> Refusal:
    """Return the refusal for a request that offers none of `methods`."""
    if not sale.operator:
        detail = "Pay as this response's headers ask. For any other way, sign with Web Bot Auth."
        return Refusal(Code.PAYMENT_REQUIRED, detail, price=sale.price)
    bid = read_bid(sale.headers)
    has_bid = bool(bid and bid.value.micros)
    advice = ["This site cannot take your bid."] if has_bid else []
    for method in reversed(methods):
        if method.takes(sale.price.currency) or not sale.headers.keys().isdisjoint(method.headers):
            advice.append(method.advice(sale))
    detail = " ".join(filter(None, advice)) or "The site has set up no way to pay; contact it."
    error = CrawlerError.PAYMENT_FAILED if has_bid else CrawlerError.MISSING_PRICE
    return Refusal(Code.PAYMENT_REQUIRED, detail, price=sale.price, crawler_error=error)
