"""The one decision: what a block gives a caller."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from .botauth import SignedRequest
from .deals import Grant, Reach
from .export import Signatory
from .intent import Intent
from .money import Price
from .refusals import Code, Refusal
from .terms import Action, Block, Purpose, Rule, Unsigned, Use

UNVERIFIABLE_RETRY_AFTER = 600


class Kind(StrEnum):
    """How much a request has shown about who sent it."""

    EXCHANGE = "exchange"
    IDENTIFIED = "identified"
    # A buyer that signs nothing, and is known by its licence token or its crawler's address.
    ACCOUNT = "account"
    NAMED = "named"
    UNSIGNED = "unsigned"


class Proof(StrEnum):
    """What a request showed for who sent it."""

    SIGNED = "signed"
    # A licence token that the site gave to an operator.
    TOKEN = "token"
    # The verified address of a crawler that is billed to an operator.
    ADDRESS = "address"
    # A crawler's name, from one of its operator's published addresses.
    VERIFIED = "verified"
    # A crawler's name, and no more.
    CLAIMED = "claimed"
    # A search engine's name, where the site had no way to check the address.
    UNCHECKED = "unchecked"
    # A signature that did not verify, or could not be checked.
    FAILED = "failed"
    NONE = "none"


class Choice(StrEnum):
    """What an editor chose for one named crawler, in place of the terms for its purpose."""

    ALLOW = "allow"
    REFUSE = "refuse"


_OF_AN_OPERATOR = Proof.SIGNED, Proof.TOKEN, Proof.ADDRESS


class Caller(NamedTuple):
    """Who is asking, and how that was proven."""

    kind: Kind
    purpose: Purpose | None = None
    # None where the purpose was assigned, and the line's own ceiling is the use.
    use: Use | None = None
    approved: bool = False
    # None when no delegation was presented.
    scopes: frozenset[str] | None = None
    # For a named crawler: whether its address is its operator's, or None if nobody can tell.
    verified: bool | None = False
    proof: Proof = Proof.NONE
    # The URL of the operator that the proof is of, or else a crawler's name.
    name: str = ""
    # The pseudonym in its delegation.
    subject: str | None = None
    # Set only for a request that cannot be replayed.
    signed: SignedRequest | None = None
    # Set once a token, an address or a payment has proven who sent a request that is not signed.
    buyer: Signatory | None = None
    # The most that its licence token agreed to pay for a page.
    ceiling: Price | None = None
    # Only for a named crawler, and None if it follows the terms.
    choice: Choice | None = None
    # Whether it gave no such name or purpose, and these follow from what it asked for.
    is_implied: bool = False

    @property
    def operator(self) -> str | None:
        return self.name if self.proof in _OF_AN_OPERATOR else None

    @property
    def is_accountable(self) -> bool:
        """Whether it is known whom to make a receipt out to."""
        return self.signed is not None or self.buyer is not None

    @property
    def signatory(self) -> Signatory | None:
        return self.signed.signatory if self.signed else self.buyer


READER = Caller(Kind.UNSIGNED)
# A request that is signed, until its signature has verified.
UNPROVEN = Caller(Kind.UNSIGNED, proof=Proof.FAILED)


class Decision(NamedTuple):
    """A refusal if it has a code. Otherwise the caller may read, after paying any price."""

    rule: Rule | None = None
    code: Code | None = None
    price: Price | None = None
    reason: str = ""
    # The id of the deal's version, if that decided.
    deal: str = ""
    # Whether that deal also reaches what a view keeps behind a paywall.
    deal_unlocks: bool = False

    @property
    def unlocks(self) -> bool:
        """Whether a paywall should take the caller for one that has paid."""
        return self.deal_unlocks if self.deal else self.price is not None

    def intent_of(self, caller: Caller) -> Intent:
        """Return the purpose and the use that a caller was admitted for."""
        assert caller.purpose
        assert self.rule
        return Intent(caller.purpose, caller.use or self.rule.use)

    def refusal(self) -> Refusal:
        assert self.code
        wait = UNVERIFIABLE_RETRY_AFTER if self.code is Code.DIRECTORY_UNAVAILABLE else None
        return Refusal(self.code, self.reason, price=self.price, retry_after=wait)


UNDECIDED = Decision()

_FOR_UNSIGNED = {
    Unsigned.ALLOW: Decision(),
    Unsigned.CHALLENGE: Decision(
        code=Code.SIGNATURE_REQUIRED,
        reason="Sign the request with Web Bot Auth and declare its purpose in Access-Intent.",
    ),
    Unsigned.DENY: Decision(
        code=Code.UNSIGNED_DENIED, reason="This path is not served to unsigned requests."
    ),
}
# A 403 would make a search engine drop the page.
_UNVERIFIABLE = Decision(
    code=Code.DIRECTORY_UNAVAILABLE,
    reason="The site cannot check this crawler's address yet; retry, or sign the request.",
)
_REFUSED = Decision(code=Code.PURPOSE_DENIED, reason="The site does not serve this crawler.")

# In this order. A program that gives no name is most likely fetching a page for somebody.
_OFFERED_TO_ANYONE = sorted(Purpose, key=lambda purpose: purpose is not Purpose.AGENT)
_READER_FOR = {purpose: READER._replace(purpose=purpose) for purpose in Purpose}


def decide(block: Block, caller: Caller, grant: Grant | None = None) -> Decision:
    if grant:
        return _decide_by_deal(block, caller, grant)
    if caller.choice:
        return _decide_by_choice(block, caller)
    if caller.purpose is None:
        return _FOR_UNSIGNED[block.unsigned]
    rule = block.rules.get(caller.purpose)
    if caller.kind is Kind.NAMED and not (rule and (rule.action is Action.DENY or rule.scopes)):
        return _decide_by_name(block, rule, caller.verified)
    if rule is None or rule.action is Action.DENY:
        code, reason = Code.PURPOSE_DENIED, f"{block.path} is not offered for {caller.purpose}."
    elif caller.use and caller.use.exceeds(rule.use):
        code, reason = Code.USE_EXCEEDED, f'Declare use="{rule.use}" or less in Access-Intent.'
    elif rule.approved_only and not caller.approved and caller.kind is not Kind.NAMED:
        code, reason = Code.OPERATOR_NOT_APPROVED, "Ask the site to approve your operator URL."
    elif not rule.scopes <= (caller.scopes or frozenset()):
        code = Code.DELEGATION_REQUIRED if caller.scopes is None else Code.DELEGATION_INVALID
        reason = f"Send an Access-Delegation token with the scope {' '.join(sorted(rule.scopes))}."
    else:
        return Decision(rule, None, rule.price)
    return Decision(rule, code, None, reason)


def for_sale(
    block: Block, caller: Caller, can_pay: Callable[[Price], bool]
) -> tuple[Caller, Decision] | None:
    """Return what a caller that signs nothing may buy, with the purpose that it would buy.

    Money replaces neither a delegation, nor approval, nor the signature that `deny` asks for.
    """
    if block.unsigned is Unsigned.DENY or caller.choice is Choice.REFUSE:
        return None
    for purpose in [caller.purpose] if caller.purpose else _OFFERED_TO_ANYONE:
        rule = block.rules.get(purpose)
        if rule and rule.price and not (rule.scopes or rule.approved_only) and can_pay(rule.price):
            buyer = _READER_FOR[purpose] if caller is READER else caller._replace(purpose=purpose)
            return buyer, Decision(rule, None, rule.price)
    return None


def _decide_by_deal(block: Block, caller: Caller, grant: Grant) -> Decision:
    """A deal takes nothing away: what the public terms give this caller for free stays free."""
    public, use = decide(block, caller), grant.use
    if caller.use and caller.use.exceeds(use):
        return public
    if not grant.opens(block, public.rule):
        if not (public.rule and public.price):
            return public
        use = public.rule.use if use.exceeds(public.rule.use) else use
    is_free = not (public.code or public.price)
    if is_free and public.rule and not (caller.use or use).exceeds(public.rule.use):
        return public
    rule = Rule(Action.CHARGE if grant.price else Action.ALLOW, grant.price, use)
    unlocks = grant.reach is Reach.CLOSED or public.price is not None
    return Decision(rule, None, grant.price, deal=grant.deal, deal_unlocks=unlocks)


def _decide_by_choice(block: Block, caller: Caller) -> Decision:
    """An allowed crawler pays nothing. It reads what a reader may, and more only if verified."""
    if caller.choice is Choice.REFUSE:
        return _REFUSED
    if block.unsigned is not Unsigned.CHALLENGE:
        return _FOR_UNSIGNED[block.unsigned]
    rule = block.rules.get(caller.purpose) if caller.purpose else None
    if caller.verified is False or (rule and rule.scopes):
        # Such as an assistant on members' pages, which it may read only for a member.
        return decide(block, caller._replace(choice=None))
    return Decision() if caller.verified else _UNVERIFIABLE


def _decide_by_name(block: Block, rule: Rule | None, verified: bool | None) -> Decision:
    """A name can restrict, and never grant. A verified address earns a free line."""
    if rule and rule.price:
        reason = "Sign the request with Web Bot Auth, declare its purpose, and pay the price."
        return Decision(rule, Code.PAYMENT_REQUIRED, rule.price, reason)
    if rule and block.unsigned is Unsigned.CHALLENGE:
        if verified:
            return Decision(rule)
        if verified is None:
            return _UNVERIFIABLE._replace(rule=rule)
    return _FOR_UNSIGNED[block.unsigned]
