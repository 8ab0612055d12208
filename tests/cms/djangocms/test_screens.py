from html import unescape

from cms.toolbar.utils import get_object_preview_url
from django.test import Client

from terms_exchange.contrib.pages.generating import regenerate
from terms_exchange.contrib.pages.links import rule_url
from tests.cms.screens import Screens


class TestScreens(Screens):
    pass


def test_the_french_page_leads_to_its_terms_and_back(cms, newsroom, pages):
    toolbar = unescape(cms.editor.client.get("/fr/abonnes/").text)
    url = rule_url(cms.premium, language="fr")
    assert url.partition("?")[2] in toolbar
    saved = cms.editor.submit(cms.editor.client.get(url), {"agent-amount": "0.5"})
    assert "Terms for “Abonnes”" in saved.text
    assert get_object_preview_url(newsroom.content(pages.premium, "fr"), "fr") in saved.text


def test_a_closed_page_links_to_no_sign_in_page_that_is_missing(pages, settings):
    settings.ROOT_URLCONF = "cms.urls"
    regenerate()
    refusal = Client().get("/premium/", headers={"Accept": "text/html"})
    assert "for signed-in readers" in refusal.text
    assert "/accounts/login/" not in refusal.text
