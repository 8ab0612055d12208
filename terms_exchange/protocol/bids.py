"""The `crawler-*` headers of Cloudflare's Pay Per Crawl, with which an operator pays on account."""

from collections.abc import Mapping
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from .money import Price, parse_amount, parse_currency
from .refusals import Code, Refusal

MAX_PRICE = "crawler-max-price"
EXACT_PRICE = "crawler-exact-price"
BID_HEADERS = (MAX_PRICE, EXACT_PRICE)


class CrawlerError(StrEnum):
    """The values of `crawler-error`."""

    STRONG_AUTH_REQUIRED = "StrongAuthRequired"
    INVALID_SIGNATURE = "InvalidSignature"
    INVALID_VALUE = "InvalidCrawlerPriceValue"
    CONFLICTING_HEADERS = "ConflictingPriceHeaders"
    MISSING_PRICE = "MissingCrawlerPrice"
    INVALID_EXACT_PRICE = "InvalidCrawlerExactPrice"
    INVALID_MAX_PRICE = "InvalidCrawlerMaxPrice"
    FORBIDDEN = "CrawlerForbidden"
    PAYMENT_FAILED = "PaymentFailed"
    INTERNAL = "InternalError"


_UNSIGNED = (Code.SIGNATURE_MISSING, Code.SIGNATURE_INCOMPLETE, Code.SIGNATURE_REQUIRED)
_BY_STATUS = {
    401: CrawlerError.INVALID_SIGNATURE,
    403: CrawlerError.FORBIDDEN,
    503: CrawlerError.INTERNAL,
}


class Bid(NamedTuple):
    """What a request says that it will pay. A ceiling of zero says that it will pay nothing."""

    value: Price
    is_exact: bool

    def accepts(self, price: Price) -> bool:
        return self.value == price if self.is_exact else self.value.covers(price)

    def check(self, price: Price) -> None:
        if self.accepts(price):
            return
        if self.is_exact:
            code, error = Code.PAYMENT_INVALID, CrawlerError.INVALID_EXACT_PRICE
        else:
            code = Code.PAYMENT_INSUFFICIENT if self.value.micros else Code.PAYMENT_REQUIRED
            error = CrawlerError.INVALID_MAX_PRICE
        detail = f"The price is {price}, and the request offers {self}."
        raise Refusal(code, detail, price=price, crawler_error=error)

    def __str__(self) -> str:
        return f"{'exactly' if self.is_exact else 'at most'} {self.value}"


def read_bid(headers: Mapping[str, str]) -> Bid | None:
    is_exact = EXACT_PRICE in headers
    name = EXACT_PRICE if is_exact else MAX_PRICE
    if name not in headers:
        return None
    if is_exact and MAX_PRICE in headers:
        detail = f"Send {MAX_PRICE} or {EXACT_PRICE}, not both."
        raise Refusal(Code.MALFORMED, detail, crawler_error=CrawlerError.CONFLICTING_HEADERS)
    try:
        return Bid(parse_price(headers[name]), is_exact)
    except ValueError as error:
        detail = f"In {name}, {error}."
        raise Refusal(Code.MALFORMED, detail, crawler_error=CrawlerError.INVALID_VALUE) from None


@lru_cache(maxsize=256)
def parse_price(text: str) -> Price:
    """Read "USD 0.01"."""
    match text.split():
        case [currency, amount] if currency.isalpha():
            return Price(parse_amount(amount), parse_currency(currency))
    raise ValueError(f"{text[:80]!r} is not a price such as 'USD 0.01'")


def is_zero(text: str) -> bool:
    """Tell whether a ceiling says that the request will pay nothing, and so is no offer."""
    try:
        return not parse_price(text).micros
    except ValueError:
        return False


def price_header(price: Price) -> str:
    return f"{price.currency} {price.amount}"


def crawler_error(refusal: Refusal, *, has_bid: bool) -> str | None:
    """Return a refusal's `crawler-error`. Unless it is about paying, only a bidder gets one."""
    if refusal.crawler_error or not has_bid:
        return refusal.crawler_error
    # A 402 with no error of its own is for a crawler that only gave its name.
    if refusal.code in _UNSIGNED or refusal.code is Code.PAYMENT_REQUIRED:
        return CrawlerError.STRONG_AUTH_REQUIRED
    return _BY_STATUS.get(refusal.code.status)
