"""An unsigned request's refusal is the same whether or not it takes a visit."""

from functools import partial
from itertools import product
from random import Random
from time import time

import pytest

from terms_exchange.gate import names, unsigned, visit
from terms_exchange.models import Crawler
from terms_exchange.runtime import worker
from terms_exchange.testing import publish_terms

from .assertions import tallies

TERMS = """Version: 1
Path: /
Purpose: train-ai charge 0.002 USD/request
Purpose: archive deny
Purpose: agent allow delegation=read:members
Path: /news/b
Purpose: train-ai charge 0.5 EUR/request
Path: /news/c
Unsigned: challenge
Purpose: search allow
Purpose: agent charge 0.01 USD/request
Path: /news/d
Unsigned: deny
"""
AGENTS = "GPTBot", "Archive-It", "ChatGPT-User", "Googlebot", "Applebot", "Slackbot", "curl/8"
PATHS = "/news/a", "/news/b", "/news/c", "/news/d", "/static/a.css", "/sitemap.xml"
HEADERS = (
    *({}, {"Host": "other.example"}, {"Accept": "text/html"}, {"crawler-max-price": "USD 0"}),
    *({"Access-Other": "1"}, {"Idempotency-Key": "short"}, {"Payment-Signature": "e30="}),
    {"Referer": "https://chatgpt.com/"},
)
WALLETS = {"FACILITATOR": "http://127.0.0.1:9", "NETWORK": "eip155:8453", "PAY_TO": "0x" + "1" * 40}


@pytest.mark.parametrize("options", [{}, {"WALLETS": WALLETS}])
def test_answers_and_counts_are_those_of_a_whole_visit(send, db, settings, monkeypatch, options):
    settings.ALLOWED_HOSTS = ["testserver", "other.example"]
    settings.TERMS_EXCHANGE = options
    publish_terms(TERMS)
    Crawler.objects.filter(name="Googlebot").update(choice="refuse")
    # A challenge's id is made from the time and chance.
    for module in visit, names:
        monkeypatch.setattr(module, "time", partial(float, time()))
    monkeypatch.setattr(Random, "randbytes", lambda self, size: bytes(size))

    def answers():
        worker.reset()
        responses = [
            send(path, {"User-Agent": agent, **headers})
            for agent, path, headers in product(AGENTS, PATHS, HEADERS)
        ]
        referrals = dict(worker.current().tallies._referrals)
        assert referrals
        counted = tallies("section", "operator", "proof", "purpose", "outcome", "unpaid_micros")
        return [(r.status_code, dict(r.headers), r.content) for r in responses], counted, referrals

    quick = answers()
    assert len(worker.current().snapshot.refusals) > len(AGENTS)
    assert any("PAYMENT-REQUIRED" in headers for _, headers, _ in quick[0]) == bool(options)
    monkeypatch.setattr(unsigned, "_is_plain", lambda *arguments: False)
    assert answers() == quick


def test_a_user_that_no_cookie_names_is_let_in(client, db, settings, admin_user):
    publish_terms(TERMS)
    settings.AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.RemoteUserBackend"]
    settings.MIDDLEWARE = [*settings.MIDDLEWARE]
    place = settings.MIDDLEWARE.index("terms_exchange.middleware.TermsExchangeMiddleware")
    settings.MIDDLEWARE.insert(place, "django.contrib.auth.middleware.RemoteUserMiddleware")
    assert client.get("/news/c").status_code == 403
    assert client.get("/news/c", REMOTE_USER=admin_user.username).status_code == 200


def test_made_up_hosts_keep_a_bounded_number_of_answers(client, terms, settings, monkeypatch):
    settings.ALLOWED_HOSTS = ["*"]
    monkeypatch.setattr(unsigned, "MAX_ANSWERS", 3)
    for host in (f"{number}.example" for number in range(10)):
        response = client.get("/news/a", headers={"User-Agent": "GPTBot", "Host": host})
        assert f"//{host}/" in response["Link"]
        assert 0 < len(worker.current().snapshot.refusals) <= 3
