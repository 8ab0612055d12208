"""A copy of a request, sent to a worker that has not seen the first."""

import pytest
from django.http import HttpResponse
from django.urls import re_path

from terms_exchange.models import Origin
from terms_exchange.paywall import paywall
from terms_exchange.runtime import worker
from tests.site.views import STORY, TEASER, story

walled = paywall("read", teaser=lambda request: HttpResponse(TEASER), allow_search=True)
urlpatterns = [re_path("", walled(story))]


@pytest.mark.urls(__name__)
@pytest.mark.parametrize("observed", [False, True])
def test_a_copy_opens_no_paywall(crawler, send, observed):
    origin = Origin.objects.get()
    origin.observe = observed
    origin.save()
    headers = crawler.headers("/news/a", purpose="search", use="reference")
    assert send("/news/a", headers).content == STORY
    worker.reset()
    copy = send("/news/a", headers)
    assert STORY not in copy.content
    assert copy.status_code == (200 if observed else 401)
