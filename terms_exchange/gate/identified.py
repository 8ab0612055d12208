"""A request that is signed and declares no intent, as today's signers send them."""

from functools import lru_cache
from time import time

from django.db import Error
from django.http import HttpResponse, HttpResponseBase

from ..crawlers.signers import shipped_purpose
from ..protocol.botauth import Claim, read_claim
from ..protocol.decision import Caller, Kind, decide
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import Block, Purpose
from .access import Grant
from .guests import READER, Guest, note_page, recognise
from .identify import Signer, accept_signer, verify_signer
from .message import message_of
from .paying import offers_to_pay
from .signed import Admission, SignedVisit
from .tallies import Proof
from .unsigned import UnsignedVisit, let_pass


class IdentifiedVisit(SignedVisit):
    """Only revocation or an assigned purpose leaves a signer worse off than unsigned."""

    kind = Kind.IDENTIFIED
    _unsigned: UnsignedVisit | None = None

    def admit(self) -> HttpResponse | None:
        response = super().admit()
        return self._unsigned.admit() if self._unsigned else response

    def settle(self, response: HttpResponseBase) -> HttpResponseBase:
        return self._unsigned.settle(response) if self._unsigned else super().settle(response)

    def examine(self) -> Admission | None:
        now = time()
        address = self.site.address_of(self.request)
        try:
            message = message_of(self.request, address)
            claim = read_claim(message, for_exchange=False)
            signer = verify_signer(self.worker, self.snapshot, claim, now)
        except (Refusal, Error):
            if offers_to_pay(self.request, self.block, None):
                raise
            return self._treat_as_unsigned(None)
        standing = signer.standing
        self.proof = Proof.SIGNED
        self.operator, self.purpose = claim.operator, standing.purpose or ""
        is_buyer = offers_to_pay(self.request, self.block, standing.purpose)
        if not (standing.revoked or (standing.purpose and not claim.missing)):
            if is_buyer:
                raise _cannot_pay(claim, standing.purpose)
            return self._treat_as_unsigned(signer)
        try:
            accept_signer(self.worker, signer, now)
        except Refusal as refusal:
            if refusal.code in (Code.REPLAYED, Code.STORE_UNAVAILABLE) and not is_buyer:
                return self._treat_as_unsigned(signer)
            raise
        assert standing.purpose
        return self.apply_terms(address, message, signer, standing.purpose, None, now)

    def _treat_as_unsigned(self, signer: Signer | None) -> Admission | None:
        guest = recognise(self.request, self.worker, self.snapshot)
        if guest.name:
            note_page(self.request, self.worker, self.block, guest)
        if signer:
            purpose = signer.standing.purpose or shipped_purpose(self.operator)
            guest = _attributed(guest, self.operator, purpose, self.block)
        elif guest is READER:
            guest = Guest(proof=Proof.FAILED)
        if not let_pass(self.request, self.worker, self.site, self.block, guest):
            self._unsigned = UnsignedVisit(
                self.request, self.worker, self.snapshot, self.site, self.block, guest
            )
        return None


def _cannot_pay(claim: Claim, purpose: Purpose | None) -> Refusal:
    needs = [claim.missing] if claim.missing else []
    if purpose is None:
        needs.append("Declare a purpose in Access-Intent, or ask the site to assign you one.")
    return Refusal(Code.SIGNATURE_INCOMPLETE, " ".join(["This request cannot pay.", *needs]))


@lru_cache(maxsize=1024)
def _attributed(guest: Guest, operator: str, purpose: Purpose | None, block: Block) -> Guest:
    """A signature that anyone could send again names its operator, and grants nothing."""
    caller = guest.caller
    if purpose and purpose is not caller.purpose:
        assigned = Caller(Kind.NAMED, purpose)
        lifts_a_refusal = decide(block, caller).code and not decide(block, assigned).code
        caller = caller if lifts_a_refusal else assigned
    return Guest(
        caller, Proof.SIGNED, operator, Grant(Kind.IDENTIFIED, operator, guest.grant.purpose)
    )
