"""What people, and the pages that are never governed, see of the gate."""

import pytest
from django.db import OperationalError, transaction
from django.urls import reverse_lazy

from terms_exchange.models import Operator
from terms_exchange.publishing.publisher import add_origin
from terms_exchange.runtime import under_test, worker
from terms_exchange.runtime.database import Database
from terms_exchange.runtime.housekeeper import Housekeeper
from terms_exchange.runtime.snapshot import Snapshot
from terms_exchange.testing import Crawler, publish_terms, receipt_of
from tests.site.views import STORY

from .assertions import refusal

GATE = "terms_exchange.middleware.TermsExchangeMiddleware"
CLOSED = "Version: 1\nPath: /\nUnsigned: deny\n"


@pytest.fixture
def as_in_production(monkeypatch):
    """A worker that loads its snapshot once, less the thread that would reload it."""
    monkeypatch.setattr(under_test, "is_active", lambda: False)
    monkeypatch.setattr(Housekeeper, "start", lambda self: None)
    worker.current().database.uses_callers_connection = True


@pytest.mark.parametrize("path", ["/news/public", "/elsewhere/public"])
def test_an_open_page_is_as_it_would_be_without_the_gate(send, terms, client, settings, path):
    gated = send(path)
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if name != GATE]
    plain = client.get(path)
    assert (gated.content, gated.headers) == (plain.content, plain.headers)


def test_a_signed_request_passes_untouched_where_no_block_matches(send, terms):
    response = send("/elsewhere/", {"Access-Intent": "junk"})
    assert (response.content, response.get("Access-Receipt")) == (STORY, None)


@pytest.mark.usefixtures("as_in_production")
def test_a_reader_costs_no_query(send, terms, django_assert_num_queries):
    send("/news/a")
    with django_assert_num_queries(0):
        assert send("/news/a").content == STORY


def test_a_sites_own_tests_count_no_query_of_ours(client, terms, django_assert_num_queries):
    with django_assert_num_queries(0):
        assert client.get("/members/a").status_code == 403


def test_a_sites_own_test_inherits_nothing_from_the_one_rolled_back_before_it(client, db):
    for rule, status in (("allow", 200), ("deny", 403)):
        with transaction.atomic():
            publish_terms(f"Version: 1\nPath: /\nUnsigned: {rule}\nPurpose: search allow")
            crawler = Crawler()
            Operator.objects.update(rate_limit=1)
            assert client.get("/a").status_code == status
            assert receipt_of(crawler.get("/a", purpose="search"))
            transaction.set_rollback(True)


def test_a_sites_own_test_needs_no_database(client):
    assert client.get("/news/a").content == STORY


@pytest.mark.usefixtures("as_in_production")
def test_with_no_terms_loaded_nothing_is_given_away_and_a_failed_reload_keeps_them(
    send, terms, monkeypatch
):
    def fail(previous):
        raise OperationalError("the database is down")

    with monkeypatch.context() as patch:
        patch.setattr(Snapshot, "load", fail)
        assert refusal(send("/members/a")) == (503, "store-unavailable")
        assert send("/robots.txt").status_code == 200
    worker.current().reload()
    monkeypatch.setattr(Snapshot, "load", fail)
    with pytest.raises(OperationalError):
        worker.current().reload()
    assert (send("/news/a").status_code, send("/members/a").status_code) == (200, 403)


@pytest.mark.parametrize("path", ["/members/public", "/private/public"])
def test_a_logged_in_reader_passes_and_only_their_browser_may_cache(
    client, terms, admin_user, path
):
    client.force_login(admin_user)
    response = client.get(path)
    assert response.content == STORY
    assert response["Cache-Control"] == "private, max-age=60"
    assert not {"Expires", "Surrogate-Control", "CDN-Cache-Control"} & set(response.headers)


def test_a_login_does_not_excuse_a_declared_intent(client, crawler, admin_user):
    client.force_login(admin_user)
    response = client.get("/members/a", headers=crawler.headers("/members/a", purpose="train-ai"))
    assert refusal(response) == (403, "purpose-denied")


def has_pass(request):
    return "pass" in request.GET


def test_a_site_can_say_who_is_a_reader(send, terms, settings):
    settings.TERMS_EXCHANGE = {"READER_TEST": f"{__name__}.has_pass"}
    assert (send("/members/a?pass").status_code, send("/members/a").status_code) == (200, 403)


@pytest.mark.parametrize(
    "path",
    [
        "/robots.txt",
        "/sitemap.xml",
        "/sitemap-news.xml",
        "/.well-known/security.txt",
        "/.well-known/terms.txt",
        "/admin/login/",
        "/members/login/",
    ],
)
@pytest.mark.parametrize("headers", [{}, {"Access-Intent": "junk"}])
def test_never_governed(send, db, path, headers):
    publish_terms(CLOSED)
    assert send(path, headers).status_code == 200


@pytest.mark.parametrize(
    "path",
    ["/members/login/a", "/admin-stories/", "/.well-known/../a", "/news/sitemap.xml", "/terms/a"],
)
def test_a_prefix_or_a_name_earns_no_exemption(send, db, path):
    publish_terms(CLOSED)
    assert refusal(send(path)) == (403, "unsigned-denied")


@pytest.mark.parametrize("method", ["POST", "PUT", "OPTIONS", "HEAD", "PROPFIND"])
def test_every_method_is_gated(send, terms, method):
    assert send("/members/a", method=method).status_code == 403


@pytest.mark.parametrize("page", ["a", "stream", "redirect"])
def test_a_preflight_passes_without_its_body(send, terms, page):
    headers = {"Origin": "https://app.example", "Access-Control-Request-Method": "GET"}
    response = send(f"/members/{page}", headers, "OPTIONS")
    assert response.status_code < 400
    assert (response.content, response.get("Location")) == (b"", None)


@pytest.mark.parametrize(
    "login_url", ["/enter/", "enter", reverse_lazy("enter")], ids=["path", "name", "lazy"]
)
def test_a_login_page_of_the_sites_own_is_never_governed(send, db, settings, login_url):
    publish_terms(CLOSED)
    assert send("/enter/").status_code == 403
    settings.LOGIN_URL = login_url
    assert send("/enter/").status_code == 200


def test_a_refused_browser_is_shown_the_way_to_log_in(send, terms, settings):
    settings.LOGIN_URL = "/members/login/"
    response = send("/members/a", {"Accept": "text/html"})
    assert response.status_code == 403
    assert 'href="/members/login/?next=%2Fmembers%2Fa"' in response.text


def test_the_well_known_files_need_no_login(send, terms, settings):
    login_required = "django.contrib.auth.middleware.LoginRequiredMiddleware"
    settings.MIDDLEWARE = [login_required, *settings.MIDDLEWARE]
    response = send("/.well-known/terms.txt")
    assert response["Content-Type"] == "text/plain; charset=utf-8"
    assert f"Terms-Id: {terms.terms_id}\n" in response.text
    assert send("/.well-known/terms.txt", {"If-None-Match": response["ETag"]}).status_code == 304
    assert send("/.well-known/terms.txt", method="POST").status_code == 405
    assert send("/.well-known/http-message-signatures-directory").json()["keys"]


def test_a_host_that_is_not_allowed_is_left_to_django(send, terms, settings):
    add_origin("https://second.example")
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "Common" not in name]
    assert send("/healthz", {"Host": "192.0.2.7:8000"}).content == STORY
    assert send("/private/a", {"Host": "192.0.2.7:8000"}).status_code == 400


def test_the_key_directory_outlasts_the_database(send, crawler, monkeypatch):
    def fail(*arguments):
        raise OperationalError("the database is down")

    assert receipt_of(crawler.get("/news/a", purpose="research"))
    worker.reset()
    monkeypatch.setattr(Database, "run", fail)
    assert len(send("/.well-known/http-message-signatures-directory").json()["keys"]) == 1
