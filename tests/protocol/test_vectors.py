import base64
import json
from datetime import datetime
from decimal import Decimal

import pytest
from http_sf import DisplayString, Token

from terms_exchange.protocol.botauth import read_operator, read_signed_request, sign_directory
from terms_exchange.protocol.components import Message
from terms_exchange.protocol.fields import parse_field, serialize
from terms_exchange.protocol.keys import TEST_KEYS, KeySet, PrivateKey, PublicKey
from terms_exchange.protocol.refusals import Code, Refusal
from terms_exchange.protocol.signature_fields import read_signatures
from terms_exchange.protocol.signatures import assemble_base, covered_by

from .vectors import load

RFC = "rfc9421/appendix_b.json"
DRAFT = "web-bot-auth-draft/appendix_e.json"
CLOUDFLARE = "cloudflare-web-bot-auth/web_bot_auth_architecture_v{}.json"
OPERATOR = "https://signature-agent.test"


def verified_base(message, jwk):
    [(signed, signature)] = read_signatures(message.headers)
    base = covered_by(signed.components).base(message, signed.components + signed.parameters)
    assert PublicKey(jwk).verifies(signature, base.encode(), signed.alg)
    assert not PublicKey(jwk).verifies(signature, base.encode() + b" ", signed.alg)
    return base


def covered_operator(message):
    [(signed, _)] = read_signatures(message.headers)
    member = covered_by(signed.components).agent_members[-1]
    return read_operator(message.headers["signature-agent"], member, signed.label)


@pytest.mark.parametrize("index", [0, 1, 2, 4], ids=["B.2.1", "B.2.2", "B.2.3", "B.2.6"])
def test_rfc_9421_requests(index):
    vectors = load(RFC)
    request, case = vectors["request"], vectors["cases"][index]
    message = Message.for_url(
        request["method"],
        f"https://example.com{request['target']}",
        request["headers"] | case["headers"],
    )
    assert verified_base(message, vectors["public_keys"][case["key"]]) == case["signature_base"]


def test_rfc_9421_response():
    vectors = load(RFC)
    case = vectors["cases"][3]
    [(signed, signature)] = read_signatures(
        Message.for_url("GET", OPERATOR, case["headers"]).headers
    )
    covered = [tuple(line.split(": ", 1)) for line in case["signature_base"].split("\n")[:-1]]
    base = assemble_base(covered, {"created": signed.created, "keyid": signed.keyid})
    assert base == case["signature_base"]
    assert PublicKey(vectors["public_keys"][case["key"]]).verifies(signature, base.encode())


def test_rfc_9421_keys_are_the_ones_refused():
    vectors = load(RFC)
    keys = vectors["public_keys"]
    assert {name: PublicKey(jwk).thumbprint for name, jwk in keys.items()} == vectors["thumbprints"]
    assert set(vectors["thumbprints"].values()) == TEST_KEYS
    assert not KeySet.from_json({"keys": list(keys.values())})


@pytest.mark.parametrize("index", range(6))
def test_draft_requests(index):
    vectors = load(DRAFT)
    case = vectors["cases"][index]
    message = Message.for_url("GET", f"https://{case['authority']}/", case["headers"])
    assert verified_base(message, vectors["public_keys"][case["key"]]) == case["signature_base"]
    assert covered_operator(message) == OPERATOR
    # They meet the draft's minimum, which is less than the exchange asks.
    with pytest.raises(Refusal, match="cover @method, @path"):
        read_signed_request(message)


def test_draft_directory_response():
    case = load(DRAFT)["cases"][6]
    key = PrivateKey.parse(json.dumps(load(CLOUDFLARE.format(2))[2]["key"]).encode())
    headers = sign_directory(
        case["body"].encode(), case["authority"], key, now=1735689600, lifetime=3153600000
    )
    # Ed25519 is deterministic, so an equal signature means an equal base.
    assert headers == case["headers"]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("index", range(4))
def test_cloudflare_requests(version, index):
    case = load(CLOUDFLARE.format(version))[index]
    names = ("signature", "signature_input", "signature_agent")
    headers = {name.replace("_", "-"): case[name] for name in names if name in case}
    message = Message.for_url("GET", case["target_url"], headers)
    assert f'keyid="{PublicKey(case["key"]).thumbprint}"' in verified_base(message, case["key"])
    if "signature_agent" in case:
        assert covered_operator(message) == OPERATOR


def test_cloudflare_signature_agent_forms():
    directory, jwks, card = load("cloudflare-web-bot-auth/web_bot_auth_signature_agent_v1.json")
    for case in (directory, jwks):
        (entry,) = case["entries"]
        assert read_operator(case["header"], entry["label"]) == entry["uri"]
    with pytest.raises(Refusal, match="not a card"):
        read_operator(card["header"], "sig1")


@pytest.mark.parametrize("index", range(2))
def test_thumbprints(index):
    case = load("cloudflare-web-bot-auth/jwk_thumbprint_vectors.json")[index]
    key = PublicKey(json.loads(case["jwk"]))
    assert (key.json.encode().hex(), key.thumbprint) == (case["precompute"], case["thumbprint"])


def as_vector(value):
    """Return a parsed field in the JSON form of the structured-field tests."""
    match value:
        case dict():
            return [[key, as_vector(member)] for key, member in value.items()]
        case list() | tuple():
            return [as_vector(each) for each in value]
        case Token():
            return {"__type": "token", "value": str(value)}
        case DisplayString():
            return {"__type": "displaystring", "value": str(value)}
        case bytes():
            return {"__type": "binary", "value": base64.b32encode(value).decode()}
        case datetime():
            return {"__type": "date", "value": int(value.timestamp())}
        case Decimal():
            return float(value)
    return value


FIELD_SUITES = """
    binary boolean date dictionary display-string examples item key-generated list listlist number
    number-generated param-dict param-list param-listlist string string-generated token
    token-generated
"""


@pytest.mark.parametrize("suite", FIELD_SUITES.split())
def test_structured_fields(suite):
    for case in load(f"structured-field-tests/{suite}.json"):
        try:
            parsed = parse_field("Example", ", ".join(case["raw"]), case["header_type"])
        except Refusal as refusal:
            parsed = refusal
        if isinstance(parsed, Refusal):
            assert parsed.code is Code.MALFORMED
            assert case.get("must_fail") or case.get("can_fail"), case["name"]
            continue
        assert not case.get("must_fail"), case["name"]
        assert as_vector(parsed) == case["expected"], case["name"]
        if parsed:
            assert serialize(parsed) == ", ".join(case.get("canonical", case["raw"])), case["name"]
