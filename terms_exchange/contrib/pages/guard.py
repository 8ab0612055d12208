"""The moment after a rename, in which a worker finds the page and still holds the old terms."""

from collections.abc import Callable
from threading import Lock

from cachetools import LRUCache
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import escape_leading_slashes

from ...gate.caches import never_store
from ...gate.exemptions import is_exempt
from ...models import Generation
from ...protocol.terms import Block
from ...runtime import worker
from ...runtime.snapshot import Snapshot

REMEMBERED_ADDRESSES = 50_000

# Hashes, so that long paths take no room.
_confirmed: LRUCache[int, bool] = LRUCache(REMEMBERED_ADDRESSES)
_lock = Lock()


def recheck(
    request: HttpRequest, page_id: object, has_left: Callable[[], bool] = lambda: False
) -> HttpResponse | None:
    """Return a redirect to the same address, if the gate judged it by terms that have changed.

    A page and its blocks commit together, so the terms are current if the generation is. That is
    read once for each address, page and generation: a page that has moved is never remembered.

    `has_left` tells whether a replica found the page at an address that it has since left, along
    with its blocks. The answer is then the 404 that the replica is about to give.
    """
    used: Snapshot | None = request.terms.snapshot if hasattr(request, "terms") else None
    if used is None or used.generation is None:
        return None
    address = hash((used.generation, request.get_host(), request.path_info, page_id))
    with _lock:
        if _confirmed.get(address):
            return None
    if has_left():
        raise Http404
    if Generation.current() == used.generation:
        with _lock:
            _confirmed[address] = True
        return None
    current = worker.current()
    current.reload()
    if _terms_for(request, used) == _terms_for(request, current.snapshot) or is_exempt(request):
        return None
    # The gate cannot run twice on one request: it may have spent a nonce, and may hold a payment.
    response = HttpResponseRedirect(escape_leading_slashes(request.get_full_path()), status=307)
    never_store(response)
    return response


def _terms_for(request: HttpRequest, snapshot: Snapshot | None) -> tuple[Block, bool] | None:
    site = snapshot.site_for(request) if snapshot else None
    block = site.matcher.match(request.path_info) if site else None
    return (block, block.observed) if block else None
