"""Wagtail puts its own check for sign-in around the app's routes."""

from django.contrib import admin
from django.contrib.sessions.models import Session

from terms_exchange.contrib.wagtail.wagtail_hooks import site
from tests.admin.test_routes import unguarded_routes

from .site import WagtailEditor, generated


def test_every_route_is_guarded():
    assert unguarded_routes(site) == unguarded_routes(admin.site) == []


def test_a_form_that_outlived_its_session_says_so_after_wagtails_sign_in(news):
    ann, before = WagtailEditor(news.home, "change_terms"), generated()
    ann.user.set_password("secret")
    ann.user.save()
    ann.client.force_login(ann.user)
    address = f"/admin/terms/terms_pages/pagerule/edit/?page={news.free.translation_key}"
    form = ann.client.get(address)
    Session.objects.all().delete()
    login = ann.submit(form, {"unsigned": "challenge"})
    back = ann.submit(login, {"username": ann.user.username, "password": "secret"})
    assert back.wsgi_request.get_full_path() == address
    assert "Nothing was changed, because your session had ended." in back.text
    assert generated() == before
