from functools import partial

from django.urls import include, path
from django.views.decorators.cache import cache_page
from django.views.decorators.http import require_safe

from .urls import FullText, Headlines


def without_wraps(view):
    return lambda request: view(request)


urlpatterns = [
    path("cached/", cache_page(60)(FullText())),
    path("stacked/", require_safe(cache_page(60)(FullText()))),
    path("partial/", partial(FullText())),
    path("unwrapped/", without_wraps(FullText())),
    path("headlines/", cache_page(60)(Headlines())),
    path("", include("wagtail.urls")),
]
