"""The patterns for the usual headers must never differ from the parser."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from terms_exchange.protocol.fields import parse_field
from terms_exchange.protocol.refusals import Refusal
from terms_exchange.protocol.signature_fields import parse_inputs, read_inputs, read_signatures

INPUT = 'sig1=("@path" "a";key="b");created=17;expires=20;keyid="k";nonce="n+/=";tag="web-bot-auth"'
VALUE = f"sig1=:{'A' * 86}==:"
FRAGMENTS = st.sampled_from(
    [
        *' \t;,=()":\\\\?*-.01aé',
        *("", "; ", ";x", ";x=?1", ", b=()", '";x="', '%"a"'),
        *(";created=2", ";expires=1", ';nonce="', ';nonce="1"', "123456789012345"),
    ]
)
EDITS = st.lists(st.tuples(st.integers(0, 100), st.integers(0, 3), FRAGMENTS), max_size=2)


def edited(text, edits):
    for place, length, fragment in edits:
        place %= len(text) + 1
        text = text[:place] + fragment + text[place + length :]
    return text


def reading(read, header):
    """What `read` makes of a header. As text, since 1 == 1.0 == True."""
    try:
        return repr(read(header))
    except Refusal as refusal:
        return refusal.detail


def test_the_usual_headers_need_no_parser(monkeypatch):
    monkeypatch.delattr("terms_exchange.protocol.signature_fields.parse_field")
    [(signed, value)] = read_signatures({"signature-input": INPUT, "signature": VALUE})
    assert (signed.created, signed.expires, signed.nonce, value) == (17, 20, "n+/=", bytes(64))


@pytest.mark.parametrize(
    "header",
    [
        'a=("x");keyid="x;created=5";created=01;expires=2',
        'a=("x");keyid="x;created=5";expires=2',
        'a=("x";created=5);expires=2',
        'a=("x");nonce="n";x=";created=5;expires=9";created=1;expires=1',
        'a=("x";created=5;expires=9;nonce="n");created=1;expires=1;nonce="1"',
        'a=("x");created=1;expires=2;keyid="x;nonce=", b=("a")',
        'a=("x");created=1;expires=2;nonce="a\\"b"',
        'a=("x");created=1;expires=2;nonce="a;b"',
        'a=("x");created=1;expires=2;nonce=""',
        'a=("x");created=1;expires=2;nonce="a";nonce="b"',
        'a=("x");created=1;expires=2;nonce="a";created=1',
        'a=("x");created=5.0;expires=2',
        'a=("x");created=1234567890123456;expires=2',
        "a=();created=5",
        "a=()",
    ],
)
def test_lookalikes_of_the_fresh_values(header):
    assert reading(read_inputs, header) == reading(parse_inputs, header)


@settings(max_examples=1000)
@given(EDITS)
def test_any_input_is_read_as_the_parser_reads_it(edits):
    header = edited(INPUT, edits)
    assert reading(read_inputs, header) == reading(parse_inputs, header)


@settings(max_examples=300)
@given(EDITS)
def test_any_value_is_read_as_the_parser_reads_it(edits):
    headers = {"signature-input": INPUT, "signature": edited(VALUE, edits)}
    try:
        member = parse_field("Signature", headers["signature"], unique=True).get("sig1", [None])[0]
    except Refusal:
        with pytest.raises(Refusal):
            read_signatures(headers)
    else:
        assert read_signatures(headers)[0][1] == (member if type(member) is bytes else None)
