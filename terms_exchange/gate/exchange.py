"""A request that declares its intent. Any failure is a refusal."""

from time import time

from ..protocol.botauth import read_claim
from ..protocol.decision import Kind
from ..protocol.intent import parse_intent
from .identify import accept_signer, verify_signer
from .message import message_of
from .signed import Admission, SignedVisit
from .tallies import Proof


class ExchangeVisit(SignedVisit):
    kind = Kind.EXCHANGE

    def examine(self) -> Admission:
        now = time()
        address = self.site.address_of(self.request)
        message = message_of(self.request, address)
        intent = parse_intent(message.headers.get("access-intent", ""))
        signer = verify_signer(self.worker, self.snapshot, read_claim(message), now)
        self.proof = Proof.SIGNED
        self.operator, self.purpose = signer.claim.operator, intent.purpose
        accept_signer(self.worker, signer, now)
        return self.apply_terms(address, message, signer, intent.purpose, intent.use, now)
