"""Getting vouchers within a budget, and using again those that bought nothing."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from http import HTTPStatus
from threading import Lock
from time import time
from typing import Any, NamedTuple

from ..protocol import jws, tokens
from ..protocol.money import Price
from ..protocol.refusals import Code
from .budget import Budget
from .charges import most_charged, refusal_code
from .response import TermsResponse


class Offer(NamedTuple):
    """A 402, as a wallet sees it. A voucher must be for `origin` and `operator`."""

    price: Price
    origin: str
    operator: str
    # The whole problem document, with the site's payment methods under "payment".
    problem: Mapping[str, Any]


@dataclass
class HeldVoucher:
    token: str
    # What it is made out for, which may be more than the price.
    value: Price
    expires: float
    # A spare that was never sent did not fit the budget, and is not committed in it.
    was_sent: bool = False
    # How many millionths of it the budget shows as spent.
    counted: int = 0


class Purse:
    def __init__(self, wallet: Callable[[Offer], str | None], budget: Budget) -> None:
        self._wallet, self._budget = wallet, budget
        self._spares: defaultdict[tuple[str, Price], list[HeldVoucher]] = defaultdict(list)
        self._lock = Lock()

    def take(self, offer: Offer) -> HeldVoucher | None:
        """Return a voucher to send, whose whole value is committed in the budget."""
        voucher = self._take_spare(offer)
        if voucher is None:
            return self._ask_wallet(offer)
        return voucher if voucher.was_sent else self._commit_or_keep(offer, voucher)

    def settle(self, offer: Offer, voucher: HeldVoucher, response: TermsResponse | None) -> None:
        """Count what the answer, or the lack of one, says of a voucher. Keep it if it may pay."""
        if response is not None and response.receipt and response.receipt.price:
            self._count(voucher, response.receipt.price)
            return
        is_spent = response is not None and refusal_code(response) is Code.VOUCHER_SPENT
        if is_spent or most_charged(response, voucher.value).micros:
            self._count(voucher, voucher.value)
        # A voucher pays only once, so trying a doubtful one again risks nothing.
        if response is None or response.status_code != HTTPStatus.PAYMENT_REQUIRED:
            with self._lock:
                self._spares[offer.origin, offer.price].append(replace(voucher, was_sent=True))

    def _take_spare(self, offer: Offer) -> HeldVoucher | None:
        with self._lock:
            spares = self._spares.get((offer.origin, offer.price), [])
            while spares:
                if (spare := spares.pop()).expires > time() + tokens.CLOCK_SKEW:
                    return spare
        return None

    def _ask_wallet(self, offer: Offer) -> HeldVoucher | None:
        if not self._budget.commit(offer.price):
            return None
        voucher = None
        try:
            if token := self._wallet(offer):
                voucher = _read(token)
        finally:
            if not voucher or voucher.value != offer.price:
                self._budget.cancel(offer.price)
        if voucher and voucher.value != offer.price:
            return self._commit_or_keep(offer, voucher)
        return voucher

    def _commit_or_keep(self, offer: Offer, voucher: HeldVoucher) -> HeldVoucher | None:
        # A site can cash a voucher for its whole value, whatever price it named.
        if self._budget.commit(voucher.value):
            return voucher
        # The wallet may have paid for it, so it is not asked for another while this one lasts.
        with self._lock:
            self._spares[offer.origin, offer.price].insert(0, voucher)
        return None

    def _count(self, voucher: HeldVoucher, spent: Price) -> None:
        self._budget.record(spent._replace(micros=spent.micros - voucher.counted))
        voucher.counted = spent.micros


def _read(token: str) -> HeldVoucher:
    try:
        claims = jws.read(token.strip(), tokens.VOUCHER_TYPE).claims
        value = tokens.read_voucher(claims).value
    except ValueError as error:
        raise ValueError(f"The wallet's voucher cannot be read: {error}") from None
    expires = claims.get("exp")
    return HeldVoucher(token.strip(), value, expires if isinstance(expires, int | float) else 0)
