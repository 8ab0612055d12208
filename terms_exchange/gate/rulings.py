"""What the terms give a signer. It is the same for each of its requests, so it is remembered."""

from dataclasses import dataclass
from functools import lru_cache

from ..protocol.decision import Caller, Decision, Kind, decide
from ..protocol.intent import Intent
from ..protocol.terms import Block, Purpose, Use
from ..protocol.tokens import Delegation
from .access import Grant


@dataclass(frozen=True, slots=True)
class Ruling:
    decision: Decision
    # If the decision admits the request: what its receipt states, and what its view is told.
    intent: Intent
    subject: str | None
    grant: Grant


@lru_cache(maxsize=4096)
def rule_on(
    block: Block,
    # Blocks that differ only in this are equal.
    observed: bool,
    kind: Kind,
    operator: str,
    approved: bool,
    purpose: Purpose,
    use: Use | None,
    delegation: Delegation | None,
) -> Ruling:
    subject, scopes = delegation or (None, None)
    decision = decide(block, Caller(kind, purpose, use, approved, scopes))
    use = use or (decision.rule.use if decision.rule else Use.FULL)
    grant = Grant(kind, operator, purpose, use)
    if not observed:
        # A price is then met by a payment, or waived by a free deal.
        paid = bool(decision.price)
        grant = grant._replace(subject=subject, scopes=scopes or frozenset(), paid=paid)
    return Ruling(decision, Intent(purpose, use), subject, grant)
