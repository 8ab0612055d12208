"""Whatever a parser is given, it raises only the exception that its callers catch."""

import json
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from terms_exchange.protocol import jws, terms_txt
from terms_exchange.protocol.botauth import read_signed_request
from terms_exchange.protocol.encoding import b64
from terms_exchange.protocol.fields import parse_field, serialize
from terms_exchange.protocol.intent import parse_intent
from terms_exchange.protocol.keys import KeySet, PrivateKey
from terms_exchange.protocol.receipts import read_receipt
from terms_exchange.protocol.refusals import Refusal
from terms_exchange.protocol.tokens import VOUCHER_TYPE, read_delegation
from terms_exchange.protocol.urls import operator_of

from .signers import ALGORITHMS, signer
from .strategies import joined
from .test_botauth import request, signature
from .test_terms_txt import CLEAN
from .test_tokens import CLAIMS, KEYS, VOUCHER, accept

SYNTAX = joined(
    *'()=;,":?@%*-.\\ \t\n\0\xff019a', "%ff", "9" * 15, ";sf", ";bs", ";key=", ";x=", max_size=8
)
NOISE = st.binary(max_size=30).map(lambda data: data.decode("latin-1")) | SYNTAX
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | NOISE | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("sub") | NOISE, inner),
    max_leaves=3,
)
NESTED = b"[" * 6000


@st.composite
def damaged(draw, text):
    """Splice noise into valid text, which gets much further into a parser than noise alone."""
    start = draw(st.integers(0, len(text)))
    end = draw(st.integers(start, start + 3) | st.just(len(text)))
    return text[:start] + draw(NOISE) + text[end:]


@given(st.binary() | damaged(CLEAN).map(lambda text: text.encode("latin-1")))
def test_terms_txt(source):
    with suppress(terms_txt.TermsError):
        terms = terms_txt.parse(source)
        assert terms_txt.parse(terms_txt.write(terms)) == terms


@pytest.mark.parametrize("kind", ["item", "list", "dictionary"])
@given(text=NOISE | damaged('a=(1.5 "b";c=@1 %"d" :AQ==:);e=?0') | damaged("1;a=@1"))
@example(text="@999999999999999")
@example(text="@-62135596800")
@example(text='%"%')
def test_a_field_that_is_read_can_be_written(kind, text):
    with suppress(Refusal):
        if parsed := parse_field("Example", text, kind):
            assert parse_field("Example", serialize(parsed), kind) == parsed


@pytest.mark.parametrize("name", request().headers)
@settings(max_examples=250)
@given(data=st.data())
def test_signed_headers(name, data):
    message = request(signature({'"access-intent";sf': 'purpose="search"'}))
    original = read_signed_request(message)
    message.headers[name] = data.draw(damaged(message.headers[name]))
    with suppress(Refusal):
        parse_intent(message.headers["access-intent"])
        claim = read_signed_request(message)
        claim.verify([signer().public])
        assert claim == original


@given(damaged("https://bot.example:8443/a/../%7Eb/./c;d?e"))
def test_operator_urls(url):
    try:
        operator = operator_of(url)
    except ValueError:
        return
    assert operator_of(operator) == operator


@given(st.binary())
@example(NESTED)
def test_key_files_and_receipts(source):
    for read in (KeySet.parse, PrivateKey.parse, lambda data: read_receipt(data.decode("latin-1"))):
        with pytest.raises(ValueError, match="not "):
            read(source)


@given(st.sampled_from(ALGORITHMS), st.sampled_from([*"xyne", "kty", "crv", "kid", "use"]), JSON)
def test_key_members(algorithm, name, value):
    document = {"keys": [signer(algorithm).jwk | {name: value}]}
    keys = KeySet.from_json(document)
    assert len(KeySet.from_json(json.loads(json.dumps(keys.as_json())))) == len(keys)
    assert not any(key.verifies(bytes(64), b"data") for key in keys)


@given(damaged(VOUCHER))
@example(f"{b64(NESTED)}.e30.AA")
def test_tokens(text):
    with suppress(ValueError):
        assert jws.verify(text, VOUCHER_TYPE, KEYS) == CLAIMS


@given(st.sampled_from(["alg", "typ", "kid", "crit", "b64"]), JSON)
def test_token_headers(name, value):
    header = json.dumps({"alg": "EdDSA", "typ": VOUCHER_TYPE, name: value}).encode()
    with pytest.raises(ValueError, match=r"^its? "):
        jws.verify(f"{b64(header)}.{VOUCHER.partition('.')[2]}", VOUCHER_TYPE, KEYS)


@given(st.sampled_from([*CLAIMS, "nbf", "sub", "scope"]), JSON)
def test_token_claims(name, value):
    claims = CLAIMS | {"sub": "p1", "scope": "read", name: value}
    with suppress(ValueError):
        assert (accept(claims).id + read_delegation(claims).subject).isprintable()
