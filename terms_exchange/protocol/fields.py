"""Structured header fields (RFC 9651), as strangers send them."""

from typing import Any

import http_sf

from .refusals import Code, Refusal

MAX_FIELD_BYTES = 8192


def oversized(name: str) -> Refusal:
    return Refusal(Code.MALFORMED, f"The {name} header is longer than {MAX_FIELD_BYTES} bytes.")


def parse_field(name: str, value: str, kind: str = "dictionary", *, unique: bool = False) -> Any:
    """Parse a "dictionary", "list" or "item". With `unique`, a repeated member is refused."""
    if len(value) > MAX_FIELD_BYTES:
        raise oversized(name)
    try:
        return http_sf.parse(
            value.encode("ascii"), tltype=kind, on_duplicate_key=_refuse_repeat if unique else None
        )
    except (ValueError, OverflowError) as error:
        raise Refusal(
            Code.MALFORMED, f"The {name} header is not a structured {kind}: {str(error)[:200]}."
        ) from None


def serialize(value: Any) -> str:
    """Write a dictionary, a list, or an item given as (value, parameters)."""
    return http_sf.ser(value)


def _refuse_repeat(key: str, context: str) -> None:
    if context == "dictionary":
        raise ValueError(f"{key} is repeated")
