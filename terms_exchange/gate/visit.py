"""What the middleware drives, the same way under WSGI and ASGI."""

from abc import ABC, abstractmethod

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from ..protocol.money import Price
from ..protocol.refusals import Refusal
from ..protocol.terms import Block
from .access import RequestTerms
from .responses import refusal_response
from .snapshot import Site, Snapshot
from .tallies import Proof
from .worker import Worker

# Reading an enum's member is slow before Python 3.12.
_FAILED = Proof.FAILED


class Visit(ABC):
    """A request that the gate must look into. Its steps may block, unless one says not."""

    def __init__(
        self, request: HttpRequest, worker: Worker, snapshot: Snapshot, site: Site, block: Block
    ) -> None:
        self.request = request
        self.worker = worker
        self.snapshot = snapshot
        self.site = site
        self.block = block
        self.terms: RequestTerms = request.terms  # type: ignore[attr-defined]
        # As the tallies will have them. Nothing is proven until a signature verifies.
        self.proof, self.operator, self.purpose = _FAILED, "", ""

    @property
    def settles_at_once(self) -> bool:
        """Tell whether `settle` will do no I/O, and so needs no thread."""
        return True

    @abstractmethod
    def admit(self) -> HttpResponse | None:
        """Return the refusal, or None to let the view run."""

    @abstractmethod
    def settle(self, response: HttpResponseBase) -> HttpResponseBase:
        """Return what leaves the site, given the view's response."""

    def abandon(self) -> None:  # noqa: B027 (most visits hold nothing)
        """Called in place of `settle` when the view gave no response."""

    def refuse(self, refusal: Refusal) -> HttpResponse | None:
        """Count a refusal, and return its response unless the block is only observed."""
        self.count(refusal.code, unpaid=refusal.price)
        if self.block.observed:
            return None
        return refusal_response(
            self.request, refusal, self.site.address_of(self.request), self.site
        )

    def count(self, outcome: str, *, unpaid: Price | None = None) -> None:
        site, section, observed = self.site.pk, self.block.section, self.block.observed
        self.worker.tallies.note(
            (site, section, self.proof, outcome, observed, self.operator, self.purpose, unpaid)
        )
