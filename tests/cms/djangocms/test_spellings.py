"""Spellings of one address. ../test_djangocms.py also runs the first two on MariaDB."""

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.test import AsyncClient, Client
from django.test.utils import override_script_prefix

from tests.cms.common import Gunicorn
from tests.support.bot import send

from .newsroom import assert_gated, generated, govern, status


def test_no_spelling_gives_the_text(pages):
    assert_gated("/en/%70remium/", "Text of premium")
    assert_gated("/en/premium%2Fstory/", "Text of story")
    assert_gated("/en/premium/story/?x=1", "Text of story")
    for path in (
        *("/premium/story/", "/en/premium", "/en/premium/story"),
        *("//en/premium/story/", "/en//premium/story/", "/en/%2Fpremium/story/"),
        *("/en/%2570remium/", "/en/premium;x/"),
        *("/en/free/../premium/story/", "/en/./premium/story/", "/en/free/%2e%2e/premium/"),
        *("/EN/premium/story/", "/en-gb/premium/story/"),
        *("/en/abonnes/histoire/", "/de/abonnes/histoire/", "/it/premium/story/"),
        *("/en/abonnes/histoire/?language=fr", "/en/premium/story/%0A"),
    ):
        # The test client would take a leading // for a host.
        response = Client().get("http://testserver" + path, follow=True)
        assert response.status_code in (403, 404), path


def test_another_case_is_gated_where_the_database_ignores_it(newsroom, pages):
    path = "/en/PREMIUM/story/"
    if connection.vendor == "mysql":
        assert "Text of story" in newsroom.client.get(path, follow=True).text
        assert status(path) == 403
    else:
        assert newsroom.client.get(path).status_code == 404


def test_a_post_is_gated(pages):
    client = Client(enforce_csrf_checks=True)
    client.cookies["csrftoken"] = token = "a" * 32
    headers = {"X-CSRFToken": token}
    assert "Text of free" in client.post("/en/free/", headers=headers).text
    assert client.post("/en/premium/", headers=headers).json()["code"] == "signature-required"


@pytest.mark.parametrize("is_forced", [False, True], ids=["SCRIPT_NAME", "FORCE_SCRIPT_NAME"])
def test_a_mounted_site_is_gated(pages, settings, is_forced):
    settings.FORCE_SCRIPT_NAME = "/news" if is_forced else None
    client = Client() if is_forced else Client(SCRIPT_NAME="/news")
    # A real handler sets the prefix, and the test client's does not.
    with override_script_prefix("/news/"):
        assert "Text of free" in client.get("/en/free/").text
        govern(pages.free)
        assert "/en/free/" in generated()
        assert {client.get(p).status_code for p in ("/en/free/", "/en/premium/story/")} == {403}
        assert "Path: /news/en/premium/\n" in client.get("/.well-known/terms.txt").text


def test_an_asgi_root_path_is_gated(pages):
    ask = async_to_sync(AsyncClient(root_path="/news").get)
    with override_script_prefix("/news/"):
        assert [ask(f"/news/en/{page}/").status_code for page in ("free", "premium")] == [200, 403]


@pytest.mark.own_servers
def test_gunicorns_script_name_header_is_gated(transactional_db, pages):
    with Gunicorn() as site:
        header = {"SCRIPT_NAME": "/x"}
        assert send(site, "/x/en/free/", header).status == 200
        assert send(site, "/x/en/premium/story/", header).status == 403
