"""The files of the exchange itself: terms.txt, the licence, and the keys that sign receipts."""

from functools import lru_cache
from time import time

from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.views.decorators.http import require_safe

from ..gate.message import mount_of
from ..ledger.signing import public_keys
from ..models import Licence, Origin, Revision
from ..protocol import terms_txt
from ..protocol.botauth import DIRECTORY_MEDIA_TYPE, sign_directory
from ..protocol.encoding import compact_json
from ..protocol.licences import LICENCE_ID
from ..publishing.licences import text_of
from ..publishing.prefixes import to_public
from ..runtime import worker as workers
from ..runtime.sites import Site, request_address
from ..runtime.snapshot import Snapshot
from .files import TEXT, File, no_terms

DIRECTORY_MAX_AGE = 300
DIRECTORY_SIGNATURE_LIFETIME = 3600


@require_safe
def terms(request: HttpRequest, snapshot: Snapshot) -> HttpResponse:
    site = snapshot.site_for(request)
    if site is None:
        return no_terms()
    origin = site.url or site.address_of(request).origin
    try:
        file = _terms_file(site, request.GET.get("id") or site.terms.id, origin, mount_of(request))
    except Revision.DoesNotExist:
        return HttpResponseNotFound("This site has no terms with that id.\n", TEXT)
    return file.response(request)


@require_safe
def licence(request: HttpRequest, snapshot: Snapshot) -> HttpResponse:
    site = snapshot.site_for(request)
    if site is None:
        return no_terms()
    try:
        file = licence_file(site, request.GET.get("id", site.terms.licence_id))
    except Licence.DoesNotExist:
        return HttpResponseNotFound("This site has no such licence.\n", TEXT)
    response = file.response(request)
    response["X-Content-Type-Options"] = "nosniff"
    return response


@lru_cache(maxsize=8)
def licence_file(site: Site, licence_id: str) -> File:
    """Any site serves any text, since an address can move to another site after a sale."""
    if not LICENCE_ID.fullmatch(licence_id):
        raise Licence.DoesNotExist
    return File.of(workers.current().database.run(text_of, licence_id))


@require_safe
def key_directory(request: HttpRequest, snapshot: Snapshot) -> HttpResponse:
    worker = workers.current()
    try:
        worker.signing_key(snapshot)
        # Another worker may be signing with a key that this one has yet to load.
        snapshot.public_keys = worker.database.run(public_keys)
    except Error:
        if not any(snapshot.public_keys):
            raise
    key, body = snapshot.signing_key, compact_json(snapshot.public_keys.as_json()).encode()
    site = snapshot.site_for(request)
    address = site.address_of(request) if site else request_address(request)
    headers = {"Cache-Control": f"max-age={DIRECTORY_MAX_AGE}"}
    # Signing for any host that asks would let a stranger pass our keys off as their own.
    if key and address.is_ours:
        headers |= sign_directory(
            body, address.authority, key, now=time(), lifetime=DIRECTORY_SIGNATURE_LIFETIME
        )
    return HttpResponse(body, DIRECTORY_MEDIA_TYPE, headers=headers)


@lru_cache(maxsize=8)
def _terms_file(site: Site, terms_id: str, origin: str, mount: str) -> File:
    published = site.terms
    if terms_id != published.id:
        if not terms_txt.TERMS_ID.fullmatch(terms_id):
            raise Revision.DoesNotExist
        published = terms_txt.parse(workers.current().database.run(_revision, site, terms_id).text)
    return File.of(terms_txt.write(to_public(published, origin=origin, mount=mount)))


def _revision(site: Site, terms_id: str) -> Revision:
    """The first site's terms held at this site's address until it got its own."""
    revision = Revision.objects.get(terms_id=terms_id)
    if revision.origin.is_removed:
        return revision
    if revision.origin_id != site.pk and (
        revision.origin != Origin.objects.first()
        or Revision.objects.filter(origin=site.pk, pk__lt=revision.pk).exists()
    ):
        raise Revision.DoesNotExist
    return revision
