"""What a worker remembers of a stranger's request is not much larger than the request."""

import gc
import tracemalloc

import pytest

from terms_exchange.protocol import jws, tokens
from terms_exchange.protocol.fields import MAX_FIELD_BYTES

from .assertions import refusal

WORDS = [f"a{number:x}" for number in range(1200)]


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
    def memory_after(numbers):
        for number in numbers:
            assert refusal(client.get("/news/a", headers=make(crawler, number)))[1] == code
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    memory_after([0])
    tracemalloc.start()
    try:
        before, after = memory_after([1, 2]), memory_after([3, 4, 5])
    finally:
        tracemalloc.stop()
    assert (after - before) / 3 < 4 * MAX_FIELD_BYTES
