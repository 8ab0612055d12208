"""Answering for the licensing page, and for each version of the licence."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps

from django.contrib.auth.decorators import login_not_required
from django.core.paginator import InvalidPage
from django.db import Error, transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template import TemplateDoesNotExist
from django.urls import get_script_prefix, reverse
from django.utils.cache import patch_cache_control, patch_vary_headers
from django.utils.translation import get_language
from django.views.decorators.http import require_safe

from ...gate.message import mount_of
from ...gate.responses import refusal_response
from ...models import Licence
from ...publishing.prefixes import licence_url
from ...runtime import worker as workers
from ...runtime.sites import Site, request_address
from ...runtime.snapshot import Snapshot
from ...stores.contract import as_refusal, unavailable
from ..exchange import licence_file
from ..files import no_terms
from .content import MAX_AGE, Place, content

_JSON, _HTML = "application/json", "text/html"


def _public_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Give a view the snapshot and the request's site, and let anyone read and cache its answer."""

    @transaction.non_atomic_requests
    @login_not_required
    @require_safe
    @wraps(view)
    def page(request: HttpRequest, **arguments: str) -> HttpResponse:
        worker = workers.current()
        if not worker.ready:
            worker.prepare()
        snapshot = worker.snapshot
        if snapshot is None:
            return refusal_response(request, unavailable(), request_address(request))
        site = snapshot.site_for(request)
        if site is None:
            return no_terms()
        try:
            response = view(request, snapshot, site, **arguments)
        except Error as error:
            return refusal_response(request, as_refusal(error), site.address_of(request))
        if response.status_code == 200:
            patch_cache_control(response, max_age=MAX_AGE)
        # A site's own template may greet its user, and some CDNs ignore "Vary: Cookie".
        if getattr(getattr(request, "session", None), "accessed", False):
            patch_cache_control(response, private=True)
        return response

    return page


@_public_page
def licensing(request: HttpRequest, snapshot: Snapshot, site: Site) -> HttpResponse:
    if snapshot.payment_methods is None:
        return refusal_response(request, unavailable(), site.address_of(request))
    place = _place(request, site)
    try:
        data = content(site, snapshot.payment_methods, place, _page_number(request))
    except InvalidPage:
        raise Http404("The list of paths has no such page.") from None
    response: HttpResponse | None = None
    if not _prefers_json(request):
        context = {**data, "licence_page_url": site.licence_id and f"{place.url}{site.licence_id}/"}
        # Every 402 links here, also on a site that loads no templates from its apps.
        with suppress(TemplateDoesNotExist):
            response = render(request, "terms_exchange/licensing.html", context)
    response = response or JsonResponse(data)
    patch_vary_headers(response, ["Accept"])
    return response


@_public_page
def licence_version(
    request: HttpRequest, snapshot: Snapshot, site: Site, licence_id: str
) -> HttpResponse:
    try:
        text = licence_file(site, licence_id).body.decode()
    except Licence.DoesNotExist:
        raise Http404("This site has no such licence.") from None
    place = _place(request, site)
    context = {
        "site": place.site_url,
        "licence": licence_id,
        "licence_text": text,
        "licence_url": licence_url(place.site_url, licence_id),
        "is_in_force": licence_id == site.licence_id,
        "licensing_url": place.url,
    }
    with suppress(TemplateDoesNotExist):
        return render(request, "terms_exchange/licence.html", context)
    return redirect(licence_url(place.site_url, licence_id))


def _place(request: HttpRequest, site: Site) -> Place:
    path = "/" + reverse("terms_exchange:licensing").removeprefix(get_script_prefix())
    origin = site.url or site.address_of(request).origin
    return Place(origin, mount_of(request), path, get_language() or "")


def _page_number(request: HttpRequest) -> int:
    try:
        return int(request.GET.get("page", "1"))
    except ValueError:
        raise InvalidPage from None


def _prefers_json(request: HttpRequest) -> bool:
    # Django raises these for some malformed Accept headers.
    with suppress(ValueError, LookupError):
        return request.get_preferred_type([_HTML, _JSON]) == _JSON
    return False
