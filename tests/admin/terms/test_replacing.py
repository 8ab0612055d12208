import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from terms_exchange.models import Origin, PathRule, Revision
from terms_exchange.protocol.advice import advise
from terms_exchange.publishing.presets import Preset, preset_block

from .editor import published, section

FILE = "Version: 1\nPath: /news/\nPurpose: search allow\nPurpose: train-ai deny\n"


@pytest.mark.parametrize("preset", Preset)
def test_no_preset_locks_anybody_out(preset):
    assert not list(advise(preset_block(preset)))


def test_an_empty_site_starts_from_a_preset(ann):
    choice = {"preset": "charge-for-training", "amount": "0.01", "currency": "eur", "apply": "1"}
    ann.submit(ann.open(), choice, to="presets/")
    assert section("/") == [
        "Unsigned: allow",
        "Purpose: search allow",
        "Purpose: agent allow",
        "Purpose: train-ai charge 0.01 EUR/request",
    ]
    assert Revision.objects.get().author == "ann"


def test_a_price_beside_another_preset_is_not_dropped(ann):
    page = ann.submit(ann.open(), {"amount": "0.01", "apply": "1"}, to="presets/")
    assert "Choose this preset too" in page.text
    assert not Origin.objects.exists()


def test_a_later_preset_keeps_longer_paths(ann, terms):
    members = section("/members/")
    ann.confirm(ann.submit(ann.open("presets/"), {"preset": "open"}))
    assert "Purpose: train-ai allow" in section("/")
    assert section("/members/") == members


def test_an_import_shows_its_differences_first(ann, terms):
    page = ann.submit(ann.open("import/"), {"text": FILE})
    members, news, private = page.context["changes"]
    assert members.removed
    assert private.removed
    assert ("AI training", "0.002 USD", "Refused") in news.lines
    assert published() == terms.text
    ann.confirm(page)
    assert PathRule.objects.get().path == "/news/"
    assert Revision.objects.last().author == "ann"


def test_an_upload_from_windows_into_an_empty_site(ann):
    file = SimpleUploadedFile("terms.txt", FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    page = ann.submit(ann.open("import/"), {"file": file})
    assert not Origin.objects.exists()
    ann.confirm(page)
    assert "Purpose: train-ai deny" in section("/news/")


def test_a_faulty_file_has_each_line_named(ann):
    page = ann.submit(ann.open("import/"), {"text": FILE + "Purpose: spam allow\nOops"})
    assert "line 5: unknown purpose" in page.text
    assert "line 6: expected" in page.text


def test_a_roll_back_is_a_new_revision(ann, terms):
    ann.edit("/news/", {"train-ai-amount": "0.005"})
    (change,) = ann.open(f"history/{Revision.objects.last().pk}/").context["changes"]
    assert change.lines == [("AI training", "0.002 USD", "0.005 USD")]
    ann.confirm(ann.open(f"history/{terms.pk}/roll-back/"))
    assert Revision.objects.count() == 3
    assert published().split("\n")[2:] == terms.text.split("\n")[2:]


@pytest.mark.parametrize("action", ["import", "roll back"])
def test_nothing_applies_to_terms_that_changed_since_the_diff(ann, bob, terms, action):
    ann.add("/sport/")
    if action == "import":
        page = ann.submit(ann.open("import/"), {"text": FILE})
    else:
        page = ann.open(f"history/{terms.pk}/roll-back/")
    bob.add("/weather/")
    page = ann.confirm(page)
    assert "someone changed the terms" in page.text
    assert "/weather/" in [change.path for change in page.context["changes"]]
    assert section("/weather/")
    ann.confirm(page)
    assert "/weather/" not in published()


def test_an_import_leaves_generated_rules_alone(ann, terms):
    PathRule.objects.exclude(path__in=["/private/", "/news/"]).update(source="wagtail")
    page = ann.submit(ann.open("import/"), {"text": FILE})
    assert [change.path for change in page.context["changes"]] == ["/news/", "/private/"]
    ann.confirm(page)
    assert section("/members/")
    assert "/private/" not in published()
