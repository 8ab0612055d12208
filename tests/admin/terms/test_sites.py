import pytest

from terms_exchange.models import Origin, Revision

from .editor import published, section

pytestmark = pytest.mark.usefixtures("terms")


def test_settings_as_editors_type_them(ann):
    typed = {
        "url": "News.example",
        "aliases": "https://www.news.example/home\r\n\r\nzeitung-köln.example",
        "contact": "rights@news.example",
        "form-0-link": "",
        "form-1-method": "account",
        "form-1-link": "https://news.example/accounts",
    }
    ann.submit(ann.open("settings/"), typed)
    origin = Origin.objects.get()
    assert origin.urls == [
        "https://news.example",
        "https://www.news.example",
        "https://xn--zeitung-kln-zfb.example",
    ]
    assert origin.contact == "mailto:rights@news.example"
    assert origin.payments == [["account", "https://news.example/accounts"]]
    assert origin.revision.author == "ann"
    assert "Nothing changed" in ann.submit(ann.open("settings/")).text


@pytest.mark.parametrize("field", ["url", "contact", "form-0-link"])
@pytest.mark.parametrize("text", ["https://a.example\nPath: /x/", "https://a b#c"])
def test_a_line_break_or_hash_adds_no_line(ann, field, text):
    assert "Nothing was published" in ann.submit(ann.open("settings/"), {field: text}).text
    assert Revision.objects.count() == 1


def test_two_editors_merge_or_see_the_conflict(ann, bob):
    form = bob.open("settings/")
    ann.submit(ann.open("settings/"), {"contact": "ann@news.example", "url": "news.example"})
    page = bob.submit(form, {"contact": "bob@news.example"})
    assert page.context["conflicts"] == [
        ("Contact", "mailto:ann@news.example", "mailto:bob@news.example")
    ]
    bob.submit(page)
    origin = Origin.objects.get()
    assert (origin.url, origin.contact) == ("https://news.example", "mailto:bob@news.example")


def test_observing_the_whole_site(ann, client):
    ann.submit(ann.open("observe/"), {"observe_closed": "on"})
    assert client.get("/private/").status_code == 200
    assert Origin.objects.get().revision.author == "ann"
    for route in ("", "add/", "file/", "history/", "import/", "tester/", "settings/"):
        assert "Observe mode is on" in ann.open(route).text
    ann.submit(ann.open("observe/"))
    assert client.get("/private/").status_code == 403


def test_a_second_site_starts_as_a_copy_and_goes_its_own_way(ann, client, terms):
    ann.submit(ann.open("add-site/"), {"url": "shop.example"})
    shop = Origin.objects.last()
    assert client.get("/private/", HTTP_HOST="shop.example").status_code == 403
    ann.confirm(ann.open("remove/", path="/private/", site=shop.pk))
    assert client.get("/private/", HTTP_HOST="shop.example").status_code == 200
    assert section("/private/")
    assert published() == terms.text
    assert ann.open(f"history/{terms.pk}/roll-back/", site=shop.pk).status_code == 404
    page = ann.submit(ann.open("add/", site=shop.pk), {"path": "https://news.example/a/"})
    assert "not an address of this site" in page.text
    page = ann.submit(ann.open("settings/"), {"aliases": "shop.example"})
    assert "already has the terms of" in page.text
