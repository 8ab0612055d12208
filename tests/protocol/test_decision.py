from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from terms_exchange.protocol.decision import Caller, Kind, decide
from terms_exchange.protocol.money import Price
from terms_exchange.protocol.refusals import Code
from terms_exchange.protocol.terms import Block, Purpose, Unsigned, Use, strictest
from terms_exchange.protocol.terms_txt import parse

from .strategies import blocks

(BLOCK,) = parse("""Version: 1
Path: /members/
Purpose: agent charge 0.01 USD/request use=reference operators=approved delegation=read
Purpose: train-ai deny
""").blocks
ENTITLED = Caller(Kind.EXCHANGE, Purpose.AGENT, Use.REFERENCE, True, frozenset({"read", "more"}))
CALLERS = [
    Caller(Kind.UNSIGNED),
    *(
        Caller(Kind.EXCHANGE, *facts)
        for facts in product(Purpose, Use, [True, False], [None, frozenset("a"), frozenset("ab")])
    ),
]


@pytest.mark.parametrize(
    ("unsigned", "code"),
    [("allow", None), ("challenge", Code.SIGNATURE_REQUIRED), ("deny", Code.UNSIGNED_DENIED)],
)
def test_unsigned(unsigned, code):
    block = replace(BLOCK, unsigned=Unsigned(unsigned))
    assert decide(block, Caller(Kind.UNSIGNED)).code is code
    assert decide(block, ENTITLED).code is None


@pytest.mark.parametrize("use", [Use.IMMEDIATE, Use.REFERENCE])
def test_an_entitled_caller_owes_the_price(use):
    decision = decide(BLOCK, ENTITLED._replace(use=use))
    assert (decision.code, decision.price) == (None, Price(10_000, "USD"))


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"purpose": Purpose.TRAIN_AI}, Code.PURPOSE_DENIED),
        ({"purpose": Purpose.SEARCH}, Code.PURPOSE_DENIED),
        ({"use": Use.FULL}, Code.USE_EXCEEDED),
        ({"approved": False}, Code.OPERATOR_NOT_APPROVED),
        ({"scopes": None}, Code.DELEGATION_REQUIRED),
        ({"scopes": frozenset({"reader"})}, Code.DELEGATION_INVALID),
    ],
)
def test_refusals_quote_no_price(change, code):
    refusal = decide(BLOCK, ENTITLED._replace(**change)).refusal()
    assert (refusal.code, refusal.price) == (code, None)


@given(st.lists(blocks(st.just("/"), st.sampled_from("ab")), min_size=1, max_size=3))
def test_the_strictest_block_passes_exactly_those_who_pass_each(candidates):
    merged = strictest(candidates)
    for caller in CALLERS:
        each = [decide(block, caller) for block in candidates]
        prices = [decision.price for decision in each if decision.price]
        payable = len({price.currency for price in prices}) <= 1
        passes = payable and not any(decision.code for decision in each)
        decision = decide(merged, caller)
        assert (decision.code is None) == passes
        assert decision.price == (max(prices, default=None) if passes else None)


def test_an_observed_block_neither_tightens_nor_switches_off_an_enforced_one():
    observed = Block("/a", Unsigned.DENY, observed=True)
    assert strictest([observed, BLOCK]) is BLOCK
    assert strictest([observed, replace(BLOCK, observed=True)]).observed
