"""The first look at a request. It does no I/O, and is all that a reader's request gets."""

from django.http import HttpRequest

from .exchange import ExchangeVisit
from .exemptions import block_for, is_exempt
from .guests import READER, note_page, recognise
from .identified import IdentifiedVisit
from .paying import OFFER_KEYS
from .snapshot import Snapshot
from .unsigned import UnsignedVisit, let_pass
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
        block = block_for(request, block)
        return None if is_exempt(request) else visit(request, worker, snapshot, site, block)
    guest = recognise(request, worker, snapshot)
    if guest.name or not meta.keys().isdisjoint(OFFER_KEYS):
        block = block_for(request, block)
    if guest.name:
        note_page(request, worker, block, guest)
    if let_pass(request, worker, site, block, guest) or is_exempt(request):
        return None
    return UnsignedVisit(request, worker, snapshot, site, block, guest)


def _is_reader(request: HttpRequest, worker: Worker, snapshot: Snapshot) -> bool:
    is_signed = "HTTP_SIGNATURE_AGENT" in request.META
    return not is_signed and recognise(request, worker, snapshot) is READER
