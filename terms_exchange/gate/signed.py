"""A signed request with a purpose: admitted by the terms and any payment, then receipted."""

import logging
from abc import abstractmethod
from dataclasses import dataclass

from django.db import Error
from django.http import HttpResponse, HttpResponseBase

from ..ledger.log import record
from ..ledger.payments import Payment
from ..protocol.bids import price_header
from ..protocol.components import Message
from ..protocol.decision import Caller, Kind, decide
from ..protocol.encoding import b64
from ..protocol.intent import Intent
from ..protocol.money import Price
from ..protocol.receipts import Delivery, sign_receipt
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import Purpose, Use
from ..protocol.tokens import Delegation
from ..signals import receipt_issued
from ..stores.contract import unavailable
from ..stores.meter import seconds_left
from .access import Grant
from .caches import never_store
from .content import content_of, drop_forbidden_body, drop_range, is_delivery
from .credentials import Credentials
from .identify import Signer
from .paying import choose_payment
from .responses import withhold
from .snapshot import Address
from .tallies import Proof, Result
from .visit import Visit

DAY = 24 * 3600
# Shared by all the operators that staff never touched, since anyone can become one.
STRANGERS_DAILY_RECEIPTS = 100_000

_NO_DELEGATION = None, frozenset[str]()
_UP_TO_THE_DELEGATION = None, Code.DELEGATION_REQUIRED

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Admission:
    message: Message
    signer: Signer
    intent: Intent
    delegation: Delegation | None
    price: Price | None
    payment: Payment | None
    # The line has a price, which the payment meets or a free deal waives.
    paid: bool
    at: float


class SignedVisit(Visit):
    kind: Kind
    _admission: Admission | None = None

    @property
    def proof(self) -> Proof:
        return Proof.SIGNED if self.operator else Proof.FAILED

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
        delegation = None if self.block.observed else admission.delegation
        subject, scopes = delegation or _NO_DELEGATION
        purpose, use = admission.intent
        paid = admission.paid
        self.terms.grant = Grant(self.kind, self.operator, purpose, use, subject, scopes, paid)
        if admission.payment:
            drop_range(self.request)
        return None

    def settle(self, response: HttpResponseBase) -> HttpResponseBase:
        admission = self._admission
        if admission is None:
            return response
        never_store(response)
        if self.terms.waived or not is_delivery(self.request, response):
            self.abandon()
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
        response.headers["Access-Receipt"] = receipt
        if admission.payment:
            response.headers["crawler-charged"] = price_header(admission.payment.charge.price)
            self.count(Result.CHARGED)
        elif admission.price:
            self.count(Result.CHARGED, unpaid=admission.price)
        else:
            self.count(Result.RECEIPTED)
        if not (admission.payment or admission.signer.standing.known):
            self._count_stranger_receipts(1, admission.at)
        if receipt_issued.receivers:
            receipt_issued.send_robust(Delivery, request=self.request, receipt=receipt)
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
        block, snapshot = self.block, self.snapshot
        # A signature for a host that may not be ours could have been relayed by that host.
        approved = signer.standing.approved and address.is_ours
        caller = Caller(self.kind, purpose, use, approved)
        decision = decide(block, caller)
        credentials = Credentials(
            self.worker, snapshot, self.site.audiences(address), self.operator, now
        )
        delegation = None
        token = message.headers.get("access-delegation")
        if token is not None and decision.code in _UP_TO_THE_DELEGATION:
            delegation = credentials.delegation(token)
            decision = decide(block, Caller(self.kind, purpose, use, approved, delegation.scopes))
        decision.enforce()
        assert decision.rule

        deal = snapshot.deals.get(self.operator) if address.is_ours else None
        price = deal.price_for(decision.price) if deal and decision.price else decision.price
        payment = choose_payment(message, price, credentials, deal) if price else None
        if payment and not block.observed:
            payment.hold(now)
        else:
            payment = None
            if not signer.standing.known:
                self._check_stranger_budget(now)
        intent = Intent(purpose, use or decision.rule.use)
        paid = bool(decision.price) and not block.observed
        return Admission(message, signer, intent, delegation, price, payment, paid, now)

    def _record(self, admission: Admission, response: HttpResponseBase) -> str:
        claim, key = admission.signer.claim, admission.signer.key
        delivery = Delivery(
            admission.message,
            claim.operator,
            key.thumbprint,
            claim.signature,
            admission.intent,
            self.site.terms.id,
            admission.at,
            response.status_code,
            content_of(response),
            admission.delegation.subject if admission.delegation else None,
            admission.payment.charge if admission.payment else None,
            self.kind is Kind.IDENTIFIED,
        )
        receipt = sign_receipt(delivery, self.snapshot.signing_key)
        record(receipt, (claim.base, b64(claim.signature), key.json), admission.payment)
        return receipt

    def _release(self) -> None:
        if self._admission and self._admission.payment:
            try:
                self._admission.payment.release()
            except Error:
                logger.warning("Could not release a payment; its hold will lapse", exc_info=True)

    def _check_stranger_budget(self, now: float) -> None:
        if self._count_stranger_receipts(0, now) >= STRANGERS_DAILY_RECEIPTS:
            raise Refusal(
                Code.RATE_LIMITED,
                "Unknown operators have used today's free requests; ask the site to approve you.",
                retry_after=seconds_left(DAY, now),
            )

    def _count_stranger_receipts(self, amount: int, now: float) -> int:
        return self.worker.meter.add("strangers", amount, period=DAY, now=now)
