import pytest

from terms_exchange.protocol.botauth import read_signed_request, sign_request
from terms_exchange.protocol.components import Message
from terms_exchange.protocol.encoding import sha256_b64
from terms_exchange.protocol.evidence import check_request
from terms_exchange.protocol.keys import PrivateKey


def test_a_base_must_list_the_components_that_it_has():
    url, operator = "https://news.example/a", "https://bot.example"
    headers = sign_request(Message.for_url("GET", url, {}), PrivateKey.generate(), operator, now=9)
    claim = read_signed_request(Message.for_url("GET", url, headers))
    claims = {"iss": "https://news.example", "method": "GET", "path": "/a", "intent": "assigned"}
    claims |= {"operator": operator, "iat": 9, "sig": sha256_b64(claim.signature)}
    check_request(claims, claim.base, claim.signature)
    with pytest.raises(ValueError, match="does not list what it covers"):
        check_request(claims, claim.base.replace('("@method" ', "("), claim.signature)
