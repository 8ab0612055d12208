import jwt
import pytest

from terms_exchange.protocol import jws
from terms_exchange.protocol.botauth import read_signed_request, sign_request
from terms_exchange.protocol.components import Message
from terms_exchange.protocol.encoding import sha256_b64
from terms_exchange.protocol.intent import Intent
from terms_exchange.protocol.keys import KeySet, PrivateKey
from terms_exchange.protocol.money import Price
from terms_exchange.protocol.receipts import (
    RECEIPT_TYPE,
    Charge,
    price_of,
    receipt_claims,
    sign_receipt,
    verify_receipt,
)
from terms_exchange.protocol.terms import Purpose
from terms_exchange.protocol.tokens import (
    DELEGATION_TYPE,
    VOUCHER_TYPE,
    Binding,
    TokenIssuer,
    read_delegation,
    read_voucher,
)

from .signers import signer

NOW = 1_800_000_000
OPERATOR = "https://bot.example"
PRICE = Price(2000, "USD")
KEY = PrivateKey.generate()
KEYS = KeySet([KEY.public])
ISSUER = TokenIssuer("https://settle.example/", KEY)
VOUCHER = ISSUER.voucher(site="https://news.example", operator=OPERATOR, value=PRICE, now=NOW)
CLAIMS = jws.verify(VOUCHER, VOUCHER_TYPE, KEYS)


def accept(claims, audiences=("news.example",)):
    Binding(claims).check(audiences, OPERATOR, NOW)
    return read_voucher(claims)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"aud": [1, "other", "https://News.Example:443/"]},
        {"act": {"sub": "https://BOT.example/"}},
        {"iat": NOW + 5, "nbf": NOW + 5, "exp": NOW + 0.5},
    ],
)
def test_voucher(change):
    assert accept(CLAIMS | change) == ("https://settle.example", CLAIMS["jti"], PRICE)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        *(("aud", url, "aud") for url in (None, "https://x.example", "https://news.example:8")),
        *(("act", act, "act.sub") for act in (OPERATOR, {"sub": f"{OPERATOR}/a"}, {"sub": "bot"})),
        *(("exp", time, "exp must") for time in (None, "1", True, float("nan"), 10**400)),
        *(("jti", text, "jti") for text in (None, "", 1, "a" * 256, "a\0", "\ud800")),
        ("exp", NOW, "expired"),
        ("iat", NOW + 6, "not valid yet"),
        ("nbf", NOW + 6, "not valid yet"),
        ("iss", None, "iss"),
        ("amount", 0.002, "strings"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_unusable_voucher(name, value, cause):
    with pytest.raises(ValueError, match=cause):
        accept(CLAIMS | {name: value})


def test_a_site_that_does_not_know_its_origin_accepts_no_token():
    with pytest.raises(ValueError, match="aud"):
        accept(CLAIMS, audiences=())


def test_delegation():
    token = ISSUER.delegation(site=OPERATOR, operator=OPERATOR, subject="p1", scope="a  b", now=NOW)
    claims = jws.verify(token, DELEGATION_TYPE, KEYS)
    assert read_delegation(claims) == ("p1", {"a", "b"})
    for name in ("scope", "sub"):
        with pytest.raises(ValueError, match=name):
            read_delegation(claims | {name: ["a"]})
    with pytest.raises(ValueError, match="typ"):
        jws.read(token, VOUCHER_TYPE)


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [("EdDSA", "ed25519"), ("ES256", "ecdsa-p256-sha256"), ("RS256", "rsa-v1_5-sha256")],
)
def test_tokens_from_another_signer(name, algorithm):
    issuer = signer(algorithm)
    header = {"typ": f"application/{VOUCHER_TYPE}", "jwk": issuer.jwk}
    token = jwt.encode(CLAIMS, issuer.private, name, header)
    assert jws.verify(token, VOUCHER_TYPE, KeySet([issuer.public])) == CLAIMS
    with pytest.raises(ValueError, match="does not verify"):
        jws.verify(token, VOUCHER_TYPE, KEYS)


@pytest.mark.parametrize(
    ("name", "secret"), [("none", None), ("HS256", KEY.public.jwk["x"])], ids=["none", "HS256"]
)
def test_algorithms_without_a_private_key(name, secret):
    with pytest.raises(ValueError, match="alg"):
        jws.read(jwt.encode(CLAIMS, secret, name, {"typ": VOUCHER_TYPE}), VOUCHER_TYPE)


def test_an_unknown_critical_header_is_refused():
    header = {"typ": VOUCHER_TYPE, "crit": ["x"], "x": 1}
    with pytest.raises(ValueError, match="critical"):
        jws.read(jwt.encode(CLAIMS, signer().private, "EdDSA", header), VOUCHER_TYPE)


def test_receipt():
    message = Message.for_url("GET", "https://news.example/a%2Fb?secret=1", {})
    headers = sign_request(message, KEY, OPERATOR, now=NOW)
    signed = read_signed_request(
        Message.for_url("GET", "https://news.example/a%2Fb?secret=1", headers)
    )
    signed.verify([KEY.public])
    facts = {"intent": Intent(Purpose.AGENT), "terms_id": "t1", "admitted_at": NOW, "status": 200}

    def sign(charge=None, **more):
        return sign_receipt(
            receipt_claims(signed.signatory, signed.message, **facts, **more), KEY, charge
        )

    receipt = sign(
        digest=sha256_b64(b""), subject="p1", charge=Charge(PRICE, {"method": "voucher"})
    )
    claims = verify_receipt(receipt, KEYS)
    options = {"verify_iat": False}
    assert claims == jwt.decode(receipt, jwt.PyJWK(KEY.public.jwk), ["EdDSA"], options)
    assert (claims["iss"], claims["path"]) == ("https://news.example", "/a%2Fb")
    assert (claims["digest"], price_of(claims)) == (sha256_b64(b""), PRICE)
    extra = claims.keys() - verify_receipt(sign(digest=None), KEYS).keys()
    assert extra == {"digest", "sub", "price", "payment"}
    with pytest.raises(ValueError, match="not among"):
        verify_receipt(receipt, KeySet([signer().public]))
    with pytest.raises(ValueError, match="lacks status, payment"):
        verify_receipt(jws.sign(claims | {"status": "", "payment": 1}, RECEIPT_TYPE, KEY), KEYS)
