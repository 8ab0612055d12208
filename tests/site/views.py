"""One view, which misbehaves as the last segment of its path asks."""

import time
from pathlib import Path
from uuid import uuid4

from django.contrib.auth.models import Group
from django.db import transaction
from django.http import (
    Http404,
    HttpResponse,
    HttpResponseRedirect,
    JsonResponse,
    StreamingHttpResponse,
)
from django.views.decorators.cache import cache_page
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.gzip import gzip_page

STORY = b"The full story."
TEASER = b"A teaser."


def story(request):
    return HttpResponse(STORY)


def raises(request):
    raise RuntimeError("the view failed")


def missing(request):
    raise Http404


def slow(request):
    time.sleep(0.3)
    return story(request)


def waits(request):
    """Leave a file in the folder that the query names, and wait for a test to remove it."""
    marker = Path(request.GET["in"], uuid4().hex)
    marker.touch()
    while marker.exists():
        time.sleep(0.05)
    return story(request)


def reads(request):
    Group.objects.count()
    return story(request)


@transaction.atomic
def reads_and_waits(request):
    Group.objects.count()
    return waits(request)


@transaction.atomic
def reads_waits_and_writes(request):
    response = reads_and_waits(request)
    Group.objects.create(name=uuid4().hex)
    return response


def teaser(request):
    request.terms.waive()
    return HttpResponse(TEASER)


def paywall(request):
    entitled = request.terms.paid or "read:members" in request.terms.scopes
    return story(request) if entitled else teaser(request)


def public(request):
    headers = {
        "Cache-Control": "public, max-age=60, s-maxage=600",
        "Expires": "Fri, 01 Jan 2100 00:00:00 GMT",
        "Surrogate-Control": "max-age=600",
        "CDN-Cache-Control": "max-age=600",
    }
    return HttpResponse(STORY, headers=headers)


def whoami(request):
    terms = request.terms
    names = ("kind", "operator", "purpose", "use", "subject", "paid")
    facts = {name: getattr(terms, name) for name in names}
    return JsonResponse(
        {**facts, "scopes": sorted(terms.scopes), "range": request.headers.get("Range")}
    )


BEHAVIOURS = {
    "raises": raises,
    "missing": missing,
    "slow": slow,
    "waits": waits,
    "reads": reads,
    "reads-and-waits": reads_and_waits,
    "reads-waits-and-writes": reads_waits_and_writes,
    "teaser": teaser,
    "paywall": paywall,
    "public": public,
    "whoami": whoami,
    "redirect": lambda request: HttpResponseRedirect("/news/story"),
    "empty": lambda request: HttpResponse(status=204),
    "tagged": lambda request: HttpResponse(STORY, headers={"ETag": '"v1"'}),
    "stream": lambda request: StreamingHttpResponse([STORY]),
    "gzipped": gzip_page(lambda request: HttpResponse(STORY * 100)),
    "cached": cache_page(60)(story),
    "cached-paywall": cache_page(60)(paywall),
}


@csrf_exempt
def page(request):
    return BEHAVIOURS.get(request.path_info.rstrip("/").rpartition("/")[2], story)(request)
