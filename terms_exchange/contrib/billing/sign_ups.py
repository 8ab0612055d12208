"""Operators opening their own accounts, which gives them nothing but somewhere to put money."""

from datetime import datetime, timedelta
from http import HTTPStatus
from math import ceil
from urllib.parse import urlsplit

from django.utils import timezone

from ...api.problems import Problem
from ...models import Generation, sql
from ...protocol.botauth import SignedRequest
from ...protocol.refusals import Code, Refusal
from ...runtime.notices import notify
from .models import Acceptance, Account, SignUps

DAY = timedelta(days=1)
# These count only accounts that were never funded, so paying customers use up nobody's share.
MAX_A_DAY = 200
MAX_A_DAY_FROM_A_DOMAIN = 20
# Past this the oldest expires, which the daily limit makes at least five days old.
MAX_PROVISIONAL = 1000
# Of a request that is kept as evidence, with its body.
MAX_EVIDENCE_BYTES = 8192

_SECOND_LEVELS = frozenset({"ac", "co", "com", "edu", "gov", "ne", "net", "or", "org"})


def are_open() -> bool:
    return SignUps.load().are_open


def set_open(are_open: bool) -> bool:
    """Return False if they were so already."""
    with Generation.locked(), SignUps.locked() as switch:
        if switch.are_open == are_open:
            return False
        switch.are_open = are_open
        switch.save()
        # Workers say in each 402 whether there are sign-ups.
        Generation.advance()
    return True


def open_account(
    signed: SignedRequest,
    body: str,
    licence: str | None,
    currency: str,
    email: str,
    *,
    is_known: bool,
) -> bool:
    """Return False if the signer has one. An operator that staff know is spared the limits."""
    operator, now = signed.operator, timezone.now()
    with SignUps.locked() as switch:
        if Account.objects.filter(operator=operator).exists():
            return False
        if not switch.are_open:
            detail = "This site takes no sign-ups. Ask it to open an account for you."
            raise Problem(HTTPStatus.FORBIDDEN, "sign-ups-closed", detail)
        if not is_known:
            _check_limits(operator, now)
        account = Account(
            operator=operator,
            currency=currency,
            email=email,
            signed_up_at=now,
            is_provisional=not is_known,
        )
        # Staff, who do not take this lock, may be opening the same one.
        Account.self_service.bulk_create([account], ignore_conflicts=True)
        if licence:
            accept(licence, signed, body)
        _expire_surplus()
    notify(
        "sign-up",
        operator,
        f"{operator} opened a prepaid account",
        f"{operator} opened an account in {currency}, and gave the address {email}, which nobody "
        "has confirmed. The account has no credit, and the operator has gained no approval.",
    )
    return True


def check_evidence(signed: SignedRequest, body: bytes) -> None:
    if sum(map(len, signed.evidence)) + len(body) > MAX_EVIDENCE_BYTES:
        detail = f"The body and what is signed may have {MAX_EVIDENCE_BYTES} bytes in all."
        raise Problem(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "too-large", detail)


def accept(licence: str, signed: SignedRequest, body: str) -> None:
    """Keep the first request in which an operator with an account accepted this licence."""
    base, signature, key = signed.evidence
    acceptance = Acceptance(
        operator=signed.operator,
        licence=licence,
        body=body,
        base=base,
        signature=signature,
        key=key,
    )
    Acceptance.objects.bulk_create([acceptance], ignore_conflicts=True)


def _check_limits(operator: str, now: datetime) -> None:
    recent = Account.objects.filter(is_provisional=True, signed_up_at__gt=now - DAY)
    everyone = list(recent.order_by("-signed_up_at").values_list("operator", "signed_up_at"))
    domain = _domain_of(operator)
    neighbours = [each for each in everyone if _domain_of(each[0]) == domain]
    for counted, limit, whose in (
        (neighbours, MAX_A_DAY_FROM_A_DOMAIN, f"from {domain}"),
        (everyone, MAX_A_DAY, "in all"),
    ):
        if len(counted) >= limit and (oldest := counted[limit - 1][1]):
            raise Refusal(
                Code.RATE_LIMITED,
                f"The site takes {limit} sign-ups a day {whose}. Try later, or ask it to open an "
                "account for you.",
                retry_after=ceil((oldest + DAY - now).total_seconds()),
            )


def _domain_of(operator: str) -> str:
    """Roughly what one registration gives: example.com, or example.co.uk, with all below it."""
    labels = (urlsplit(operator).hostname or "").rstrip(".").split(".")
    is_under_a_country = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _SECOND_LEVELS
    return ".".join(labels[-3 if is_under_a_country else -2 :])


def _expire_surplus() -> None:
    provisional = Account.self_service.filter(is_provisional=True)
    newest_first = provisional.order_by("-signed_up_at", "-pk").values_list("operator", flat=True)
    for operator in newest_first[MAX_PROVISIONAL:]:
        # Filtered again, since money may have arrived meanwhile.
        if sql.delete(provisional.filter(operator=operator)):
            sql.delete(Acceptance.objects.filter(operator=operator))
