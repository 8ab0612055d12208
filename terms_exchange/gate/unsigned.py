"""A request that the Unsigned rule, or the name that it gives, may stop."""

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from ..conf import config
from ..protocol.decision import Decision, decide
from ..protocol.refusals import Code, Refusal
from ..protocol.terms import Block, Unsigned
from .caches import keep_private
from .guests import Guest
from .paying import offers_to_pay
from .responses import withhold
from .snapshot import Site, Snapshot
from .tallies import Result
from .visit import Visit
from .worker import Worker

_ANSWERED_BY_LOGIN = (Code.SIGNATURE_REQUIRED, Code.UNSIGNED_DENIED, Code.DIRECTORY_UNAVAILABLE)
_PREFLIGHT_HEADERS = ("access-control-", "allow", "vary")
# Reading an enum's member is slow before Python 3.12.
_ALLOW, _PASSED = Unsigned.ALLOW, Result.PASSED


def let_pass(request: HttpRequest, worker: Worker, site: Site, block: Block, guest: Guest) -> bool:
    """Count a request that nothing stops or changes. False means that it needs a visit."""
    caller, proof, name, grant = guest
    if block.unsigned is not _ALLOW or (caller.purpose and decide(block, caller).code):
        return False
    if offers_to_pay(request, block, caller.purpose):
        return False
    request.terms.grant = grant  # type: ignore[attr-defined]
    purpose = caller.purpose or ""
    worker.tallies.note(
        (site.pk, block.section, proof, _PASSED, block.observed, name, purpose, None)
    )
    return True


class UnsignedVisit(Visit):
    def __init__(
        self,
        request: HttpRequest,
        worker: Worker,
        snapshot: Snapshot,
        site: Site,
        block: Block,
        guest: Guest,
    ) -> None:
        super().__init__(request, worker, snapshot, site, block)
        self.guest = guest
        self.proof = guest.proof
        self.operator, self.purpose = guest.name, guest.caller.purpose or ""

    def admit(self) -> HttpResponse | None:
        self.terms.grant = self.guest.grant
        decision = decide(self.block, self.guest.caller)
        try:
            if decision.code and not self._is_excused(decision):
                decision.enforce()
            if offers_to_pay(self.request, self.block, self.guest.caller.purpose):
                detail = "Sign the request with Web Bot Auth, and cover the offer to pay."
                raise Refusal(Code.SIGNATURE_MISSING, detail)
        except Refusal as refusal:
            return self.refuse(refusal)
        self.count(Result.PASSED)
        return None

    def settle(self, response: HttpResponseBase) -> HttpResponseBase:
        if self.block.observed:
            return response
        if _is_preflight(self.request):
            # Anyone can dress a request as a preflight, and many views answer any method.
            headers = {
                name: value
                for name, value in response.headers.items()
                if name.lower().startswith(_PREFLIGHT_HEADERS)
            }
            response = withhold(
                response, HttpResponse(status=response.status_code, headers=headers)
            )
        keep_private(response)
        return response

    def _is_excused(self, decision: Decision) -> bool:
        # A login answers the Unsigned rule. It does not answer a line for the crawler's purpose.
        return _is_preflight(self.request) or (
            decision.code in _ANSWERED_BY_LOGIN and config().reader_test(self.request)
        )


def _is_preflight(request: HttpRequest) -> bool:
    return request.method == "OPTIONS" and "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in request.META
