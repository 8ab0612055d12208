"""Which answers hand the content over, and so are charged."""

from io import BytesIO

import pytest
from django.http import FileResponse, HttpResponse

from terms_exchange.models import Origin, VoucherUse
from terms_exchange.testing import publish_terms, receipt_of
from tests.site import views

from .assertions import refusal

PRESIGNED = "https://bucket.storage.example/report.pdf?X-Amz-Expires=60&X-Amz-Signature=abc"


@pytest.fixture
def answer(monkeypatch):
    """Set what the view at /news/answer returns."""
    return lambda view: monkeypatch.setitem(views.BEHAVIOURS, "answer", view)


def redirect(status, location):
    return lambda request: HttpResponse(status=status, headers={"Location": location})


@pytest.mark.parametrize(
    ("status", "location"),
    [
        (302, PRESIGNED),
        (301, PRESIGNED),
        (307, "//cdn.example/s--abc--/report"),
        (303, "https://cdn.example/news/answer?sig=abc"),
        (302, "https://cdn.example/get?file=/news/answer&token=abc"),
        (302, "/downloads/report.pdf?md5=abc&expires=1"),
        (302, "/news/report.pdf?md5=abc&expires=1"),
        (302, "http://testserver:9000/news/report?X-Amz-Signature=abc&service=s3"),
    ],
)
def test_a_redirect_to_a_file_is_charged(buy, answer, status, location):
    answer(redirect(status, location))
    response = buy("answer")
    assert (response.status_code, response["Location"]) == (status, location)
    claims = receipt_of(response)
    assert (claims["status"], claims["price"]["amount"]) == (status, "0.002")
    assert "digest" not in claims
    assert VoucherUse.objects.get().held_until is None


def test_a_head_does_not_learn_where_the_file_is(buy, answer):
    answer(redirect(302, PRESIGNED))
    response = buy("answer", method="HEAD")
    assert (response.status_code, response.get("Location")) == (200, None)
    assert not VoucherUse.objects.exists()


@pytest.mark.parametrize(
    ("status", "location"),
    [
        (302, "/accounts/login/?next=/news/answer"),
        (302, "https://id.example/sign-in"),
        (302, "https://sso.example/?return_to=http%3A%2F%2Ftestserver%2Fnews%2Fanswer%3Fpage%3D1"),
        (302, "https://sso.example/authorize?client_id=news&state=abc"),
        (302, "https://sso.example/?SAMLRequest=abc&Signature=abc"),
        (302, "https://sso.example/cas?service=https://testserver/news/%61nswer&csrf_token=1"),
        (302, "https://sso.example/login/"),
        (302, "/signup/?signup_source=paywall&design=a"),
        (302, "https://fr.news.example/fr/news/answer/"),
        (301, "/news/answer/"),
        (302, "?page=1"),
        (302, "https://www.news.example/news/2027/answer/"),
        (302, "https://mirror.example/news/answer"),
        (301, "https://sister.example/stories/answer/?utm_source=news"),
        (302, "/news/download?token=abc"),
        (302, "http://[broken"),
    ],
)
def test_a_redirect_to_a_login_or_another_page_is_free(buy, answer, settings, status, location):
    settings.LOGIN_URL = "https://id.example/sign-in"
    Origin.objects.update(url="http://testserver", aliases=["https://www.news.example"])
    answer(redirect(status, location))
    response = buy("answer")
    assert (response["Location"], receipt_of(response)) == (location, None)
    assert not VoucherUse.objects.exists()


@pytest.mark.parametrize(
    ("method", "view"),
    [
        ("OPTIONS", lambda request: HttpResponse(headers={"Allow": "GET"})),
        ("GET", lambda request: HttpResponse()),
        ("GET", lambda request: FileResponse(BytesIO())),
    ],
)
def test_an_empty_body_is_free(buy, answer, method, view):
    answer(view)
    response = buy("answer", method=method)
    assert (response.status_code, receipt_of(response)) == (200, None)
    assert not VoucherUse.objects.exists()


@pytest.mark.parametrize("header", ["X-Accel-Redirect", "X-Sendfile", "Location"])
def test_a_file_that_the_web_server_sends_is_charged(buy, answer, header):
    answer(lambda request: HttpResponse(headers={header: "/protected/report.pdf"}))
    assert receipt_of(buy("answer")).keys() & {"price", "digest"} == {"price"}


def test_a_page_that_answers_options_in_full_is_charged(buy):
    assert "price" in receipt_of(buy("a", method="OPTIONS"))


@pytest.fixture
def all_priced(crawler, settings, tmp_path):
    (tmp_path / "site.css").write_text("body {}")
    settings.STATIC_ROOT = tmp_path
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "whitenoise.middleware.WhiteNoiseMiddleware"]
    publish_terms("""
        Version: 1
        Path: /
        Purpose: train-ai charge 0.002 USD/request
        Path: /static/reports/
        Purpose: train-ai charge 1 USD/request
    """)


@pytest.mark.usefixtures("all_priced")
def test_static_files_are_free(ask, send, crawler):
    response = ask("/static/site.css", "train-ai", voucher=crawler.voucher("1"))
    assert (response.getvalue(), "price" in receipt_of(response)) == (b"body {}", False)
    assert not VoucherUse.objects.exists()
    assert send("/static/site.css", {"User-Agent": "GPTBot/1.2"}).status_code == 200


@pytest.mark.usefixtures("all_priced")
@pytest.mark.parametrize(
    "path", ["/static/../news/a.css", "/static/a-story/", "/static/a.html", "/static/reports/a.pdf"]
)
def test_what_only_looks_static_or_was_given_a_price_keeps_it(ask, path):
    assert refusal(ask(path, "train-ai")) == (402, "payment-required")


@pytest.mark.usefixtures("all_priced")
def test_static_files_at_the_root_do_not_make_the_site_free(ask, settings):
    settings.STATIC_URL = "https://cdn.example/"
    assert refusal(ask("/report.pdf", "train-ai")) == (402, "payment-required")


def test_a_receipt_that_no_stock_proxy_would_pass_is_refused_unpaid(buy):
    assert refusal(buy("%E6%97%A5" * 250)) == (414, "receipt-too-long")
    assert not VoucherUse.objects.exists()


def test_a_site_with_large_headers_of_its_own_still_sells(buy, answer):
    answer(lambda request: HttpResponse("A story", headers={"Link": "x" * 6000}))
    assert "price" in receipt_of(buy("answer"))
