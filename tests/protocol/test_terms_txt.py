import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from terms_exchange.protocol.money import Price
from terms_exchange.protocol.paths import normalize_pattern
from terms_exchange.protocol.terms import DENY, Action, Block, PaymentLink, Rule, Terms
from terms_exchange.protocol.terms_txt import (
    MAX_BLOCKS,
    MAX_BYTES,
    TERMS_ID,
    TermsError,
    check_link,
    check_scope,
    parse,
    parse_draft,
    write,
)

from .strategies import blocks, joined, passing

CLEAN = """\
Version: 1
Terms-Id: Spring-1
Payment: voucher https://settle.example/Pay

Path: /News/
Unsigned: allow
Purpose: train-ai charge 0.002 USD/request

Path: /members/
Unsigned: challenge
Purpose: search allow use=reference delegation=Read:all operators=approved
Purpose: train-ai deny
"""
TYPED = """\
# Conditions générales
  VERSION :1
terms-id:Spring-1   # ours
PAYMENT:\tVoucher   https://settle.example/Pay
path:/News/
\tpurpose : Train-AI  CHARGE .0020 usd / Request USE=full


PATH:\xa0/members/
Purpose: TRAIN-AI Deny
Purpose: Search Allow Operators = APPROVED delegation= Read:all use =Reference
unsigned: Challenge"""


def problems(source):
    with pytest.raises(TermsError) as caught:
        parse_draft(source)
    return caught.value.problems


def test_reading_and_writing():
    search = Rule(Action.ALLOW, None, "reference", frozenset({"Read:all"}), approved_only=True)
    assert parse(CLEAN) == Terms(
        (
            Block("/News/", "allow", {"train-ai": Rule(Action.CHARGE, Price(2000, "USD"))}),
            Block("/members/", "challenge", {"search": search, "train-ai": DENY}),
        ),
        (PaymentLink("voucher", "https://settle.example/Pay"),),
        "Spring-1",
    )
    assert write(parse(CLEAN)) == CLEAN


@pytest.mark.parametrize("text", [CLEAN, TYPED], ids=["clean", "typed"])
@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8], ids=["plain", "bom"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_people_type_and_save_it(text, mark, newline):
    assert write(parse(mark + text.replace("\n", newline).encode())) == CLEAN


PATHS = passing(normalize_pattern, joined(*"aB/*$%.é=:", "%2A", "%23", "%0A").map("/".__add__))
SCOPES = passing(check_scope, joined(*"aB:=,/", "use", max_size=3))
LINKS = passing(check_link, joined(*"aB:=/?%", max_size=4).map("https://a".__add__))


@given(
    st.builds(
        Terms,
        st.lists(blocks(PATHS, SCOPES), unique_by=lambda block: block.path, max_size=4).map(tuple),
        st.lists(
            st.builds(PaymentLink, st.sampled_from(["voucher", "account"]), LINKS), max_size=2
        ).map(tuple),
        st.just("") | st.from_regex(TERMS_ID, fullmatch=True),
        st.just("") | LINKS,
    )
)
def test_what_is_written_reads_back(terms):
    assert parse(write(terms)) == terms
    assert parse_draft(write(terms)) == (terms, [])


@pytest.mark.parametrize(
    ("unsigned", "line", "written"),
    [
        ("challenge", "allow", "allow operators=approved"),
        ("deny", "allow use=reference", "allow use=reference operators=approved"),
        ("deny", "allow Operators = ANY", "allow operators=any"),
        ("deny", "allow delegation=a", "allow delegation=a"),
        ("deny", "charge 1 USD/request", "charge 1 USD/request"),
        ("allow", "allow", "allow"),
        ("allow", "allow operators=any", "allow"),
    ],
)
def test_a_draft_limits_only_free_lines_on_closed_paths(unsigned, line, written):
    draft = parse_draft(f"Version: 1\nPath: /\nPurpose: search {line}\nUnsigned: {unsigned}")
    assert write(draft.terms).endswith(f"Purpose: search {written}\n")
    assert draft.restricted == [(3, "/", "search")] * ("approved" in written)


FAULTS = [
    ("Unsigned: deny", "below a Path"),
    ("Version: 2", "unknown version"),
    ("Version: 1", "first on line 2"),
    ("Terms-Id: two words", "Terms-Id"),
    ("Payment: cash https://a.example", "unknown payment method"),
    ("Payment: voucher javascript:alert(1)", "not an http"),
    ("User-agent: *", "unknown field"),
    ("Path /a/", "Field: value"),
    ("Path: a/", "start with /"),
    ("Unsigned: maybe", "allow, challenge, deny"),
    ("Purpose: spam allow", "unknown purpose"),
    ("Purpose: search", "unknown decision"),
    ("Purpose: search allow", "first on line 12"),
    ("Purpose: agent charge 0,002 USD/request", "comma"),
    ("Purpose: archive charge 1 USD/month", "needs a price"),
    ("Purpose: research allow 1 USD/request", "unknown option"),
    ("Purpose: train-ai allow use=full use=full", "repeated"),
    ("Path: /b/", None),
    ("Purpose: search allow operators=all", "unknown option"),
    ("Purpose: agent allow use=all", "unknown use"),
    ("Purpose: archive allow delegation=", "scope"),
    ("Purpose: research allow delegation= use=reference", "scope"),
    ("Path: /%62/", "first on line 18"),
]


def test_every_fault_is_reported_with_its_line():
    found = problems("\r\n".join(line for line, _ in FAULTS))
    expected = {number: cause for number, (_, cause) in enumerate(FAULTS, 1) if cause}
    assert [problem.line for problem in found] == list(expected)
    for problem in found:
        assert expected[problem.line] in problem.message
        assert str(problem).startswith(f"line {problem.line}: ")


@pytest.mark.parametrize("source", ["", "# nothing yet\n", "Path: /\n"])
def test_the_version_is_required(source):
    assert "Version: 1" in str(*problems(source))


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (CLEAN.encode("utf-16"), 1),
        (b"Version: 1\r\n\r\nPath: /caf\xe9/", 3),
        (b"Version: 1\r\rPath: /caf\xe9/", 3),
    ],
    ids=["utf-16", "latin-1", "latin-1-cr"],
)
def test_other_encodings_are_named_as_the_cause(source, line):
    assert str(*problems(source)) == f"line {line}: this is not UTF-8 text; save the file as UTF-8"


def test_size_limit():
    full = CLEAN.ljust(MAX_BYTES, "#")
    assert parse(full) == parse(CLEAN)
    assert str(*problems(full + "#")) == "the file is larger than 1 MiB"


def test_reading_stops_at_the_block_limit():
    full = "Version: 1\n" + "".join(f"Path: /{number}/\n" for number in range(MAX_BLOCKS))
    assert len(parse(full).blocks) == MAX_BLOCKS
    found = problems(full + "Path: /more/\nnever read")
    assert str(*found) == "line 10002: more than 10,000 Path blocks"


@pytest.mark.parametrize(
    "line",
    [
        *("{}", "{}:", "Version: {}", "Path: {}", "Path: /{}?", "Payment: voucher {}"),
        *("Purpose: search charge {} USD", "Purpose: search allow delegation={}"),
    ],
)
def test_an_error_stays_short_however_long_its_line(line):
    found = problems("Path: /\n" + line.format("1" * 1_000_000))
    assert all(len(problem.message) < 300 for problem in found)


def test_a_fragment_in_a_path_is_refused_and_a_comment_after_it_is_not():
    [problem] = problems("Version: 1\nPath: /#/members/\nUnsigned: deny")
    assert (problem.line, "fragment" in problem.message) == (2, True)
    assert parse_draft("Version: 1\nPath: /a # b").terms.blocks[0].path == "/a"
