"""A 402 names only the ways to pay that exist here, and links to the licensing page."""

from django.urls import re_path

from terms_exchange.models import Issuer
from terms_exchange.payments import registry
from tests.site import views

LICENSING = "http://testserver/terms/licensing/"
GPTBOT = {"User-Agent": "GPTBot/1.2"}

urlpatterns = [re_path("", views.page)]


def methods(response):
    return [way["method"] for way in response.json()["payment"]]


def test_each_402_links_to_the_licensing_page(ask, send, buy):
    for response in ask("/news/a", "train-ai"), send("/news/a", GPTBOT), buy("a", "no.such.one"):
        assert (response.status_code, response.json()["licensing"]) == (402, LICENSING)
        assert f'<{LICENSING}>; rel="payment"' in response["Link"]


def test_a_voucher_is_named_only_while_somebody_issues_them(ask):
    assert "voucher" in methods(ask("/news/a", "train-ai"))
    for issuer in Issuer.objects.filter(kind="voucher"):
        issuer.delete()
    response = ask("/news/a", "train-ai")
    assert "voucher" not in response.content.decode()
    assert "settle.example" not in response.content.decode()


def test_with_no_way_to_pay_it_says_so(ask, monkeypatch):
    monkeypatch.setattr(registry, "_methods", {})
    Issuer.objects.first().save()
    response = ask("/news/a", "train-ai")
    assert (methods(response), "no way to pay" in response.json()["detail"]) == ([], True)


def test_a_site_without_the_apps_urls_links_to_no_page(ask, settings):
    settings.ROOT_URLCONF = __name__
    response = ask("/news/a", "train-ai")
    assert (response.status_code, "/terms/" in response.content.decode()) == (402, False)


def test_a_bid_of_nothing_is_not_turned_down(ask):
    response = ask("/news/a", "train-ai", headers={"crawler-max-price": "USD 0"})
    assert "your bid" not in response.json()["detail"]
    assert response["crawler-error"] == "MissingCrawlerPrice"
