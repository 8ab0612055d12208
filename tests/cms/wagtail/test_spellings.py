"""Spellings of one address. ../test_wagtail.py also runs these on MariaDB."""

import pytest
from asgiref.sync import async_to_sync
from django.conf import settings
from django.db import connection
from django.test import AsyncClient, Client
from django.test.utils import override_script_prefix

from tests.cms.common import Gunicorn
from tests.support.bot import send

from .site import SECRET, add, generated, get, govern, is_gated, member

pytestmark = pytest.mark.usefixtures("news")


@pytest.mark.parametrize(
    "path", ["/premium/story/", "/%70remium/", "/premium%2Fstory/", "/premium/story/?x=1"]
)
def test_a_spelling_that_is_served_is_gated(path):
    assert is_gated(path)


@pytest.mark.parametrize(
    "path", ["//premium/story/", "/%2Fpremium/story/", "/premium//story", "/premium"]
)
def test_loose_slashes_are_gated(path):
    # The test client would take a leading // for a host.
    path = f"http://testserver{path}"
    if settings.WAGTAIL_APPEND_SLASH:
        assert get(path, member()).status_code == (301 if path.endswith("/premium") else 404)
        assert get(path, follow=True).status_code == 403
    else:
        assert is_gated(path)


def test_another_case_is_gated_where_the_database_ignores_it():
    for path in ("/PREMIUM/story/", "/pr%C3%A9mium/story/"):
        if connection.vendor == "mysql":
            assert is_gated(path)
        else:
            assert get(path, member()).status_code == 404


def test_other_spellings_are_not_served():
    for path in (
        *("/%2570remium/", "/premium;x/", "/free/../premium/story/", "/./premium/story/"),
        "/free/%2e%2e/premium/story/",
    ):
        assert get(path, member(), follow=True).status_code == 404
        assert get(path, follow=True).status_code in (403, 404)


def test_a_post_with_a_self_made_csrf_token_is_gated():
    client = Client(enforce_csrf_checks=True, headers={"X-CSRFToken": "a" * 32})
    client.cookies["csrftoken"] = "a" * 32
    assert client.post("/free/").status_code == 200
    assert client.post("/premium/story/").status_code == 403


def test_a_mounted_site_is_gated():
    assert is_gated("/premium/story/", SCRIPT_NAME="/news")
    assert "Path: /news/premium/\n" in get("/.well-known/terms.txt", SCRIPT_NAME="/news").text


def test_a_forced_script_name_is_gated(news, settings):
    settings.FORCE_SCRIPT_NAME = "/news"
    # A real handler sets the prefix, and the test client's does not.
    with override_script_prefix("/news/"):
        govern(add(news.home, "club", body=SECRET))
        assert generated() == ["/club/", "/premium/"]
        assert is_gated("/club/")
        assert "Path: /news/club/\n" in get("/.well-known/terms.txt").text


def test_an_asgi_root_path_is_gated():
    ask = async_to_sync(AsyncClient(root_path="/news").get)
    assert [ask(f"/news/{page}/").status_code for page in ("free", "premium")] == [200, 403]


@pytest.mark.own_servers
def test_gunicorns_script_name_header_is_gated(transactional_db):
    with Gunicorn() as site:
        header = {"SCRIPT_NAME": "/x"}
        assert send(site, "/x/free/", header).status == 200
        assert send(site, "/x/premium/story/", header).status == 403
        assert send(site, "//free/").status == 200
        assert send(site, "//premium/story/").status == 403
