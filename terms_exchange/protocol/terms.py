"""What a terms.txt says, as values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from .money import Price


class Purpose(StrEnum):
    SEARCH = "search"
    AGENT = "agent"
    TRAIN_AI = "train-ai"
    ARCHIVE = "archive"
    RESEARCH = "research"


class Use(StrEnum):
    """How much may be done with the content, from least to most."""

    IMMEDIATE = "immediate"
    REFERENCE = "reference"
    FULL = "full"

    def exceeds(self, ceiling: "Use") -> bool:
        return self is not ceiling and _USES.index(self) > _USES.index(ceiling)


class Unsigned(StrEnum):
    """What a request with no signed intent gets, from most open to most closed."""

    ALLOW = "allow"
    CHALLENGE = "challenge"
    DENY = "deny"


class Action(StrEnum):
    ALLOW = "allow"
    CHARGE = "charge"
    DENY = "deny"


PAYMENT_METHOD_NAME = "[a-z][a-z0-9-]{0,15}"

_USES = tuple(Use)
_UNSIGNED = tuple(Unsigned)


class Rule(NamedTuple):
    """One `Purpose:` line. It has a price exactly when its action is to charge."""

    action: Action
    price: Price | None = None
    use: Use = Use.FULL
    scopes: frozenset[str] = frozenset()
    approved_only: bool = False

    @property
    def is_unconditionally_free(self) -> bool:
        """Tell whether the line asks for neither a payment nor a subscriber's delegation."""
        return self.action is Action.ALLOW and not self.scopes


DENY = Rule(Action.DENY)


class PaymentLink(NamedTuple):
    """One `Payment:` line."""

    method: str
    url: str


@dataclass(frozen=True, slots=True)
class Block:
    """One `Path:` line and the lines below it."""

    path: str
    unsigned: Unsigned = Unsigned.ALLOW
    rules: Mapping[Purpose, Rule] = field(default_factory=dict, hash=False)
    # A site's own notes on a block, which no file carries.
    section: str = field(default="", compare=False)
    observed: bool = field(default=False, compare=False)

    @property
    def is_closed(self) -> bool:
        """Tell whether anonymous readers are refused."""
        return self.unsigned != Unsigned.ALLOW

    def open_to_any_key(self) -> list[Purpose]:
        """Return the purposes for which a closed path is free to anyone who makes a key."""
        if not self.is_closed:
            return []
        return [
            purpose
            for purpose, rule in self.rules.items()
            if rule.is_unconditionally_free and not rule.approved_only
        ]

    def without_prices(self) -> "Block":
        rules = {
            purpose: rule._replace(action=Action.ALLOW, price=None) if rule.price else rule
            for purpose, rule in self.rules.items()
        }
        return replace(self, rules=rules)

    def says_the_same_as(self, other: "Block") -> bool:
        return self.unsigned == other.unsigned and self.rules == other.rules


@dataclass(frozen=True, slots=True)
class Terms:
    blocks: tuple[Block, ...] = ()
    payments: tuple[PaymentLink, ...] = ()
    id: str = ""
    receipt_keys: str = ""
    # The SHA-256 of the licence's text, and where that text is served.
    licence_id: str = ""
    licence_url: str = ""


def strictest(blocks: Sequence[Block]) -> Block:
    """Return a block that a request passes only if it passes each enforced one of `blocks`."""
    blocks = [block for block in blocks if not block.observed] or blocks
    first = blocks[0]
    if all(block is first for block in blocks):
        return first
    rules = {
        purpose: rule
        for purpose in Purpose
        if (rule := strictest_rule([block.rules.get(purpose) for block in blocks]))
    }
    unsigned = max((block.unsigned for block in blocks), key=_UNSIGNED.index)
    return Block(first.path, unsigned, rules, first.section, first.observed)


def strictest_rule(candidates: Sequence[Rule | None]) -> Rule | None:
    rules = [rule for rule in candidates if rule]
    prices = [rule.price for rule in rules if rule.price]
    scopes = frozenset(scope for rule in rules for scope in rule.scopes)
    # No single payment can meet prices in two currencies.
    if DENY in rules or len({price.currency for price in prices}) > 1:
        return DENY
    if None in candidates:
        return DENY if prices or scopes else None
    return Rule(
        Action.CHARGE if prices else Action.ALLOW,
        max(prices, default=None),
        min((rule.use for rule in rules), key=_USES.index),
        scopes,
        any(rule.approved_only for rule in rules),
    )
