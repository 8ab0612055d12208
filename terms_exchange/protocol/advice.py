"""Whom a block lets in, by `decide`, and what of that its author may not have meant."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from .decision import READER, Caller, Kind, decide
from .terms import Action, Block, Purpose, Rule, Unsigned, Use


class Advice(Enum):
    READERS_LOCKED_OUT = "readers who are not logged in are refused"
    SEARCH_LOCKED_OUT = "search engines are refused, so these pages may drop out of their results"
    SEARCH_LIMITED = "some search engines are refused"
    OPEN_TO_ANY_KEY = "a free line is open to any operator, so anyone who makes a key can use it"
    OPENED_BY_ANOTHER_PATH = "closed pages now follow another path, which is open to everyone"


class Answer(NamedTuple):
    """What crawlers with one purpose get."""

    # The line that one which signs must meet, or None if it is refused whatever it shows.
    signed: Rule | None
    # Whether one that only gives its name is let in: from its operator's address, and from another.
    verified: bool
    claimed: bool


class Access(NamedTuple):
    """What everybody gets on one page."""

    readers: Unsigned
    # In the order of `Purpose`.
    answers: tuple[Answer, ...]


# Observed terms, like no terms, refuse and charge nobody.
_FREE_FOR_ALL = Block("/", rules=dict.fromkeys(Purpose, Rule(Action.ALLOW)))

_NAMED_SEARCH_ENGINE = Caller(Kind.NAMED, Purpose.SEARCH, verified=True)
_SEARCH_ENGINES = (
    Caller(Kind.NAMED, Purpose.SEARCH),
    *(
        Caller(Kind.EXCHANGE, Purpose.SEARCH, use, approved)
        for use in Use
        for approved in (False, True)
    ),
)


def enforced(block: Block | None) -> Block:
    return block if block and not block.observed else _FREE_FOR_ALL


def access_under(block: Block) -> Access:
    return Access(block.unsigned, tuple(_answer(block, purpose) for purpose in Purpose))


def _answer(block: Block, purpose: Purpose) -> Answer:
    scopes = frozenset(scope for rule in block.rules.values() for scope in rule.scopes)
    best = decide(block, Caller(Kind.EXCHANGE, purpose, approved=True, scopes=scopes))
    return Answer(
        None if best.code else best.rule,
        verified=_is_free(block, Caller(Kind.NAMED, purpose, verified=True)),
        claimed=_is_free(block, Caller(Kind.NAMED, purpose)),
    )


def advise(block: Block) -> list[Advice]:
    """Return advice on a block as it stands. Limits on search are plain to see in its line."""
    return [
        each for each in advise_on_change(_FREE_FOR_ALL, block) if each is not Advice.SEARCH_LIMITED
    ]


def advise_on_change(before: Block, after: Block) -> Iterator[Advice]:
    """Yield advice for pages that `before` governed and `after` now does."""

    def loses(caller: Caller) -> bool:
        return _is_free(before, caller) and not _is_free(after, caller)

    if loses(READER):
        yield Advice.READERS_LOCKED_OUT
    if loses(_NAMED_SEARCH_ENGINE):
        yield Advice.SEARCH_LOCKED_OUT
    elif any(map(loses, _SEARCH_ENGINES)):
        yield Advice.SEARCH_LIMITED
    if set(after.open_to_any_key()) - set(before.open_to_any_key()):
        yield Advice.OPEN_TO_ANY_KEY


def _is_free(block: Block, caller: Caller) -> bool:
    decision = decide(block, caller)
    return not (decision.code or decision.price)
