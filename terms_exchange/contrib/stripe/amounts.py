"""Amounts as Stripe counts them, which is not always as ISO 4217 does.

See https://docs.stripe.com/currencies.
"""

from ...protocol.currencies import MINOR_UNITS
from ...protocol.money import PLACES, Price

_NO_DECIMALS = "BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF"
# For each currency, the decimal places that Stripe counts in, and how many of them may be charged.
_PLACES = {
    **{code: (2, 2) for code, places in MINOR_UNITS.items() if places == 2},
    **dict.fromkeys(_NO_DECIMALS.split(), (0, 0)),
    **dict.fromkeys(("ISK", "UGX"), (2, 0)),
    **dict.fromkeys(("BHD", "JOD", "KWD", "OMR", "TND"), (3, 2)),
}


def is_countable(currency: str) -> bool:
    return currency in _PLACES


def to_units(amount: Price) -> int:
    """Raise ValueError if a card cannot be charged exactly that."""
    step = Price(10 ** (PLACES - _PLACES[amount.currency][1]), amount.currency)
    if amount.micros % step.micros:
        raise ValueError(f"A card can only be charged a multiple of {step}.")
    return amount.micros // to_micros(1, amount.currency)


def to_micros(units: int, currency: str) -> int:
    return int(units * 10 ** (PLACES - _PLACES[currency][0]))
