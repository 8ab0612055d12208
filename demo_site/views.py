from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views import View

from terms_exchange.paywall import PaywallMixin, paywall

from .articles import ARTICLES


def home(request: HttpRequest) -> HttpResponse:
    return render(request, "news/home.html", {"articles": ARTICLES})


def free_article(request: HttpRequest, slug: str) -> HttpResponse:
    return render(request, "news/article.html", {"article": _find("news", slug)})


def archive_article(request: HttpRequest, slug: str) -> HttpResponse:
    """The terms close this path, so the view needs no paywall."""
    return render(request, "news/article.html", {"article": _find("archive", slug)})


def members_article(request: HttpRequest, slug: str) -> HttpResponse:
    """The paywall is a tag in the template."""
    return render(request, "news/members_article.html", {"article": _find("members", slug)})


@paywall("read:members")
def members_text(request: HttpRequest, slug: str) -> HttpResponse:
    return HttpResponse(_find("members", slug)["body"], "text/plain; charset=utf-8")


class MembersJson(PaywallMixin, View):
    paywall_scope = "read:members"

    def get(self, request: HttpRequest, slug: str) -> HttpResponse:
        return JsonResponse(_find("members", slug))

    def teaser(self, request: HttpRequest, slug: str) -> HttpResponse:
        return JsonResponse({"summary": _find("members", slug)["summary"]})


def _find(section: str, slug: str) -> dict[str, str]:
    if slug not in ARTICLES[section]:
        raise Http404
    return dict(ARTICLES[section][slug])
