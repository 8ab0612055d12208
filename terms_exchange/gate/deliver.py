"""What leaves the site once the view has answered."""

from collections.abc import Mapping
from time import time
from typing import Any, cast

import orjson
from django.db import Error
from django.http import HttpResponse, HttpResponseBase

from ..blocking import before_blocking
from ..ledger.log import record
from ..models import Receipt
from ..payments.contract import RemoteMethod
from ..payments.idempotency import overtaken
from ..protocol.bids import price_header
from ..protocol.decision import Kind
from ..protocol.export import Signatory
from ..protocol.keys import PrivateKey
from ..protocol.receipts import Basis, Charge, receipt_claims, sign_receipt
from ..protocol.refusals import Code, Refusal
from ..runtime.tallies import Result
from ..signals import receipt_issued
from .authorize import is_preflight
from .caches import keep_private, never_store
from .content import check_room_for, digest_of, drop_forbidden_body, drop_link_to_file, is_delivery
from .responses import withhold
from .strangers import use_allowance
from .visit import Payment, Visit

# Allows for a receipt's header and signature, and for a charge that names a transaction.
REST_OF_RECEIPT_BYTES = 720

_BASES = {
    Kind.EXCHANGE: Basis.DECLARED,
    Kind.IDENTIFIED: Basis.ASSIGNED,
    Kind.ACCOUNT: Basis.ACCOUNT,
}
_PREFLIGHT_HEADERS = ("access-control-", "allow", "vary")
_PAID_AND_UNRECORDED = (
    "Your payment went through, and the site could not store its receipt. Do not pay again: "
    "send the same request with the same payment in a moment."
)


async def deliver(visit: Visit, response: HttpResponseBase) -> None:
    """If the view's response hands content over, settle any payment, and add a stored receipt."""
    caller, payment, signatory = visit.caller, visit.payment, visit.caller.signatory
    assert signatory
    if visit.terms.waived or not is_delivery(visit.request, response, visit.site):
        await _pass_on_undelivered(visit, response)
        return
    never_store(response, has_receipt=True)
    key, claims = await visit.call(_draft_receipt, response, signatory)
    if visit.attempt and visit.attempt.repeats:
        claims["repeats"] = visit.attempt.repeats
        receipt = await _record_free(visit, response, sign_receipt(claims, key), signatory)
        visit.attempt, visit.ending = None, (Result.RECEIPTED, None)
    elif payment and not visit.block.observed:
        headers = await _collect(visit, response, payment, claims) if payment.is_remote else {}
        receipt = await visit.wait_for(_charge, response, payment, claims, key, signatory)
        for name, value in headers.items():
            response[name] = value
        visit.ending = Result.RECEIPTED if payment.sale.included else Result.CHARGED, None
    else:
        receipt = await _record_free(visit, response, sign_receipt(claims, key), signatory)
        if caller.signed:
            await visit.call(use_allowance, caller.signed, receipt)
        # On an observed path, the request is counted as if it had been charged.
        visit.ending = (Result.CHARGED, payment.sale.price) if payment else (Result.RECEIPTED, None)
    response["Access-Receipt"] = receipt
    if receipt_issued.receivers:
        await visit.call(_announce, receipt)


def without_receipt(visit: Visit, response: HttpResponseBase) -> HttpResponseBase:
    """For a caller to whom no receipt can be made out."""
    is_open_to_all = not (visit.block.is_closed or visit.decision.code)
    if is_open_to_all or visit.block.observed:
        return response
    if is_preflight(visit.request):
        # Anyone can dress a request as a preflight, and many views answer any method.
        headers = {
            name: value
            for name, value in response.headers.items()
            if name.lower().startswith(_PREFLIGHT_HEADERS)
        }
        response = withhold(response, HttpResponse(status=response.status_code, headers=headers))
    keep_private(response)
    return response


async def _pass_on_undelivered(visit: Visit, response: HttpResponseBase) -> None:
    if visit.claim_nonce:
        await visit.wait_for(Visit.finish_claim)
    visit.ending = Result.UNDELIVERED, None
    never_store(response)
    if visit.payment and not (visit.terms.waived or visit.block.observed):
        drop_link_to_file(visit.request, response, visit.site)
    drop_forbidden_body(visit.request, response)


def _draft_receipt(
    visit: Visit, response: HttpResponseBase, signatory: Signatory
) -> tuple[PrivateKey, dict[str, Any]]:
    """Return the key to sign it with, and all that it states but a charge."""
    caller, decision = visit.caller, visit.decision
    key = visit.snapshot.signing_key or visit.worker.signing_key(visit.snapshot)
    return key, receipt_claims(
        signatory,
        visit.message,
        intent=decision.intent_of(caller),
        basis=_BASES.get(caller.kind, Basis.BOUGHT),
        deal=decision.deal,
        subject=caller.subject,
        terms_id=visit.site.terms.id,
        admitted_at=visit.now,
        status=response.status_code,
        digest=digest_of(response),
    )


async def _record_free(
    visit: Visit, response: HttpResponseBase, receipt: str, signatory: Signatory
) -> str:
    check_room_for(len(receipt), response)
    receipts = visit.worker.receipts
    unstored = receipts.add((receipt, *signatory.evidence), visit.take_claim())
    await visit.wait_for(lambda visit: receipts.commit(unstored))
    return receipt


def _charge(
    visit: Visit,
    response: HttpResponseBase,
    payment: Payment,
    claims: dict[str, Any],
    key: PrivateKey,
    signatory: Signatory,
) -> str:
    """Take the money and store the receipt, both or neither."""
    method, sale, attempt = payment.method, payment.sale, visit.attempt

    def settle() -> str:
        if visit.claim_nonce:
            visit.claim_nonce()
        details = {**method.settle(sale, payment.offer), "method": method.name}
        if sale.included:
            receipt = sign_receipt(claims | {"included": sale.included}, key)
        else:
            receipt = sign_receipt(claims, key, Charge(sale.price, details))
        is_only_charge = attempt is None or attempt.complete(claims["jti"], claims["sig"])
        # It is too late to refuse money that another service has moved, so `_collect` checks these.
        if not payment.is_remote:
            check_room_for(len(receipt), response)
            if not is_only_charge:
                raise overtaken()
        record([(receipt, *signatory.evidence)])
        return receipt

    try:
        receipt = visit.worker.database.commit(settle)
    except Error as error:
        if payment.is_remote:
            raise Refusal(Code.PAYMENT_PENDING, _PAID_AND_UNRECORDED, retry_after=5) from error
        raise
    payment.is_held, visit.attempt, visit.claim_nonce = False, None, None
    if not sale.included:
        response["crawler-charged"] = price_header(sale.price)
    return receipt


async def _collect(
    visit: Visit, response: HttpResponseBase, payment: Payment, claims: dict[str, Any]
) -> Mapping[str, str]:
    """Have another service move the money. No rollback undoes this."""
    check_room_for(len(orjson.dumps(claims)) * 4 // 3 + REST_OF_RECEIPT_BYTES, response)
    if visit.attempt:
        await visit.wait_for(Visit.query, visit.attempt.renew, time())
    visit.stop_if_hung_up()
    headers = await visit.ask_service(cast(RemoteMethod, payment.method).collect, payment)
    # A buyer who left meanwhile gets no receipt, so that its payment is still good for the page.
    visit.stop_if_hung_up()
    return headers


def _announce(visit: Visit, receipt: str) -> None:
    before_blocking()
    receipt_issued.send_robust(Receipt, request=visit.request, receipt=receipt)
