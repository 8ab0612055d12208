"""Whether buyers can pay a site's prices. The payment methods know; a Payment line only informs."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from django.utils.translation import gettext

from ..models import Origin, PurposeRule
from ..payments import registry
from ..payments.contract import PaymentMethod
from ..protocol.currencies import CURRENCIES
from ..protocol.terms import Action, Block
from .notes import some_of


class Payability:
    """Asks the methods as they are now. Make one for each page or command."""

    @cached_property
    def methods(self) -> Sequence[PaymentMethod]:
        return [method() for method in registry.methods()]

    def warnings_for(self, block: Block) -> list[str]:
        return self.about_prices(rule.price.currency for rule in block.rules.values() if rule.price)

    def about_prices(self, currencies: Iterable[str]) -> list[str]:
        unpayable = [
            currency
            for currency in sorted(set(currencies))
            if not any(method.takes(currency) for method in self.methods)
        ]
        text = gettext(
            "A price in %s has no way to be paid: no payment method here takes it from a new "
            "buyer. Set one up, or change the price."
        )
        return [text % some_of(unpayable)] if unpayable else []

    def about_links(self, names: Iterable[str]) -> list[str]:
        missing = [name for name in dict.fromkeys(names) if not exists(name, self.methods)]
        text = gettext(
            "The terms name a way to pay that is not set up here, so buyers are not offered it: %s."
        )
        return [text % some_of(missing)] if missing else []


def exists(name: str, methods: Iterable[PaymentMethod]) -> bool:
    return any(each.name == name and any(map(each.takes, CURRENCIES)) for each in methods)


def payment_warnings(origin: Origin) -> list[str]:
    """Return sentences for staff on the prices that cannot be paid, and on dead Payment lines."""
    priced = PurposeRule.objects.filter(path_rule__origin=origin.pk, action=Action.CHARGE)
    payability = Payability()
    return [
        *payability.about_prices(priced.values_list("currency", flat=True).distinct()),
        *payability.about_links(name for name, _url in origin.payments),
    ]
