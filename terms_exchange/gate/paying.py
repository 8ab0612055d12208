"""Choosing how a request pays its price."""

from django.http import HttpRequest

from ..ledger.payments import Deal, Payment, VoucherPayment
from ..protocol.bids import MAX_PRICE, CrawlerError, price_header, read_bid
from ..protocol.components import Message
from ..protocol.money import Price
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import Block, Purpose
from .credentials import Credentials

OFFER_KEYS = ("HTTP_ACCESS_PAYMENT", "HTTP_CRAWLER_MAX_PRICE", "HTTP_CRAWLER_EXACT_PRICE")


def offers_to_pay(request: HttpRequest, block: Block, purpose: Purpose | None) -> bool:
    """Tell whether a request offers payment, and the block has a price that it could be for."""
    return not request.META.keys().isdisjoint(OFFER_KEYS) and any(
        rule.price for each, rule in block.rules.items() if purpose in (None, each)
    )


def choose_payment(
    message: Message, price: Price, credentials: Credentials, deal: Deal | None
) -> Payment:
    """The signature covers each header that is read here, or there would be no receipt."""
    voucher = message.headers.get("access-payment")
    if voucher is not None:
        return VoucherPayment(credentials.voucher(voucher, price), price)
    bid = read_bid(message.headers)
    if deal is None:
        obstacle = "You have no account here. " if bid else ""
    elif deal.suspended:
        obstacle = "Your account is suspended. "
    elif deal.currency != price.currency:
        obstacle = f"Your account is in {deal.currency}. "
    elif bid or deal.standing_agreement:
        if bid:
            bid.check(price)
        return deal.pay(price)
    else:
        detail = f"Send {MAX_PRICE}: {price_header(price)}, and cover it with the signature."
        raise Refusal(
            Code.PAYMENT_REQUIRED, detail, price=price, crawler_error=CrawlerError.MISSING_PRICE
        )
    advice = f"Send a voucher for {price} in Access-Payment, and cover it with the signature."
    error = CrawlerError.PAYMENT_FAILED if obstacle else CrawlerError.MISSING_PRICE
    raise Refusal(Code.PAYMENT_REQUIRED, obstacle + advice, price=price, crawler_error=error)
