"""What a worker remembers of a stranger's request is not much larger than the request."""

import gc
import tracemalloc
from itertools import pairwise
from pathlib import Path
from statistics import median

import pytest

from terms_exchange.protocol import jws, tokens
from terms_exchange.protocol.fields import MAX_FIELD_BYTES

from .assertions import refusal

WORDS = [f"a{number:x}" for number in range(1200)]
# Enough to reach from an allocation inside a parsing library back to our call of it.
FRAMES = 8
OURS = tracemalloc.Filter(True, f"{Path(jws.__file__).parents[1]}/*", all_frames=True)


def many_parameters(crawler, number):
    headers = crawler.headers("/news/a", purpose="search", use="reference")
    headers["Signature-Input"] += f";{';'.join(WORDS)};z={number}"
    return headers


def many_claims(crawler, number):
    claims = jws.read(crawler.delegation("read"), tokens.DELEGATION_TYPE).claims
    claims |= {"sub": str(number), "scope": " ".join(WORDS[:600]), "extra": [[]] * 900}
    forged = jws.sign(claims, tokens.DELEGATION_TYPE, crawler.key)
    return crawler.headers("/news/a", purpose="search", use="reference", delegation=forged)


@pytest.mark.parametrize(
    ("make", "code"), [(many_parameters, "signature-invalid"), (many_claims, "delegation-invalid")]
)
def test_a_parse_of_many_small_parts_is_not_kept(client, crawler, make, code):
    def send(headers):
        assert refusal(client.get("/news/a", headers=headers))[1] == code

    def memory_after(headers):
        send(headers)
        gc.collect()
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces([OURS]).traces)

    first, *others = (make(crawler, number) for number in range(8))
    send(first)
    tracemalloc.start(FRAMES)
    try:
        sizes = [memory_after(headers) for headers in others]
    finally:
        tracemalloc.stop()
    # A kept parse would show in every request. A table of Python's own that doubles shows in one.
    assert median(after - before for before, after in pairwise(sizes)) < 4 * MAX_FIELD_BYTES
