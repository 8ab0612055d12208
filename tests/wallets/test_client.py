"""Our own client, when its caller adds a wallet's payment to a request."""

import pytest
from django.http import HttpResponseRedirect

from terms_exchange.client import Budget, Price, TermsSession
from terms_exchange.testing import Crawler
from tests.site import views

from .conftest import PAGE, PRICE


@pytest.fixture
def open_session(live_server, wallet):
    crawler = Crawler(site=live_server.url)
    signer = crawler.key, crawler.operator.url
    return lambda **options: TermsSession(*signer, purpose="agent", use="reference", **options)


@pytest.fixture(params=["x402", "mpp"])
def pay(request, wallet):
    return lambda refused: getattr(wallet, request.param)(refused.headers)


def test_the_receipt_verifies(live_server, open_session, pay):
    url = live_server.url + PAGE
    with open_session() as session:
        response = session.get(url, headers=pay(session.get(url)))
    assert (response.content, response.receipt.price) == (views.STORY, Price(PRICE, "USD"))


def test_it_does_not_get_round_a_budget(live_server, open_session, pay, facilitator):
    url = live_server.url + PAGE
    with open_session(budget=Budget("0.001", "USD")) as session:
        paying = pay(session.get(url))
        with pytest.raises(ValueError, match="budget"):
            session.get(url, headers=paying)
    assert not facilitator.calls


def test_a_redirect_takes_it_to_no_other_site(live_server, open_session, pay, monkeypatch):
    elsewhere = live_server.url.replace("localhost", "127.0.0.1") + "/open/"
    moved = HttpResponseRedirect(elsewhere, status=301)
    monkeypatch.setitem(views.BEHAVIOURS, "away", lambda request: moved)
    url = f"{live_server.url}/paid/away"
    with open_session() as session:
        paying = pay(session.get(url))
        response = session.get(url, headers=paying)
    assert response.url == elsewhere
    assert not any(name in response.request.headers for name in paying)
