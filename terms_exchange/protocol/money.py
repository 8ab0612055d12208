"""Exact amounts of money."""

import re
from functools import lru_cache
from typing import NamedTuple, Self

from .currencies import CURRENCIES, MINOR_UNITS

PLACES = 6
# Keeps an amount, and any likely sum of amounts, inside a 64-bit column.
MAX_WHOLE_DIGITS = 9

_DECIMAL = re.compile(r"(?=\.?[0-9])([0-9]*)(?:\.([0-9]+))?")


def parse_amount(text: str) -> int:
    """Return a decimal such as "0.002" as millionths."""
    match = _DECIMAL.fullmatch(text)
    if match is None:
        if "," in text:
            raise ValueError(f"{text[:80]!r} has a comma; write a decimal point only, as in 0.002")
        raise ValueError(f"{text[:80]!r} is not a decimal amount such as 0.002")
    whole, fraction = match[1].lstrip("0"), (match[2] or "").rstrip("0")
    if len(fraction) > PLACES:
        raise ValueError(f"{text[:80]!r} has more than {PLACES} decimal places")
    if len(whole) > MAX_WHOLE_DIGITS:
        raise ValueError(f"{text[:80]!r} has more than {MAX_WHOLE_DIGITS} digits before the point")
    return int(whole + fraction.ljust(PLACES, "0"))


def parse_signed_amount(text: str) -> int:
    return -parse_amount(text[1:]) if text.startswith("-") else parse_amount(text.removeprefix("+"))


@lru_cache(maxsize=256)
def format_amount(micros: int) -> str:
    """Return millionths as the shortest exact decimal."""
    whole, fraction = divmod(abs(micros), 10**PLACES)
    sign = "-" if micros < 0 else ""
    return f"{sign}{whole}.{fraction:0{PLACES}}".rstrip("0").rstrip(".")


def minor_unit(currency: str) -> int:
    """Return the currency's smallest coin, in millionths."""
    return int(10 ** (PLACES - MINOR_UNITS[currency]))


def round_total(micros: int, currency: str, *, divided_by: int = 1) -> int:
    """Return millionths rounded to the currency's minor unit, with a half going away from zero."""
    step = minor_unit(currency) * divided_by
    rounded = (abs(micros) + step // 2) // step * minor_unit(currency)
    return -rounded if micros < 0 else rounded


def format_total(micros: int, currency: str) -> str:
    """Return millionths rounded to the currency's minor unit, with all of its decimal places."""
    places = MINOR_UNITS[currency]
    units = abs(round_total(micros, currency)) // minor_unit(currency)
    whole, fraction = divmod(units, 10**places)
    sign = "-" if micros < 0 and units else ""
    return f"{sign}{whole}.{fraction:0{places}}" if places else f"{sign}{whole}"


def parse_currency(text: str) -> str:
    if text.upper() not in CURRENCIES:
        raise ValueError(f"{text[:80]!r} is not an ISO 4217 currency code such as USD")
    return text.upper()


class Price(NamedTuple):
    """Millionths of a currency's main unit."""

    micros: int
    currency: str

    @classmethod
    @lru_cache(maxsize=256)
    def parse(cls, amount: str, currency: str) -> Self:
        micros = parse_amount(amount)
        if not micros:
            raise ValueError("a price must be above zero")
        return cls(micros, parse_currency(currency))

    @classmethod
    def from_json(cls, value: object) -> Self:
        if isinstance(value, dict):
            amount, currency = value.get("amount"), value.get("currency")
            if isinstance(amount, str) and isinstance(currency, str):
                return cls.parse(amount, currency)
        raise ValueError("amount and currency must both be strings")

    @property
    def amount(self) -> str:
        return format_amount(self.micros)

    def covers(self, price: "Price") -> bool:
        return self.currency == price.currency and self.micros >= price.micros

    def as_json(self) -> dict[str, str]:
        return {"amount": self.amount, "currency": self.currency}

    def __str__(self) -> str:
        return f"{self.amount} {self.currency}"
