"""The ways to pay that this site has."""

import re

from django.core.exceptions import ImproperlyConfigured
from django.http.request import HttpHeaders

from ..protocol.botauth import is_exchange_field
from ..protocol.payment_formats import STANDARD_FORMATS, Formats, PaymentFormat
from ..protocol.terms import PAYMENT_METHOD_NAME
from .contract import PaymentMethod, RemoteMethod

_ATTRIBUTES = "name", "headers", "invoiced", "owed_by_issuer"
_RESERVED_HEADERS = frozenset({"access-intent", "access-delegation"})

_methods: dict[str, type[PaymentMethod]] = {}
# The keys in `request.META` of each header with which only a signed request can offer to pay.
offer_keys = {
    HttpHeaders.to_wsgi_name(name) for each in STANDARD_FORMATS.values() for name in each.headers
}


def register(method: type[PaymentMethod]) -> None:
    """Call this from an app's `ready()`."""
    if problem := _problem_with(method):
        raise ImproperlyConfigured(f"{method.__qualname__} cannot be registered: {problem}.")
    _methods[method.name] = method
    if not issubclass(method, RemoteMethod):
        offer_keys.update(map(HttpHeaders.to_wsgi_name, method.headers))


def methods() -> list[type[PaymentMethod]]:
    """The standard ones come first, so that a voucher goes before a bid, as verifiers expect."""
    return [_methods[name] for name in names() if name in _methods]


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


def _problem_with(method: type[PaymentMethod]) -> str:
    if PaymentMethod not in method.__mro__:
        return "it must be a subclass of PaymentMethod"
    checker = _format_of(method)
    missing = [name for name in _ATTRIBUTES if not hasattr(method, name)]
    missing += sorted(method.__abstractmethods__)
    if checker is PaymentFormat:
        missing.append("check_evidence")
    if missing:
        return f"it lacks {', '.join(missing)}"
    if not re.fullmatch(PAYMENT_METHOD_NAME, method.name):
        return "its name must be up to 16 lower-case letters, digits and hyphens"
    is_taken = _methods.get(method.name, method) is not method
    if is_taken or STANDARD_FORMATS.get(method.name, checker) is not checker:
        return f"another method is named {method.name!r}"
    if not (issubclass(method, RemoteMethod) or all(map(is_exchange_field, method.headers))):
        return "each of its headers must be access-… in lower case, so that signatures cover it"
    if reserved := _RESERVED_HEADERS.intersection(method.headers):
        return f"the header {min(reserved)} has another use"
    for name in _ATTRIBUTES:
        if getattr(checker, name, None) != getattr(method, name):
            return f"set {name} on {checker.__qualname__}, which is all that a verifier sees"
    return ""


def _format_of(method: type[PaymentMethod]) -> type[PaymentFormat]:
    # A long log is checked in further processes, which import this class without setting Django up.
    return next(base for base in method.__mro__ if "check_evidence" in vars(base))
