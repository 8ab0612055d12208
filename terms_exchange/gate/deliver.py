"""What leaves the site once the view has answered."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase

from ..blocking import before_blocking
from ..ledger.log import record
from ..models import PendingReceipt, Receipt
from ..protocol.bids import price_header
from ..protocol.botauth import SignedRequest
from ..protocol.decision import Caller, Decision, Kind
from ..protocol.keys import PrivateKey
from ..protocol.receipts import Charge, receipt_claims, sign_receipt
from ..runtime.tallies import Result
from ..signals import receipt_issued
from .authorize import is_preflight
from .caches import keep_private, never_store
from .content import check_room_for, digest_of, drop_forbidden_body, drop_link_to_file, is_delivery
from .nonces import finish_claim, take_claim
from .responses import withhold
from .strangers import use_allowance
from .visit import Payment, Visit

_PREFLIGHT_HEADERS = ("access-control-", "allow", "vary")


async def deliver(
    visit: Visit,
    caller: Caller,
    decision: Decision,
    payment: Payment | None,
    response: HttpResponseBase,
) -> HttpResponseBase:
    """If the response hands content to a signer, settle, then sign and record its receipt."""
    request, signed = visit.request, caller.signed
    if signed is None:
        return _without_receipt(visit, decision, response)
    if visit.terms.waived or not is_delivery(request, response, visit.site):
        await finish_claim(visit)
        visit.count(caller, Result.UNDELIVERED)
        never_store(response)
        if visit.payment and not visit.terms.waived:
            drop_link_to_file(request, response, visit.site)
        drop_forbidden_body(request, response)
        return response

    never_store(response, has_receipt=True)
    key = visit.snapshot.signing_key or await visit.call(visit.worker.signing_key, visit.snapshot)
    digest = await visit.call(digest_of, response)
    claims = receipt_claims(
        signed,
        intent=decision.intent_of(caller),
        assigned=caller.kind is Kind.IDENTIFIED,
        subject=caller.subject,
        terms_id=visit.site.terms.id,
        admitted_at=visit.now,
        status=response.status_code,
        digest=digest,
    )
    if visit.payment:
        receipt = await visit.write(_settle, visit.payment, signed, claims, key, response)
        response["crawler-charged"] = price_header(visit.payment.sale.price)
        visit.count(caller, Result.CHARGED)
    else:
        receipt = sign_receipt(claims, key)
        check_room_for(receipt, response)
        unstored = visit.worker.receipts.add((receipt, *signed.evidence), take_claim(visit))
        await visit.wait_for(visit.worker.receipts.commit, unstored)
        await visit.call(use_allowance, visit, signed, receipt)
        # A payment that was not held is one on an observed path, which would have been charged.
        unpaid = payment.sale.price if payment else None
        visit.count(caller, Result.CHARGED if unpaid else Result.RECEIPTED, unpaid)
    response["Access-Receipt"] = receipt
    if receipt_issued.receivers:
        await visit.call(_announce, visit, receipt)
    return response


def _settle(
    payment: Payment,
    signed: SignedRequest,
    claims: dict[str, Any],
    key: PrivateKey,
    response: HttpResponseBase,
) -> str:
    """Take the money and store the receipt, both or neither."""
    method, sale = payment.method, payment.sale
    with PendingReceipt.atomic():
        details = {**method.settle(sale, payment.offer), "method": method.name}
        receipt = sign_receipt(claims, key, Charge(sale.price, details))
        check_room_for(receipt, response)
        record([(receipt, *signed.evidence)])
    payment.is_held = False
    return receipt


def _without_receipt(
    visit: Visit, decision: Decision, response: HttpResponseBase
) -> HttpResponseBase:
    is_open_to_all = not (visit.block.is_closed or decision.code)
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


def _announce(visit: Visit, receipt: str) -> None:
    before_blocking()
    receipt_issued.send_robust(Receipt, request=visit.request, receipt=receipt)
