"""Each generated path leads to its page, in the path's language."""

from django.urls import reverse

from terms_exchange.admin.terms.sources import pages_behind
from terms_exchange.models import Origin
from tests.cms.common import type_rule

from .site import WagtailEditor, fresh, generated, govern
from .test_editors import rule_url


def links_for(editor, rf):
    request = rf.get("/")
    request.user, request.current_app = editor.user, "terms_wagtail"
    return pages_behind(request, Origin.objects.first(), generated())


def test_each_generated_path_names_the_page_whose_terms_it_has(news, rf):
    type_rule("/*.pdf$", "Unsigned: deny")
    news.story.create_alias(parent=fresh(news.free))
    links = links_for(WagtailEditor(news.root, "change_terms"), rf)
    assert set(links) >= {"/premium/", "/premium/*.pdf$", "/free/story/"}
    assert set(links) == set(generated())
    assert set(links.values()) == {("Premium", rule_url(news.premium))}


def test_a_page_that_the_editor_may_not_publish_is_named_with_no_link(news, rf):
    govern(news.free)
    links = links_for(WagtailEditor(news.free, "change_terms"), rf)
    assert links == {"/free/": ("Free", rule_url(news.free)), "/premium/": ("Premium", "")}


def test_the_french_page_leads_to_its_terms_and_back(news, languages, rf):
    ann, french = WagtailEditor(news.root, "change_terms"), fresh(news.french["premium"])
    url, editor = links_for(ann, rf)["/fr/abonnes/"].url, f"/admin/pages/{french.pk}/edit/"
    assert url.replace("&", "&amp;") in ann.client.get(editor).text
    saved = ann.submit(ann.client.get(url), {"train-ai-amount": "0.5"})
    assert f'href="{editor}"' in saved.text


def test_the_grid_and_a_roll_back_lead_to_the_page(news):
    ann = WagtailEditor(news.root, "change_terms")
    link, earlier = f'href="{rule_url(news.premium)}"', Origin.objects.first().revision
    ann.submit(ann.client.get(rule_url(news.premium)), {"train-ai-amount": "0.5"})
    for name, args, query in (
        ("changelist", (), {}),
        ("edit", (), {"path": "/premium/"}),
        ("roll_back", (earlier.pk,), {}),
    ):
        url = reverse(f"terms_wagtail:terms_exchange_pathrule_{name}", args=args)
        assert link in ann.client.get(url, query).text
