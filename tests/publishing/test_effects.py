"""The stated effect of a change is the difference in the gate's answers."""

from itertools import product

import pytest
from django.test import Client
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from terms_exchange.models import Origin
from terms_exchange.protocol import terms_txt
from terms_exchange.protocol.advice import Advice
from terms_exchange.protocol.decision import READER, Caller, Kind, decide
from terms_exchange.protocol.paths import normalize_pattern
from terms_exchange.protocol.terms import Purpose, Terms, Unsigned, Use
from terms_exchange.publishing import examples
from terms_exchange.publishing.changes import Outline, read_revision
from terms_exchange.publishing.effects import InForce, effect_between
from terms_exchange.publishing.prefixes import add_languages, language_prefixes
from terms_exchange.runtime.sites import Site
from terms_exchange.testing import publish_terms
from tests.protocol.strategies import blocks, joined, passing

PIECES = "a", "b", "/", "de/"
PATTERNS = passing(
    normalize_pattern,
    st.builds("/{}{}".format, joined(*PIECES, "*", max_size=4), st.sampled_from(["", "", "$"])),
)
BLOCKS = blocks(PATTERNS, st.just("s"))
ADDRESSES = sorted(
    {"/" + "".join(each) for size in range(5) for each in product([*PIECES, "x"], repeat=size)}
)
CALLERS = [
    READER,
    *(Caller(Kind.NAMED, purpose, verified=each) for purpose in Purpose for each in (False, True)),
    *(
        Caller(Kind.EXCHANGE, *each)
        for each in product(Purpose, Use, (False, True), (None, frozenset("s")))
    ),
]


@st.composite
def changes(draw):
    """Two states of a site, which share some of their blocks."""
    shared = draw(st.lists(BLOCKS, max_size=3))
    modes = st.sampled_from([(False, False)] * 6 + [(True, False), (True, True)])
    states = []
    for _ in range(2):
        by_path = {block.path: block for block in shared + draw(st.lists(BLOCKS, max_size=2))}
        marked = frozenset(path for path in by_path if draw(st.integers(0, 7)) == 7)
        text = terms_txt.write(Terms(tuple(by_path.values())))
        states.append((text, InForce(Outline.of(text), marked, *draw(modes))))
    return states


class Gate:
    """The terms as a worker compiles them."""

    def __init__(self, text, state):
        terms = read_revision(text)
        assert terms == terms_txt.parse(text)
        mode = Origin(observe=state.observes_open, observe_closed=state.observes_closed)
        by_mode = {block.path for block in terms.blocks if mode.observes(closed=block.is_closed)}
        self.site = Site(1, "", [], "", terms, state.marked | by_mode)
        self.spelled = add_languages(self.site.blocks, language_prefixes())
        self.known = {}

    def answers(self, address):
        """Return, for each caller, "refused", a price, or None for free."""
        block = self.site.matcher.match(address)
        if block is None or block.observed:
            return (None,) * len(CALLERS)
        key = block.unsigned, *block.rules.items()
        if key not in self.known:
            decisions = (decide(block, caller) for caller in CALLERS)
            self.known[key] = tuple("refused" if each.code else each.price for each in decisions)
        return self.known[key]

    def is_tied(self, address):
        block = self.site.matcher.match(address)
        return block is not None and block not in self.spelled


def stated(access):
    """Return the answers that a reader of the effect would expect."""
    by_purpose = dict(zip(Purpose, access.answers, strict=True))

    def answer(caller):
        if caller is READER:
            return None if access.readers is Unsigned.ALLOW else "refused"
        rule, verified, claimed = by_purpose[caller.purpose]
        if caller.kind is Kind.NAMED:
            return None if (verified if caller.verified else claimed) else "refused"
        meets = (
            rule
            and not caller.use.exceeds(rule.use)
            and caller.approved >= rule.approved_only
            and rule.scopes <= (caller.scopes or frozenset())
        )
        return rule.price if meets else "refused"

    return tuple(map(answer, CALLERS))


def differing(before, after):
    return {each.purpose for each, a, b in zip(CALLERS, before, after, strict=True) if a != b}


@pytest.fixture(params=[False, True], ids=["one language", "language prefixes"])
def languages(request, settings):
    if request.param:
        settings.ROOT_URLCONF = "tests.publishing.i18n_urls"
        settings.LANGUAGES, settings.LANGUAGE_CODE = [("de", "German")], "de"


@settings(max_examples=100, suppress_health_check=list(HealthCheck))
@given(changes())
def test_the_effect_is_the_difference_in_the_gate_s_answers(languages, states):
    old, new = (Gate(*each) for each in states)
    effect = effect_between(*(state for _, state in states))
    assert effect.is_complete
    said = []
    for change, address in effect.changes.items():
        answers = stated(change.before), stated(change.after)
        assert (old.answers(address), new.answers(address)) == answers
        locks_out = answers[0][0] is None and answers[1][0] is not None
        assert (Advice.READERS_LOCKED_OUT in change.advice) == locks_out
        said.append(answers)
    for address in ADDRESSES:
        answers = old.answers(address), new.answers(address)
        if answers[0] == answers[1]:
            continue
        if old.is_tied(address) or new.is_tied(address):
            # Several paths govern it at once, and the effect may give each one's change apart.
            assert differing(*answers) <= set().union(*(differing(*each) for each in said)), address
        else:
            assert answers in said, address


def effect_of(before, after):
    publish_terms(f"Version: 1\n{before}")
    return publish_terms(f"Version: 1\n{after}").effect


CLOSED = "Path: /members/\nUnsigned: deny\n"


@pytest.mark.django_db
def test_a_wildcard_that_opens_part_of_a_closed_path():
    effect = effect_of(CLOSED, CLOSED + "Path: /*/print.pdf$\n")
    assert Client().get("/members/a/print.pdf").status_code == 200
    assert effect["warnings"][-1] == (
        "This opens to everyone pages that were closed: /*/print.pdf$ (within /members/)."
    )


@pytest.mark.django_db
def test_a_path_that_a_longer_one_hides_changes_nothing():
    effect = effect_of("Path: /*\n", "Path: /*\nPath: /\nUnsigned: deny\n")
    assert Client().get("/a").status_code == 200
    assert effect == {"changes": ["Every visitor gets the same answers as before."], "warnings": []}


@pytest.mark.django_db
def test_the_one_page_that_a_wildcard_leaves_to_a_path():
    effect = effect_of("Path: /*/\n", "Path: /*/\nPath: /\nUnsigned: deny\n")
    assert (Client().get("/").status_code, Client().get("/a").status_code) == (403, 200)
    assert effect["warnings"][0] == "Readers who are not logged in cannot see /."


@pytest.mark.django_db
@pytest.mark.parametrize("limit", ["MAX_STEPS", "MAX_TRIALS"])
def test_too_many_overlaps_are_admitted(monkeypatch, limit):
    monkeypatch.setattr(examples, limit, 1)
    effect = effect_of(CLOSED + "Path: /a/\n", CLOSED + "Path: /a/\nPath: /*/print.pdf$\n")
    assert "overlap in too many ways" in effect["warnings"][-1]
