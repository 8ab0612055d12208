"""A signed request with a purpose: admitted by the terms and any payment, then receipted."""

import logging
from abc import abstractmethod
from dataclasses import dataclass
from math import ceil

from django.db import Error
from django.http import HttpResponse, HttpResponseBase

from ..ledger.log import record
from ..ledger.payments import Payment
from ..models import Receipt
from ..protocol.bids import price_header
from ..protocol.components import Message
from ..protocol.decision import Kind
from ..protocol.encoding import b64
from ..protocol.money import Price
from ..protocol.receipts import sign_receipt
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import Purpose, Use
from ..signals import receipt_issued
from ..stores.contract import unavailable
from ..stores.meter import seconds_left
from .caches import never_store
from .content import (
    check_room_for,
    content_of,
    drop_forbidden_body,
    drop_link_to_file,
    drop_range,
    is_delivery,
)
from .credentials import Credentials
from .headers import add_header
from .identify import Signer
from .paying import choose_payment
from .responses import withhold
from .rulings import Ruling, rule_on
from .snapshot import Address
from .tallies import Result
from .visit import Visit

DAY = 24 * 3600
# Shared by all the operators that staff never touched, since anyone can become one.
STRANGERS_DAILY_RECEIPTS = 100_000
# A larger receipt counts as several, so that the allowance also bounds the bytes stored.
RECEIPT_BYTES = 2048
MAX_STRANGER_EVIDENCE_BYTES = 4096

# A token would be no help with anything else that the terms refuse.
_OPEN_TO_DELEGATION = None, Code.DELEGATION_REQUIRED

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Admission:
    message: Message
    signer: Signer
    ruling: Ruling
    price: Price | None
    payment: Payment | None
    at: float


class SignedVisit(Visit):
    kind: Kind
    _admission: Admission | None = None

    @property
    def settles_at_once(self) -> bool:
        return self._admission is None

    @abstractmethod
    def examine(self) -> Admission | None:
        """Find out who signed, then `apply_terms`. None means that there will be no receipt."""

    def admit(self) -> HttpResponse | None:
        try:
            try:
                self._admission = admission = self.examine()
            except Error as error:
                raise unavailable() from error
        except Refusal as refusal:
            return self.refuse(refusal)
        if admission is None:
            return None
        self.terms.grant = admission.ruling.grant
        if admission.payment:
            drop_range(self.request)
        return None

    def settle(self, response: HttpResponseBase) -> HttpResponseBase:
        admission = self._admission
        if admission is None:
            return response
        never_store(response)
        if self.terms.waived or not is_delivery(self.request, response, self.site):
            self.abandon()
            if admission.payment and not self.terms.waived:
                drop_link_to_file(self.request, response, self.site)
            drop_forbidden_body(self.request, response)
            return response
        try:
            try:
                receipt = self._record(admission, response)
            except Error as error:
                raise unavailable() from error
        except Refusal as refusal:
            self._release()
            refused = self.refuse(refusal)
            return withhold(response, refused) if refused else response
        add_header(response, "Access-Receipt", receipt)
        # A proxy that rewrote the page, as Cloudflare does by default, would break the digest.
        add_header(response, "Cache-Control", "private, no-store, no-transform")
        if admission.payment:
            add_header(response, "crawler-charged", price_header(admission.payment.charge.price))
            self.count(Result.CHARGED)
        elif admission.price:
            self.count(Result.CHARGED, unpaid=admission.price)
        else:
            self.count(Result.RECEIPTED)
        if not (admission.payment or admission.signer.standing.known):
            stored = len(receipt) + _evidence_bytes(admission.signer)
            self._count_stranger_receipts(ceil(stored / RECEIPT_BYTES), admission.at)
        if receipt_issued.receivers:
            receipt_issued.send_robust(Receipt, request=self.request, receipt=receipt)
        return response

    def abandon(self) -> None:
        if self._admission:
            self._release()
            self.count(Result.UNDELIVERED)

    def apply_terms(
        self,
        address: Address,
        message: Message,
        signer: Signer,
        purpose: Purpose,
        use: Use | None,
        now: float,
    ) -> Admission:
        block, headers = self.block, message.headers
        # A signature for a host that may not be ours could have been relayed by that host.
        approved = signer.standing.approved and address.is_ours
        asked = block, block.observed, self.kind, self.operator, approved, purpose, use
        ruling, credentials = rule_on(*asked, None), None
        if "access-delegation" in headers and ruling.decision.code in _OPEN_TO_DELEGATION:
            credentials = self._credentials(address, now)
            ruling = rule_on(*asked, credentials.delegation(headers["access-delegation"]))
        ruling.decision.enforce()

        price, payment = ruling.decision.price, None
        if price:
            deal = self.snapshot.deals.get(self.operator) if address.is_ours else None
            if price := deal.price_for(price) if deal else price:
                credentials = credentials or self._credentials(address, now)
                payment = choose_payment(message, price, credentials, deal)
        if payment and not block.observed:
            payment.hold(now)
        else:
            payment = None
            if not signer.standing.known:
                self._check_stranger_budget(signer, now)
        return Admission(message, signer, ruling, price, payment, now)

    def _credentials(self, address: Address, now: float) -> Credentials:
        audiences = self.site.audiences(address)
        return Credentials(self.worker, self.snapshot, audiences, self.operator, now)

    def _record(self, admission: Admission, response: HttpResponseBase) -> str:
        claim, key, payment = admission.signer.claim, admission.signer.key, admission.payment
        receipt = sign_receipt(
            self.snapshot.signing_key,
            message=admission.message,
            operator=claim.operator,
            key_thumbprint=key.thumbprint,
            signature=claim.signature,
            intent=admission.ruling.intent,
            terms_id=self.site.terms.id,
            admitted_at=admission.at,
            status=response.status_code,
            body=content_of(response),
            subject=admission.ruling.subject,
            charge=payment.charge if payment else None,
            assigned=self.kind is Kind.IDENTIFIED,
        )
        check_room_for(receipt, response)
        record(receipt, (claim.base, b64(claim.signature), key.json), payment)
        return receipt

    def _release(self) -> None:
        if self._admission and self._admission.payment:
            try:
                self._admission.payment.release()
            except Error:
                logger.warning("Could not release a payment; its hold will lapse", exc_info=True)

    def _check_stranger_budget(self, signer: Signer, now: float) -> None:
        if _evidence_bytes(signer) > MAX_STRANGER_EVIDENCE_BYTES:
            raise Refusal(
                Code.MALFORMED,
                f"An unknown operator's free request may sign {MAX_STRANGER_EVIDENCE_BYTES} bytes "
                "at most, counting its key; cover less, or ask the site to approve you.",
            )
        if self._count_stranger_receipts(0, now) >= STRANGERS_DAILY_RECEIPTS:
            raise Refusal(
                Code.RATE_LIMITED,
                "Unknown operators have used today's free requests; ask the site to approve you.",
                retry_after=seconds_left(DAY, now),
            )

    def _count_stranger_receipts(self, amount: int, now: float) -> int:
        return self.worker.meter.add("strangers", amount, period=DAY, now=now)


def _evidence_bytes(signer: Signer) -> int:
    return len(signer.claim.base) + len(signer.claim.signature) + len(signer.key.json)
