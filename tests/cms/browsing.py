"""A page's form and the coverage report in Chromium: on a phone, in the dark, by keyboard."""

from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from terms_exchange.contrib.pages.links import rule_url
from terms_exchange.models import Revision
from tests.support.impatience import enter_and_double_click, expect_one_answer

from .common import attach_lines, type_rule
from .screens import PRICED, price_at, typed_paths


def tab_to(page, target):
    for _ in range(120):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab never reaches {target}.")


def press(page, target):
    tab_to(page, target)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def change_the_price_late_and_then_thrice(page, cms, price, monkeypatch):
    address, revisions = page.url, Revision.objects.count()
    save = page.get_by_role("button", name="Save and publish")
    price.fill("0.8")
    Session.objects.all().delete()
    cms.editor.user.set_password("secret")
    cms.editor.user.save()
    save.click()
    page.get_by_label("Username").fill(cms.editor.user.username)
    page.get_by_label("Password").fill("secret")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing was changed, because your session had ended")).to_be_visible()
    expect(price).to_have_value("0.8")
    assert (page.url, Revision.objects.count()) == (address, revisions)

    enter_and_double_click(page, price, save, monkeypatch)
    expect_one_answer(page, "0.7 USD → 0.8 USD")
    assert (price_at(cms, "free/"), Revision.objects.count()) == ("0.8 USD", revisions + 1)


def price_a_section_and_follow_its_findings(browser, url, cms, monkeypatch):
    attach_lines(cms.premium, PRICED.format("0.5"))
    type_rule("/gone/", "Purpose: train-ai deny")
    phone = browser.new_context(viewport={"width": 360, "height": 740}, color_scheme="dark")
    session = cms.editor.client.cookies["sessionid"].value
    phone.add_cookies([{"name": "sessionid", "value": session, "url": url}])
    page = phone.new_page()
    page.goto(url + rule_url(cms.free, cms.admin_site))

    search = page.get_by_role("group", name="Search", exact=True).get_by_label("Decision")
    search.select_option("deny")
    price = page.get_by_role("group", name="AI training").get_by_label("Price per page")
    page.get_by_role("group", name="AI training").get_by_label("Decision").select_option("charge")
    price.fill("0.7")
    revisions = Revision.objects.count()
    # Enter in a field asks, and a second Enter there is no yes.
    for _ in range(2):
        search.focus()
        press(page, price)
        expect(page.get_by_text("Search engines are turned away")).to_be_visible()
    assert Revision.objects.count() == revisions
    press(page, page.get_by_role("button", name="Yes, publish anyway"))
    assert price_at(cms, "free/") == "0.7 USD"

    press(page, page.get_by_role("link", name="The coverage report has"))
    finding = page.get_by_role("region", name="/gone/")
    press(page, finding.get_by_role("button", name="Remove the rule"))
    expect(page.get_by_text("Published: Fixed the coverage of /gone/")).to_be_visible()
    assert typed_paths() == set()

    page.goto(url + rule_url(cms.free, cms.admin_site))
    change_the_price_late_and_then_thrice(page, cms, price, monkeypatch)
    phone.close()
