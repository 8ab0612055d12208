import pytest
from django.conf import settings

from tests.support.forms import fields_of

from ..actors import BID, Person, cms_pages, outcome, page_terms_url, unlimited

CHARGES = {
    "/premium/": "USD 0.004",
    "/premium/story/": "USD 0.004",
    "/premium/sample/": "free",
    "/beta/": "free",
    "/about/": "free",
}
if settings.INSTALLED_CMS == "wagtail":
    CHARGES["/featured/"] = "USD 0.004"


def charge_at(path):
    return outcome(unlimited.get(path, "train-ai", BID))


def test_each_page_costs_what_it_did():
    assert {path: charge_at(path) for path in CHARGES} == CHARGES


def test_a_moved_section_takes_its_terms_along():
    cms_pages().move("premium", "about")
    moved = {path.replace("/premium/", "/about/premium/"): each for path, each in CHARGES.items()}
    assert {path: charge_at(path) for path in moved} == moved


@pytest.mark.parametrize(("slug", "observe"), [("premium", None), ("beta", "on")])
def test_a_pages_form_shows_its_terms(slug, observe):
    fields = fields_of(Person("owner").open(page_terms_url(slug)))
    assert (fields["train-ai-amount"], fields.get("observe")) == ("0.004", observe)


def test_a_pages_terms_can_be_edited():
    Person("owner").submit(page_terms_url("premium"), {"train-ai-amount": "0.005"})
    assert charge_at("/premium/story/") == "USD 0.005"
    assert charge_at("/premium/sample/") == "free"
