"""The ways to pay that this site has."""

import re

from django.core.exceptions import ImproperlyConfigured
from django.http.request import HttpHeaders

from ..protocol.botauth import is_exchange_field
from ..protocol.payment_formats import STANDARD_FORMATS, Formats, PaymentFormat
from ..protocol.terms import PAYMENT_METHOD_NAME
from .contract import PaymentMethod

_methods: dict[str, type[PaymentMethod]] = {}
# The keys in `request.META` of each header that offers to pay.
offer_keys = {
    HttpHeaders.to_wsgi_name(name) for each in STANDARD_FORMATS.values() for name in each.headers
}


def register(method: type[PaymentMethod]) -> None:
    """Call this from an app's `ready()`."""
    if not re.fullmatch(PAYMENT_METHOD_NAME, method.name):
        problem = "its name must be up to 16 lower-case letters, digits and hyphens"
    elif _methods.get(method.name, method) is not method:
        problem = f"another method is named {method.name!r}"
    elif _format_of(method) is PaymentFormat:
        problem = "it must have a check_evidence"
    elif not all(map(is_exchange_field, method.headers)):
        problem = "each of its headers must be access-… in lower case, so that signatures cover it"
    else:
        _methods[method.name] = method
        offer_keys.update(map(HttpHeaders.to_wsgi_name, method.headers))
        return
    raise ImproperlyConfigured(f"{method.__qualname__} cannot be registered: {problem}.")


def methods() -> list[type[PaymentMethod]]:
    return list(_methods.values())


def formats() -> Formats:
    """Return what the log can be checked with. The standard ones outlast the apps that use them."""
    return {**STANDARD_FORMATS, **{name: _format_of(each) for name, each in _methods.items()}}


def names() -> list[str]:
    return list(formats())


def invoiced(*, to_operators_only: bool = False) -> list[str]:
    """Return the names of the methods whose receipts go on statements."""
    return [
        name
        for name, each in {**STANDARD_FORMATS, **_methods}.items()
        if each.invoiced and not (to_operators_only and each.owed_by_issuer)
    ]


def _format_of(method: type[PaymentMethod]) -> type[PaymentFormat]:
    # A long log is checked in further processes, which import this class without setting Django up.
    return next(base for base in method.__mro__ if "check_evidence" in vars(base))
