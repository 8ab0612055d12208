"""Editors in Chromium, with JavaScript off, and a crawler that asks another process."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import requests
from playwright.sync_api import expect

from tests.support.bot import Bot, send
from tests.support.servers import PATIENCE, Site, wait_until

from .editor import ROOT

SETUP = """
from django.contrib.auth.models import Permission, User
permissions = Permission.objects.filter(codename__in=["change_terms", "view_operator"])
for name in ("ann", "bob"):
    user = User.objects.create_user(name, password="secret", is_staff=True)
    user.user_permissions.set(permissions)
"""


@pytest.fixture(scope="module")
def workers(browser):
    with Site(setup=lambda site: site.shell(SETUP)) as one, Site(database=one.database) as other:
        yield one, other


def log_in(browser, site, name):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.goto(f"{site.url}/admin/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill("secret")
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("link", name="Terms", exact=True).click()
    return page


def test_from_an_empty_site_to_a_roll_back(browser, workers):
    site, other = workers
    bot = Bot()
    bot.register(site)

    def crawler_sees(price):
        def is_seen():
            return bot.get(other, "/news/a", "train-ai").headers["crawler-price"] == price

        wait_until(is_seen, f"the other worker to ask for {price}")

    assert bot.get(other, "/news/a", "train-ai").status == 200
    page = log_in(browser, site, "ann")
    page.get_by_label("Charge for training").check()
    page.get_by_role("button", name="Publish these terms").click()
    crawler_sees("USD 0.002")

    page.get_by_role("link", name="/ (whole site)").click()
    page.get_by_role("group", name="AI training").get_by_label("Price per page").fill("0.05")
    page.get_by_role("button", name="Save and publish").click()
    crawler_sees("USD 0.05")

    page.get_by_role("link", name="Tester").click()
    page.get_by_label("Page", exact=True).fill(f"{site.url}/news/a")
    page.get_by_label("Visitor").select_option(label=bot.url)
    page.get_by_label("Purpose", exact=True).select_option(label="AI training")
    page.get_by_role("button", name="Test", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Asked to pay 0.05 USD")

    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="Roll back to this").click()
    expect(page.get_by_role("row", name="AI training")).to_contain_text("0.002 USD")
    page.get_by_role("button", name="Yes, roll back").click()
    crawler_sees("USD 0.002")

    page.get_by_role("link", name="Observe the whole site").click()
    page.get_by_role("button", name="Start observing").click()
    expect(page.get_by_role("status")).to_contain_text("Observe mode is on")
    crawler_sees(None)


def test_two_editors_save_one_path_at_the_same_moment(browser, workers):
    workers[0].manage("terms_import", "-", input="Version: 1\nPath: /both/\nPurpose: search allow")
    barrier = Barrier(2)

    def filled_in(site, name, purpose):
        page = log_in(browser, site, name)
        url = f"{site.url}{ROOT}edit/?path=/both/"
        page.goto(url)
        page.get_by_role("group", name=purpose).get_by_label("Decision").select_option("deny")
        data = page.evaluate("[...new FormData(document.querySelector('.terms-page form'))]")
        return url, data, {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}

    def save(form):
        url, data, cookies = form
        barrier.wait(PATIENCE)
        return requests.post(
            url, dict(data), cookies=cookies, allow_redirects=False, timeout=PATIENCE
        )

    forms = [filled_in(workers[0], "ann", "Archiving"), filled_in(workers[1], "bob", "Research")]
    with ThreadPoolExecutor(2) as pool:
        assert [response.status_code for response in pool.map(save, forms)] == [302, 302]
    both = b"Purpose: archive deny\nPurpose: research deny"
    wait_until(lambda: both in send(workers[0], "/.well-known/terms.txt").body, "both changes")


def test_a_price_and_a_warning_on_a_phone(browser, workers):
    site = workers[0]
    site.manage("terms_import", "-", input="Version: 1\nPath: /a/\nPurpose: search allow")
    page = log_in(browser, site, "ann")
    page.set_viewport_size({"width": 375, "height": 600})
    page.get_by_role("link", name="Add a path").click()
    page.get_by_label("Path", exact=True).fill("/a/b/")
    page.get_by_role("button", name="Next").click()

    research = page.get_by_role("group", name="Research")
    research.get_by_label("Decision").select_option("charge")
    page.get_by_label("Log in or identify").check()
    price = research.get_by_label("Price per page")
    price.fill("1,000")
    price.press("Enter")
    expect(research.get_by_text("can be read in two ways")).to_be_visible()
    expect(price).to_be_in_viewport()

    price.fill("0,005")
    for _ in range(2):
        with page.expect_navigation():
            price.press("Enter")
        expect(page.get_by_text("Is this what you want?")).to_be_in_viewport()
    page.get_by_role("button", name="Yes, publish anyway").click()
    published = "Research at /a/b/ (within /a/): Refused if signed → 0.005 USD"
    expect(page.get_by_text(published)).to_be_visible()
