"""Finding the payment that a request offers, and holding it while the view runs."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import cast

from ..payments.contract import PaymentMethod, RemoteMethod, Sale, Signatory
from ..payments.idempotency import Attempt
from ..protocol.encoding import sha256, sha256_b64
from ..stores.contract import unavailable
from .content import drop_range
from .offers import check_key, payment_required, sale_of
from .strangers import check_allowance, check_failed_payments, count_failed_payment
from .visit import Payment, Visit


async def hold(visit: Visit) -> None:
    """For a page with a price. On an observed path the payment is checked and not held."""
    sale = visit.sale = sale_of(visit, visit.caller, visit.decision)
    is_observed = visit.block.observed
    if sale.key:
        check_key(sale)
        attempt = Attempt(sale.purchase, sale.now)
        if sale.operator and not is_observed and await visit.wait_for(_is_repeat, attempt):
            return
    payment = await visit.call(_choose, sale)
    if is_observed:
        return
    drop_range(visit.request)
    if not sale.operator:
        await _hold_for_payer(visit, payment)
    # Any other request than a GET may change something, so its view must not run on a guess.
    elif (
        payment.is_remote
        or visit.request.method != "GET"
        or payment.method.needs_hold(sale, payment.offer)
    ):
        await _hold_and_verify(visit, payment)


def release(visit: Visit) -> None:
    """Give back whatever was set aside for a delivery that did not happen."""
    payment, attempt, undo = visit.payment, visit.attempt, visit.worker.database.run_or_postpone
    if payment and payment.is_held:
        undo(partial(payment.method.release, payment.sale, payment.offer))
        if payment.is_remote:
            count_failed_payment(visit.request, visit.now)
    if attempt and attempt.is_open:
        undo(attempt.undo)


def _choose(visit: Visit, sale: Sale) -> Payment:
    snapshot = visit.snapshot
    # A request that nobody is known to have sent can pay only by a method that proves who pays.
    methods = snapshot.payment_methods if sale.operator else snapshot.remote_methods
    if methods is None:
        raise unavailable() from snapshot.error
    if sale.operator and not sale.is_signed:
        methods = [method for method in methods if method.on_account]
    offered = [method for method in methods if method.is_offered(sale)]
    if not offered:
        raise payment_required(sale, methods)
    method = offered[0] if len(offered) == 1 else min(offered, key=partial(_precedence, sale))
    payment = Payment(method, sale, method.check(sale))
    if visit.block.observed and visit.caller.signed:
        check_allowance(visit, visit.caller.signed)
    visit.payment = payment
    return payment


def _precedence(sale: Sale, method: PaymentMethod) -> int:
    """A payment for this very request goes first, and a standing agreement last."""
    if isinstance(method, RemoteMethod):
        return 0
    return 2 if sale.headers.keys().isdisjoint(method.headers) else 1


async def _hold_and_verify(visit: Visit, payment: Payment) -> None:
    await visit.wait_for(_set_aside, payment)
    if isinstance(payment.method, RemoteMethod):
        await visit.ask_service(payment.method.verify, payment)


def _set_aside(visit: Visit, payment: Payment) -> None:
    if payment.is_remote:
        check_failed_payments(visit.request, visit.now)
    _commit_with_nonce(visit, payment.method.hold, payment.sale, payment.offer)
    payment.is_held = True


async def _hold_for_payer(visit: Visit, payment: Payment) -> None:
    """The request is not signed, so its wallet stands for it once the payment has verified."""
    payer_of, buyer = cast(RemoteMethod, payment.method).payer_of, None
    if payment.sale.key:
        buyer = await _repeat_for(visit, payment, payer_of(payment.offer))
    if not (buyer or payment.is_held):
        await _hold_and_verify(visit, payment)
    visit.caller = visit.caller._replace(buyer=buyer or payer_of(payment.offer))


async def _repeat_for(visit: Visit, payment: Payment, payer: Signatory) -> Signatory | None:
    """If this payer has paid for the page already, return whom the new receipt is made out to."""
    sale, signature = payment.sale, sha256_b64(payer.signature)
    attempt = Attempt(sha256(f"{payer.name} {sale.purchase}".encode()).hex(), sale.now)
    # It proves who it is with the payment that it made then, or else with a new one that verifies.
    if not await visit.wait_for(Visit.query, attempt.was_paid_with, signature):
        await _hold_and_verify(visit, payment)
    if not await visit.wait_for(_is_repeat, attempt):
        return None
    # The log must not show a payment that was never collected, since anyone could collect it.
    mark = secrets.token_bytes(16)
    return Signatory.payer(payer.name, f"{mark.hex()} repeats {attempt.repeats}", mark)


def _is_repeat(visit: Visit, attempt: Attempt) -> bool:
    visit.attempt = attempt
    drop_range(visit.request)
    _commit_with_nonce(visit, attempt.begin)
    return bool(attempt.repeats)


def _commit_with_nonce(visit: Visit, work: Callable[..., None], *arguments: object) -> None:
    def both() -> None:
        if visit.claim_nonce:
            visit.claim_nonce()
        work(*arguments)

    # A crash may lose a GET's hold, since settling decides who pays. It must not lose a nonce,
    # the record of what another service is about to collect, or what pays for a view that writes.
    is_remote = visit.payment is not None and visit.payment.is_remote
    flush = visit.claim_nonce is not None or is_remote or visit.request.method != "GET"
    visit.worker.database.commit(both, flush=flush)
    visit.claim_nonce = None
