"""Another site's terms are read leniently, and never as more generous than they are."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from terms_exchange.protocol import foreign_terms, terms_txt
from terms_exchange.protocol.money import Price
from terms_exchange.protocol.paths import Matcher
from terms_exchange.protocol.terms import DENY, Action, Purpose, Rule, Terms, Unsigned
from terms_exchange.protocol.terms_txt import TermsError
from tests.dialects.support import PATHS, patterns, terms_with

FREE = Rule(Action.ALLOW)
PAID = Rule(Action.CHARGE, Price(1_000_000, "USD"))


def read(lines):
    return foreign_terms.parse("Version: 1\n" + lines.replace("; ", "\n"))


def rule_at(terms, path, purpose=Purpose.AGENT):
    block = Matcher(terms.blocks).match(path)
    return block and block.rules.get(purpose, DENY)


@pytest.mark.parametrize(
    "line",
    [
        "Telemetry: https://news.example/usage",
        "Purpose: translate charge 3 credits",
        "Payment: lightning lnurl1dp68",
        "Payment: a_long_name_of_another_form https://pay.example/",
        "Terms-Id: two words",
        "just words",
    ],
)
def test_what_restricts_nothing_is_skipped_but_not_imported(line):
    lines = f"Path: /a/; {line}; Purpose: agent charge 1 USD"
    assert read(lines) == read("Path: /a/; Purpose: agent charge 1 USD")
    assert rule_at(read(lines), "/a/") == PAID
    for strict in (terms_txt.parse, terms_txt.parse_draft):
        with pytest.raises(TermsError, match="line 3"):
            strict("Version: 1\n" + lines.replace("; ", "\n"))


@pytest.mark.parametrize(
    "rule",
    ["allow region=eu", "allow use=summary", "auction", "charge 1 USD/token", "charge 1 ZZZ", ""],
)
def test_a_line_that_is_not_understood_refuses_its_purpose_alone(rule):
    terms = read(
        f"Path: /; Purpose: agent allow; Path: /a/; Purpose: agent {rule}; Purpose: search allow"
    )
    assert (rule_at(terms, "/a/"), rule_at(terms, "/a/", Purpose.SEARCH)) == (DENY, FREE)


def test_an_unknown_unsigned_value_closes_the_path():
    assert read("Path: /; Unsigned: metered; Unsigned: allow").blocks[0].unsigned is Unsigned.DENY


@pytest.mark.parametrize("between", ["", "Path: /; "])
def test_of_repeated_lines_the_stricter_holds(between):
    terms = read(f"Path: /; Purpose: agent charge 1 USD; {between}Purpose: agent allow")
    assert rule_at(terms, "/") == PAID


def test_an_unreadable_path_restricts_its_folder_and_nothing_else():
    terms = read(
        "Path: /; Purpose: agent allow; Path: /a/b/; Purpose: agent allow; "
        "Path: /a/*?full; Purpose: agent charge 1 USD; Purpose: train-ai allow"
    )
    assert [rule_at(terms, path) for path in ("/c", "/a/c", "/a/b/c")] == [FREE, DENY, PAID]
    assert rule_at(terms, "/a/b/c", Purpose.TRAIN_AI) == DENY


def test_a_path_line_without_its_colon_still_ends_the_block_above():
    terms = read("Path: /a/; Path /b/; Purpose: agent allow")
    assert (rule_at(terms, "/a/"), rule_at(terms, "/b/")) == (DENY, FREE)


def test_lines_above_the_first_path_refuse_the_pages_that_have_no_block():
    terms = read("Purpose: agent charge 1 USD; Path: /a/; Purpose: agent allow")
    assert (rule_at(terms, "/a/"), rule_at(terms, "/b/")) == (FREE, DENY)


def test_a_licence_of_another_form_is_still_a_licence():
    terms = read("Licence: b3:12ab https://news.example/text lang=en")
    assert (terms.licence_id, terms.licence_url) == ("b3:12ab", "https://news.example/text")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Version: 2\nPath: /", "unknown version"),
        ("<html>Not found</html>", "needs the line"),
        ("Version: 1\n" + "Path: ?\n" * 21, "more than 20"),
        ("Version: 1\n" + "Path: /\n" * 10_001, "more than 10,000"),
    ],
    ids=range(4),
)
def test_some_files_are_not_read_at_all(text, cause):
    with pytest.raises(TermsError, match=cause):
        foreign_terms.parse(text)


@given(terms_with(patterns), st.data())
def test_losing_a_line_to_an_unknown_word_never_grants_more(blocks, data):
    text = terms_txt.write(Terms(tuple(blocks)))
    assert foreign_terms.parse(text) == terms_txt.parse(text)
    lines = text.splitlines()
    number = data.draw(st.sampled_from([n for n, line in enumerate(lines) if n and line]))
    lines[number] += " later=word"
    meant, understood = Matcher(blocks), Matcher(foreign_terms.parse("\n".join(lines)).blocks)
    for path in PATHS:
        if (real := meant.match(path)) is None:
            continue
        block = understood.match(path)
        assert block.is_closed >= real.is_closed
        for purpose, rule in block.rules.items():
            if rule != DENY:
                limit = real.rules[purpose]
                assert limit != DENY
                assert not limit.price or rule.price.covers(limit.price)
                assert not rule.use.exceeds(limit.use)
                assert rule.scopes >= limit.scopes
                assert rule.approved_only >= limit.approved_only
