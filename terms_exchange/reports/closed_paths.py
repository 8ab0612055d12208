"""Closed paths that anyone can read for free, by making a key and declaring a purpose."""

from typing import NamedTuple

from ..models import Origin, PathRule
from ..protocol.terms import Action, Purpose, Unsigned
from ..publishing.rules import read_blocks


class OpenToAnyKey(NamedTuple):
    origin: Origin
    path: str
    # What generates the path, or nothing if it was typed.
    source: str
    purposes: list[Purpose]


def open_to_any_key(limit: int) -> tuple[list[OpenToAnyKey], int]:
    """Return the first `limit` such paths, and how many more there are."""
    found = (
        PathRule.objects.exclude(unsigned=Unsigned.ALLOW)
        .filter(
            purpose_rules__action=Action.ALLOW,
            purpose_rules__scope="",
            purpose_rules__approved_only=False,
        )
        .distinct()
    )
    # Typed paths first, since mending one also mends the paths that were generated from it.
    rows = list(found.select_related("origin").order_by("source", "pk")[:limit])
    paths = [
        OpenToAnyKey(row.origin, row.path, row.source, block.open_to_any_key())
        for row in rows
        for block in read_blocks(PathRule.objects.filter(pk=row.pk))
    ]
    return paths, found.count() - limit if len(rows) == limit else 0
