"""The page for buyers, as a page and as data."""

import shlex

import pytest
from django.db import OperationalError
from django.utils import translation

from terms_exchange.publishing.modes import set_observing
from terms_exchange.publishing.publisher import default_origin, publish
from terms_exchange.testing import Crawler, publish_terms
from terms_exchange.views.licensing import content

from .conftest import PAGE, EuroCoupons, data_of, file_of, publish_licence

pytestmark = pytest.mark.usefixtures("db", "coupons")

PRICED = "Path: /news/; Purpose: train-ai charge 0.5 EUR"


def test_it_lists_prices_with_their_conditions_and_only_ways_that_exist(client):
    publish_terms(
        file_of(
            "Payment: voucher https://gone.example/; Payment: coupon https://news.example/buy; "
            "Path: /; Unsigned: deny; "
            "Path: /dollars/; Purpose: agent charge 1 USD; Purpose: search deny; "
            "Path: /members/; Purpose: agent charge 2 EUR use=reference delegation=read "
            f"operators=approved; {PRICED}; Purpose: search allow"
        )
    )
    publish_licence("Text")
    data, page = data_of(client), client.get(PAGE).text
    paths = {each["path"]: each["offers"] for each in data["paths"]}
    assert list(paths) == ["/dollars/", "/members/", "/news/", "/"]
    assert paths["/members/"] == [
        {
            "purpose": "agent",
            "price": {"amount": "2", "currency": "EUR"},
            "use": "reference",
            "needs_approval": True,
            "delegation_scopes": ["read"],
            "payable_by": ["coupon"],
        }
    ]
    assert [offer["payable_by"] for offer in paths["/dollars/"]] == [[]]
    assert page.count("No way to pay this yet") == 1
    [way] = data["payment"]
    assert (way["links"], way["currencies"]) == (["https://news.example/buy"], ["EUR"])
    assert way["details"] == {
        "site_url": "http://testserver",
        "api_url": "http://testserver/terms/api/",
        "page_url": "http://testserver/news/",
        "purpose": "train-ai",
        "price": [500_000, "EUR"],
        "licence": data["licence"],
        "use": "full",
        "sites": 1,
    }
    assert "Buy &lt;one&gt;." in page
    assert "gone.example" not in page


@pytest.mark.parametrize(
    ("lines", "path"),
    [
        ("Path: /a/; Purpose: agent charge 1 EUR operators=approved; Path: /b/", "/b/"),
        ("Path: /*.pdf$", "/page.pdf"),
        ("Path: /a/$; Path: /a/", "/a/page"),
        ("Path: /admin/; Purpose: agent charge 1 EUR; Path: /*/b", "/page/b"),
        ("Path: /it's;é(x)/", "/it's;%C3%A9(x)/"),
    ],
)
def test_the_example_is_one_that_the_gate_sells(client, lines, path):
    publish_terms(file_of(f"{lines}; Purpose: train-ai charge 3 EUR use=reference"))
    data = data_of(client)
    example = data["example"]
    assert example["url"] == f"http://testserver{path}"
    assert example["url"] in shlex.split(data["signing"][-1]["command"])
    response = Crawler(approved=False).get(path, purpose=example["purpose"], use=example["use"])
    assert (response.status_code, response.json()["price"]) == (402, example["price"])


def test_it_says_what_is_observed_and_when_nothing_can_be_bought(client):
    assert client.get(PAGE).status_code == 404
    publish_terms(file_of("Path: /; Purpose: search allow"))
    assert "There is nothing to pay for" in client.get(PAGE).text
    publish_terms(file_of("Path: /; Purpose: search charge 1 USD"))
    page = client.get(PAGE).text
    assert "has not set up a way" in page
    assert "Not charged at present" not in page
    origin = default_origin()
    publish(origin, lambda: set_observing(origin, True))
    assert "Not charged at present" in client.get(PAGE).text


def test_its_addresses_carry_the_mount_and_the_language(client, settings):
    settings.ROOT_URLCONF = "tests.licensing.language_urls"
    settings.LANGUAGES, settings.LANGUAGE_CODE = [("en", "English"), ("de", "German")], "en"
    settings.MIDDLEWARE = ["django.middleware.locale.LocaleMiddleware", *settings.MIDDLEWARE]
    publish_terms(file_of(f"Path: /; Unsigned: deny; {PRICED}"))
    publish_licence("Text")
    with translation.override("en"):
        data = data_of(client, f"/de{PAGE}", SCRIPT_NAME="/my site")
    root, details = "http://testserver/my%20site", data["payment"][0]["details"]
    assert data["paths"][0]["path"] == "/my%20site/news/"
    assert data["language_prefixes"] == ["/en", "/de"]
    assert data["licence_url"].startswith(f"{root}/.well-known/")
    assert (details["page_url"], details["api_url"]) == (
        f"{root}/de/news/",
        f"{root}/de/terms/api/",
    )


def test_many_paths_come_in_pages_and_cost_no_further_queries(
    client, django_assert_num_queries, monkeypatch
):
    monkeypatch.setattr(content, "monotonic", lambda: 0)
    free = "".join(f"Path: /a{number}/; " for number in range(249))
    publish_terms(file_of(free + PRICED))
    publish_licence("Text")
    with django_assert_num_queries(2):
        pages = [data_of(client)]
        while pages[-1]["next"]:
            pages.append(data_of(client, pages[-1]["next"]))
    assert [len(page["paths"]) for page in pages] == [100, 100, 50]
    assert pages[0]["paths"][0]["path"] == "/news/"
    with django_assert_num_queries(0):
        response = client.get(PAGE, {"anything": "else"})
    assert (response["Cache-Control"], response["Vary"]) == ("max-age=60", "Accept")
    for number in ("0", "4", "x", "9" * 5000):
        assert client.get(PAGE, {"page": number}).status_code == 404


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("*/*", "text/html"),
        ("application/json, */*;q=0.1", "application/json"),
        (";;=", "text/html"),
    ],
)
def test_the_accept_header_chooses_the_form(client, terms, accept, kind):
    assert client.get(PAGE, HTTP_ACCEPT=accept)["Content-Type"].startswith(kind)


def test_a_sites_own_template_that_greets_its_user_is_private(terms, ann, settings, tmp_path):
    (tmp_path / "terms_exchange").mkdir()
    (tmp_path / "terms_exchange/licensing.html").write_text(
        '{% extends "terms_exchange/licensing.html" %}'
        "{% block introduction %}Hello {{ user }}{% endblock %}"
    )
    settings.TEMPLATES = [{**settings.TEMPLATES[0], "DIRS": [tmp_path]}]
    response = ann.client.get(PAGE)
    assert "Hello ann" in response.text
    assert "/members/" in response.text
    assert "private" in response["Cache-Control"]


def test_a_database_that_fails_gives_a_503_that_is_not_cached(client, monkeypatch):
    def fail(self, example):
        raise OperationalError

    publish_terms(file_of(PRICED))
    monkeypatch.setattr(EuroCoupons, "instructions", fail)
    response = client.get(PAGE)
    assert response.status_code == 503
    assert "no-store" in response["Cache-Control"]


def test_a_site_without_templates_answers_with_the_data(client, terms, settings):
    settings.TEMPLATES = []
    assert client.get(PAGE).json()["terms_id"] == terms.terms_id


def test_the_page_of_a_402_links_to_it(crawler):
    page = crawler.get("/news/a", purpose="train-ai", headers={"Accept": "text/html"})
    assert page.status_code == 402
    assert f'<a href="http://testserver{PAGE}">' in page.text
