"""Limits on what anyone can cause: free receipts for a new key, and payments that fail."""

from math import ceil

from django.http import HttpRequest

from ..protocol.botauth import SignedRequest
from ..protocol.refusals import Code, Refusal
from ..runtime import worker as workers
from ..stores.meter import seconds_left
from .peers import address_bucket
from .visit import Visit

DAY = 24 * 3600
DAILY_RECEIPTS = 100_000
# A larger receipt counts as several, so that the allowance also bounds the bytes stored.
RECEIPT_BYTES = 2048
MAX_EVIDENCE_BYTES = 4096
MINUTE = 60
# For each address. Anyone can sign a payment from an empty wallet, and checking it takes a while.
FAILED_PAYMENTS_A_MINUTE = 60


def check_allowance(visit: Visit, signed: SignedRequest) -> None:
    if visit.snapshot.standing_of(signed.operator).known:
        return
    if _evidence_bytes(signed) > MAX_EVIDENCE_BYTES:
        raise Refusal(
            Code.MALFORMED,
            f"An unknown operator's free request may sign {MAX_EVIDENCE_BYTES} bytes at most, "
            "counting its key; cover less, or ask the site to approve you.",
        )
    if _count(visit, 0) >= DAILY_RECEIPTS:
        raise Refusal(
            Code.RATE_LIMITED,
            "Unknown operators have used today's free requests; ask the site to approve you.",
            retry_after=seconds_left(DAY, visit.now),
        )


def use_allowance(visit: Visit, signed: SignedRequest, receipt: str) -> None:
    if not visit.snapshot.standing_of(signed.operator).known:
        _count(visit, ceil((len(receipt) + _evidence_bytes(signed)) / RECEIPT_BYTES))


def check_failed_payments(request: HttpRequest, now: float) -> None:
    if count_failed_payment(request, now, 0) >= FAILED_PAYMENTS_A_MINUTE:
        raise Refusal(
            Code.RATE_LIMITED,
            "Too many payments from your address were refused or bought nothing; wait a little.",
            retry_after=seconds_left(MINUTE, now),
        )


def count_failed_payment(request: HttpRequest, now: float, amount: int = 1) -> int:
    name = f"payments {address_bucket(request)}"
    return workers.current().meter.add(name, amount, period=MINUTE, now=now)


def _evidence_bytes(signed: SignedRequest) -> int:
    return sum(map(len, signed.evidence))


def _count(visit: Visit, receipts: int) -> int:
    return visit.worker.meter.add("strangers", receipts, period=DAY, now=visit.now)
