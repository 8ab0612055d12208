"""Prices that no payment method here takes from a new buyer."""

from collections import defaultdict
from typing import NamedTuple

from ..models import PurposeRule
from ..protocol.terms import Action
from ..publishing.payability import Payability


class Unpayable(NamedTuple):
    site: int
    address: str
    warning: str


def unpayable_prices() -> list[Unpayable]:
    priced = PurposeRule.objects.filter(action=Action.CHARGE)
    rows = priced.values_list("path_rule__origin", "path_rule__origin__url", "currency")
    currencies: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for site, address, currency in sorted(rows.order_by().distinct()):
        currencies[site, address].append(currency)
    payability = Payability()
    return [
        Unpayable(*site, warning)
        for site, some in currencies.items()
        for warning in payability.about_prices(some)
    ]
