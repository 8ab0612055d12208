"""A form that outlives its session changes nothing, and leads to a page that says so."""

from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.test import Client

from terms_exchange.models import Operator

from .staff import text_of, url
from .terms.editor import fields_of

NOTHING_CHANGED = "Nothing was changed, because your session had ended."
LIST = "/admin/terms_exchange/operator/?standing__exact=new"
CSRF = "django.middleware.csrf.CsrfViewMiddleware"
LOGIN_REQUIRED = "django.contrib.auth.middleware.LoginRequiredMiddleware"


@pytest.fixture(params=["plain", "middleware", "token in the session", "login required"])
def staff(request, settings, admin_user):
    if request.param != "plain":
        settings.MIDDLEWARE = [*settings.MIDDLEWARE, CSRF]
    if request.param == "login required":
        settings.MIDDLEWARE = [*settings.MIDDLEWARE, LOGIN_REQUIRED]
    settings.CSRF_USE_SESSIONS = request.param == "token in the session"
    client = Client(enforce_csrf_checks=True)
    sign_in(client, client.get("/admin/login/?next=/admin/"))
    return client


@pytest.fixture
def revoke(db):
    return url("operator_revoke", Operator.objects.create(url="https://bot.example").pk)


def sign_in(client, page):
    data = fields_of(page) | {"username": "admin", "password": "password"}
    return client.post(page.wsgi_request.get_full_path(), data, follow=True)


def press(client, page, address, referrer=f"http://testserver{LIST}"):
    return client.post(address, fields_of(page), headers={"Referer": referrer}, follow=True)


def test_sign_in_leads_back_to_the_forms_page(staff, revoke):
    page = staff.get(LIST)
    Session.objects.all().delete()
    back = sign_in(staff, press(staff, page, revoke))
    assert back.wsgi_request.get_full_path() == LIST
    assert NOTHING_CHANGED in text_of(back)
    assert Operator.objects.get().standing == "new"
    assert "Revoked https://bot.example." in text_of(press(staff, back, revoke))


def test_a_page_from_an_earlier_session_changes_nothing(staff, revoke):
    page = staff.get(LIST)
    Session.objects.all().delete()
    sign_in(staff, staff.get(LIST, follow=True))
    assert NOTHING_CHANGED in text_of(press(staff, page, revoke))
    assert not LogEntry.objects.exists()


def test_a_forged_form_is_still_forbidden(staff, revoke):
    for data, referrer in [
        ({}, f"http://testserver{LIST}"),
        ({"csrfmiddlewaretoken": "a" * 64}, "https://other.test/"),
        ({"csrfmiddlewaretoken": "a" * 64}, ""),
    ]:
        assert staff.post(revoke, data, headers={"Referer": referrer}).status_code == 403
    assert Operator.objects.get().standing == "new"


@pytest.mark.parametrize("page", ["https://other.test/", "//other.test/", "/\\other.test", "x"])
def test_the_way_back_stays_on_the_site(admin_client, client, revoke, page):
    assert admin_client.get(revoke, {"_unsent": page}).url == revoke
    query = urlsplit(client.post(revoke, headers={"Referer": "https://other.test/"}).url).query
    assert parse_qs(query) == {"_unsent": [revoke]}
