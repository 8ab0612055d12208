"""The toolbar, and what editors must always reach."""

import pytest
from cms.toolbar.utils import get_object_edit_url, get_object_preview_url
from django.contrib.auth.models import Permission
from django.test import Client

from terms_exchange.contrib.djangocms.checks import APPHOOK_RELOAD, PAGE_TERMS, check_middleware
from terms_exchange.contrib.pages.links import rule_url

from .newsroom import govern


def test_previews_edit_mode_and_login_are_never_refused(newsroom, pages, settings):
    settings.TERMS_EXCHANGE = {"READER_TEST": lambda request: False}
    for page in (pages.home, pages.premium):
        govern(page, "Unsigned: deny")
    assert newsroom.client.get("/en/premium/story/").status_code == 403

    draft = newsroom.draft(pages.story)
    for address in (get_object_preview_url(draft), get_object_edit_url(draft)):
        assert "Text of story" in newsroom.client.get(address).text
    assert newsroom.client.get("/en/cms_wizard/create/").status_code == 200
    assert Client().post("/en/cms_login/").status_code == 302


def test_setting_terms_takes_both_permissions(pages, django_user_model):
    editor = django_user_model.objects.create(username="editor", is_staff=True)
    client, form = Client(), rule_url(str(pages.story.pk))
    client.force_login(editor)

    def offered_and_answered(*codenames):
        editor.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        toolbar = client.get("/en/premium/story/").text
        return "Terms for crawlers" in toolbar, client.get(form).status_code

    assert offered_and_answered("change_page") == (False, 403)
    assert offered_and_answered("change_terms") == (False, 403)
    assert offered_and_answered("change_page", "change_terms") == (True, 200)
    # A new rule starts from the section's.
    assert 'value="0.01"' in client.get(form).text


@pytest.mark.parametrize("key", ["", "x", "01", "²", "9" * 30, "999"])
def test_a_key_of_no_page_is_not_found(newsroom, key):
    newsroom.page("only")
    assert newsroom.client.get(rule_url(key)).status_code == 404


@pytest.mark.parametrize(("missing", "error"), [(PAGE_TERMS, "E001"), (APPHOOK_RELOAD, "E002")])
def test_missing_middleware_is_an_error(settings, missing, error):
    assert check_middleware() == []
    settings.MIDDLEWARE = [path for path in settings.MIDDLEWARE if path != missing]
    assert [each.id for each in check_middleware()] == [f"terms_djangocms.{error}"]
