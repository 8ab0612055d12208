"""The first look at a request. It does no I/O, and is all that a reader's request gets."""

from django.http import HttpRequest

from ..protocol.decision import decide
from ..protocol.terms import Unsigned
from .exchange import ExchangeVisit
from .exemptions import is_exempt
from .guests import READER, note_page, recognise
from .identified import IdentifiedVisit
from .snapshot import Snapshot
from .tallies import Outcome, Result
from .unsigned import UnsignedVisit
from .visit import Visit
from .worker import Worker


def begin(request: HttpRequest, worker: Worker, snapshot: Snapshot) -> Visit | None:
    """Return the visit to take the request through, or None if it passes untouched."""
    meta = request.META
    if "HTTP_REFERER" in meta:
        senders = snapshot.referrers.senders(meta["HTTP_REFERER"], meta)
        if senders and _is_reader(request, worker, snapshot):
            worker.tallies.count_referral(senders)
    site = snapshot.site_for(request)
    block = site.matcher.match(request.path_info) if site else None
    if site is None or block is None:
        return None
    if "HTTP_ACCESS_INTENT" in meta or "HTTP_SIGNATURE_AGENT" in meta:
        visit = ExchangeVisit if "HTTP_ACCESS_INTENT" in meta else IdentifiedVisit
        return None if is_exempt(request) else visit(request, worker, snapshot, site, block)
    guest = recognise(request, worker, snapshot)
    is_refused = False
    if guest.name:
        is_refused = bool(decide(block, guest.caller).code)
        note_page(request, worker, block, guest)
    if is_refused or block.unsigned is not Unsigned.ALLOW:
        if is_exempt(request):
            return None
        return UnsignedVisit(request, worker, snapshot, site, block, guest)
    request.terms.grant = guest.grant  # type: ignore[attr-defined]
    passed = guest.proof, Result.PASSED, block.observed, guest.name, guest.caller.purpose or ""
    worker.tallies.count(Outcome(site.pk, block.section, *passed))
    return None


def _is_reader(request: HttpRequest, worker: Worker, snapshot: Snapshot) -> bool:
    is_signed = "HTTP_SIGNATURE_AGENT" in request.META
    return not is_signed and recognise(request, worker, snapshot) is READER
