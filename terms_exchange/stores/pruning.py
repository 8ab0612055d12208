"""What a store remembers of the nonces that it has pruned.

A store prunes a nonce once the clock says that its signature has expired. But the clock may be
ahead, or be set back later, and the signature would then pass again. So a store first records
spans that cover the nonces it prunes, and from then on refuses every signature within a span.
While the clock is right, all such signatures have expired anyway.

A span reaches only as far as the signatures that were really seen, not to the clock's reading.
So a jump does not lock out the signatures that are made after it.
"""

from collections.abc import Iterable
from typing import NamedTuple

MAX_SPANS = 64
# Spans this close become one. Kept short, as signatures from between them are refused too.
JOIN_WITHIN_SECONDS = 60


class NonceSpan(NamedTuple):
    """The signatures created in a period whose nonces were due to go by `keep_until`."""

    first_created: int
    last_created: int
    keep_until: int


def merge(spans: Iterable[NonceSpan]) -> list[NonceSpan]:
    """Return at most `MAX_SPANS` spans that cover all of these."""
    merged: list[NonceSpan] = []
    for span in sorted(spans):
        if merged and span.first_created - merged[-1].last_created <= JOIN_WITHIN_SECONDS:
            merged[-1] = _covering([merged[-1], span])
        else:
            merged.append(span)
    if len(merged) <= MAX_SPANS:
        return merged
    oldest = len(merged) - MAX_SPANS + 1
    return [_covering(merged[:oldest]), *merged[oldest:]]


def _covering(spans: list[NonceSpan]) -> NonceSpan:
    firsts, lasts, ends = zip(*spans, strict=True)
    return NonceSpan(min(firsts), max(lasts), max(ends))
