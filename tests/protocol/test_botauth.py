from base64 import b64encode

import pytest

from terms_exchange.protocol.botauth import accept_signature, read_signed_request, sign_request
from terms_exchange.protocol.components import Message
from terms_exchange.protocol.intent import Intent, parse_intent
from terms_exchange.protocol.keys import PrivateKey
from terms_exchange.protocol.refusals import Code, Refusal
from terms_exchange.protocol.terms import Purpose, Use

from .signers import ALGORITHMS, signer

NOW = 1_800_000_000
URL = "https://news.example/a%2Fb?x=1"
OPERATOR = "https://bot.example"
AGENT = '"signature-agent";key="sig1"'
COVERED = {
    '"@method"': "GET",
    '"@authority"': "news.example",
    '"@path"': "/a%2Fb",
    AGENT: f'"{OPERATOR}"',
    '"access-intent"': 'purpose="search"',
}
PARAMETERS = {
    "created": NOW,
    "expires": NOW + 300,
    "keyid": '"k"',
    "nonce": '"n"',
    "tag": '"web-bot-auth"',
}


def signature(covered=None, *, label="sig1", algorithm="ed25519", **parameters):
    """Return the members of the two headers. None drops a component or a parameter."""
    lines = {
        name: value for name, value in (COVERED | (covered or {})).items() if value is not None
    }
    tail = [f";{k}={v}" for k, v in (PARAMETERS | parameters).items() if v is not None]
    inner = f"({' '.join(lines)}){''.join(tail)}"
    base = "\n".join(f"{k}: {v}" for k, v in (lines | {'"@signature-params"': inner}).items())
    value = b64encode(signer(algorithm).sign(base.encode())).decode()
    return f"{label}={inner}", f"{label}=:{value}:"


def request(*signatures, headers=None, url=URL, method="GET"):
    inputs, values = zip(*signatures or [signature()], strict=True)
    usual = {
        "Signature-Agent": f'sig1="{OPERATOR}"',
        "Access-Intent": 'purpose="search"',
        "Signature-Input": ", ".join(inputs),
        "Signature": ", ".join(values),
    }
    return Message.for_url(method, url, usual | (headers or {}))


def verified(message, algorithm="ed25519"):
    claim = read_signed_request(message)
    claim.verify([signer(algorithm).public])
    return claim


def refusal(message, algorithm="ed25519"):
    with pytest.raises(Refusal) as caught:
        verified(message, algorithm)
    return caught.value


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("named", [True, False])
def test_each_algorithm(algorithm, named):
    signed = signature(algorithm=algorithm, alg=f'"{algorithm}"' if named else None)
    assert verified(request(signed), algorithm).operator == OPERATOR
    assert refusal(request(signed, method="POST"), algorithm).code is Code.SIGNATURE_INVALID


@pytest.mark.parametrize("named", ["hmac-sha256", "rsa-v1_5-sha256", "ed25519", ""])
def test_alg_must_be_the_one_used(named):
    signed = signature(algorithm="rsa-pss-sha512", alg=f'"{named}"')
    assert refusal(request(signed), "rsa-pss-sha512").code is Code.SIGNATURE_INVALID


def test_no_key_is_not_a_bad_signature():
    with pytest.raises(Refusal) as caught:
        read_signed_request(request()).verify([])
    assert caught.value.code is Code.KEY_UNKNOWN


@pytest.mark.parametrize(
    ("header", "covered"),
    [
        (f'"{OPERATOR}"', '"signature-agent"'),
        (f'any="{OPERATOR}"', '"signature-agent"'),
        (f'other="https://x.example", sig1="{OPERATOR}"', '"signature-agent"'),
        (f'sig1="https://x.example", agent2="{OPERATOR}"', '"signature-agent";key="agent2"'),
    ],
)
def test_the_covered_agent_is_the_operator(header, covered):
    value = f'"{OPERATOR}"' if "key=" in covered else header
    signed = signature({AGENT: None, covered: value})
    assert verified(request(signed, headers={"Signature-Agent": header})).operator == OPERATOR


@pytest.mark.parametrize(
    "header",
    ['sig1="http://bot.example"', "sig1=bot", 'x="https://bot.example"', 'sig1=("a")', "'a'", ""],
)
def test_unusable_agent(header):
    assert refusal(request(headers={"Signature-Agent": header})).code is Code.MALFORMED


def test_target_uri_stands_for_authority_and_path():
    signed = signature({'"@authority"': None, '"@path"': None, '"@target-uri"': URL})
    assert verified(request(signed))
    assert refusal(request(signed, url=URL + "2")).code is Code.SIGNATURE_INVALID


@pytest.mark.parametrize("name", COVERED)
def test_each_component_is_required(name):
    assert refusal(request(signature({name: None}))).code is Code.SIGNATURE_INCOMPLETE


@pytest.mark.parametrize("name", ["access-payment", "access-delegation", "crawler-max-price"])
def test_exchange_headers_are_covered_when_present(name):
    assert name in refusal(request(headers={name: "x"})).detail
    assert verified(request(signature({f'"{name}"': "x"}), headers={name: "x"}))


def test_cors_headers_need_no_cover():
    assert verified(request(headers={"Access-Control-Request-Method": "GET"}))


def test_one_member_of_the_intent_is_not_enough():
    signed = signature({'"access-intent"': None, '"access-intent";key="purpose"': '"search"'})
    assert refusal(request(signed)).code is Code.SIGNATURE_INCOMPLETE


@pytest.mark.parametrize(
    "parameters",
    [
        *({name: None} for name in PARAMETERS),
        *({"created": value} for value in (f'"{NOW}"', f"{NOW}.0", f"@{NOW}", NOW + 301)),
        *({"nonce": value} for value in ('""', "token", 1)),
        {"expires": NOW + 301},
        {"tag": '"other"'},
    ],
    ids=str,
)
def test_required_parameters(parameters):
    assert refusal(request(signature(**parameters))).code is Code.SIGNATURE_INCOMPLETE


def test_unknown_parameters_are_signed_too():
    assert verified(request(signature(extra="1.5", more=":AQ==:"))).base.endswith(";more=:AQ==:")


@pytest.mark.parametrize(("inside", "outside"), [(NOW - 5, NOW - 5.1), (NOW + 300, NOW + 300.1)])
def test_validity_window(inside, outside):
    claim = read_signed_request(request())
    claim.check_time(inside)
    with pytest.raises(Refusal) as caught:
        claim.check_time(outside)
    assert caught.value.code is Code.SIGNATURE_EXPIRED


def test_the_first_signature_that_meets_the_profile_decides():
    message = request(
        signature(label="cdn", tag='"cdn"', nonce='"a"'),
        signature({'"@path"': None}, label="weak", nonce='"b"'),
        signature(label="good", nonce='"c"'),
        signature(label="later", nonce='"d"'),
    )
    assert verified(message).nonce == "c"


def test_a_later_signature_does_not_rescue_a_forged_one():
    forged = signature({'"@path"': "/other"}, label="forged")
    assert refusal(request(forged, signature())).code is Code.SIGNATURE_INVALID


@pytest.mark.parametrize("name", ["Signature", "Signature-Input"])
def test_both_headers_are_needed(name):
    assert refusal(request(headers={name: ""})).code is Code.SIGNATURE_MISSING


def with_signatures(count):
    return request(*(signature(label=f"s{number}") for number in range(count)))


def with_headers(headers):
    return request(signature({f'"{k}"': v for k, v in headers.items()}), headers=headers)


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (with_signatures, 8),
        (lambda count: with_headers({f"x-{n}": "1" for n in range(count - len(COVERED))}), 32),
        (lambda size: with_headers({"x-long": "a" * size}), 8192),
        (lambda count: with_headers({f"x-{n}": "a" * 8192 for n in range(count)}), 3),
    ],
    ids=["signatures", "components", "header", "base"],
)
def test_limits(build, limit):
    assert verified(build(limit))
    assert refusal(build(limit + 1)).code is Code.MALFORMED


@pytest.mark.parametrize(
    "message",
    [
        with_headers({"cookie": "a=1"}),
        with_headers({"authorization": "Bearer x"}),
        with_headers({"payment-signature": "e30="}),
        with_headers({"payment-authorization": "Payment e30"}),
        with_headers({"x-text": "é"}),
        with_headers({"x-text": 'a\n"@path": /'}),
        request(signature(), signature()),
        request(headers={"Signature": "other=:AQ==:"}),
        request(headers={"Signature": 'sig1="text"'}),
        request(headers={"Signature-Input": "sig1=1"}),
        request(signature({'"@method" "@method"': "GET"})),
        request(signature({'"x";sf;key="a"': "1", '"x";key="a";sf': "1"})),
    ],
)
def test_malformed(message):
    assert refusal(message).code is Code.MALFORMED


def test_our_own_signature_covers_what_a_refusal_asks_for():
    key = PrivateKey.generate()
    headers = {"Access-Intent": Intent(Purpose.AGENT).header(), "Access-Payment": "a.b.c"}
    message = Message.for_url("GET", URL, headers)
    signed = sign_request(message, key, OPERATOR, now=NOW)
    claim = read_signed_request(Message.for_url("GET", URL, headers | signed))
    claim.verify([signer().public, key.public])
    assert claim.key is key.public
    assert signed["Signature-Input"].startswith(
        accept_signature(tuple(message.headers)).split(")")[0]
    )
    assert signed != sign_request(message, key, OPERATOR, now=NOW)


@pytest.mark.parametrize(
    ("header", "intent"),
    [
        ('purpose="agent", use="reference"', Intent(Purpose.AGENT, Use.REFERENCE)),
        ("use=immediate,purpose=train-ai;x=1, new=(1 2)", Intent(Purpose.TRAIN_AI, Use.IMMEDIATE)),
        ("purpose=search", Intent(Purpose.SEARCH, Use.FULL)),
    ],
)
def test_intent(header, intent):
    assert parse_intent(header) == intent == parse_intent(intent.header())


@pytest.mark.parametrize(
    "header", ["", "search", "purpose=spam", "purpose=(search)", "purpose=search, use=1", "é"]
)
def test_unusable_intent(header):
    with pytest.raises(Refusal, match="Access-Intent"):
        parse_intent(header)
