"""What an answer shows of a charge. Where it leaves a doubt, the offer counts as taken."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import cast
from urllib.parse import urljoin, urlsplit

from requests.utils import parse_list_header

from ..protocol.bids import parse_price, read_bid
from ..protocol.money import Price
from ..protocol.refusals import Code, Refusal
from .response import TermsResponse

# The gate's Cache-Control. A proxy that drops the headers that it does not know keeps this one.
_NOT_DELIVERED = frozenset({"private", "no-store"})
_DELIVERED = _NOT_DELIVERED | {"no-transform"}
# If a proxy or an adapter sends a request twice, the first copy may be charged and the second get
# one of these: they come no later than the check of the nonce. A 503 can also follow a commit.
_INCONCLUSIVE = {Code.OPERATOR_REVOKED} | {
    code
    for code in Code
    if code.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.SERVICE_UNAVAILABLE)
}


def check_charge(response: TermsResponse) -> None:
    """Raise `ValueError` if the answer shows a charge that no verified receipt states."""
    receipt = response.receipt
    if stated := response.headers.get("crawler-charged"):
        charged = parse_price(stated)
        if charged.micros and not receipt:
            raise ValueError(f"the site charged {charged}, and no Access-Receipt arrived")
        if charged.micros and receipt and charged != receipt.price:
            raise ValueError(f"the site charged {charged}, and it says {receipt.price or 'free'}")
    elif not receipt and _cache_control(response) == _DELIVERED and _offered_to_pay(response):
        raise ValueError("the site delivered after an offer to pay, and no Access-Receipt arrived")


def most_charged(response: TermsResponse | None, offered: Price) -> Price:
    """Return the most that an offer can have cost. None stands for a lost or false answer."""
    nothing = offered._replace(micros=0)
    if response is None:
        return offered
    if response.receipt:
        return response.receipt.price or nothing
    return nothing if _delivered_nothing(response) else offered


def refusal_code(response: TermsResponse) -> Code | None:
    """Return the code of the gate's own refusal. A proxy's problem document has none."""
    with suppress(ValueError):
        return Code((response.refusal or {}).get("code", ""))
    return None


def _delivered_nothing(response: TermsResponse) -> bool:
    if response.request.method == "HEAD" or _leads_within_site(response):
        return True
    if code := refusal_code(response):
        return code not in _INCONCLUSIVE
    status = response.status_code
    is_empty = status == HTTPStatus.NO_CONTENT or response.headers.get("Content-Length") == "0"
    if status < HTTPStatus.MULTIPLE_CHOICES and not is_empty:
        return False
    # Otherwise a proxy may have put its own error, or a 304, in place of a page that was charged.
    return _cache_control(response) == _NOT_DELIVERED


def _leads_within_site(response: TermsResponse) -> bool:
    """A redirect that adds to the query may be a signed link to a file, which is a delivery."""
    if not response.is_redirect:
        return False
    here = urlsplit(response.url)
    with suppress(ValueError):
        target = urlsplit(urljoin(response.url, response.headers["Location"]))
        return target.hostname == here.hostname and target.query in ("", here.query)
    return False


def _offered_to_pay(response: TermsResponse) -> bool:
    headers = cast(Mapping[str, str], response.request.headers)
    with suppress(Refusal):
        return "Access-Payment" in headers or bool((bid := read_bid(headers)) and bid.value.micros)
    return False


def _cache_control(response: TermsResponse) -> set[str]:
    return set(parse_list_header(response.headers.get("Cache-Control", "").lower()))
