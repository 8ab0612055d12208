"""The page for buyers."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from ..runtime import worker as workers
from .files import no_terms


@login_not_required
@require_safe
def licensing(request: HttpRequest) -> HttpResponse:
    snapshot = workers.current().snapshot
    site = snapshot.site_for(request) if snapshot else None
    if site is None:
        return no_terms()
    return JsonResponse({"terms_id": site.terms.id, "licence": site.licence_id})
