"""A buyer whom the site has never met reads the page in Chromium, and pastes its commands."""

import pytest
from playwright.sync_api import expect

from tests.support.bot import Bot
from tests.support.directory import DirectoryServer
from tests.support.servers import Site

from .conftest import PAGE, file_of

# The shell must take the path's quote, ampersand and brackets as text.
TERMS = file_of(
    "Payment: voucher https://settle.example/buy; "
    "Path: /; Unsigned: challenge; Purpose: search allow use=reference; "
    "Path: /it's&(new)/; Purpose: train-ai charge 0.002 USD use=reference; "
    f"Path: /members/{'long' * 30}/; Purpose: agent charge 1234.5 USD delegation=read:members"
)
LICENCE = f"1. A licence for tests.\n\n2. {'It goes on. ' * 30}{'x' * 200}\n"


@pytest.fixture(scope="module")
def bank():
    return Bot("https://bank.example")


@pytest.fixture(scope="module")
def own_host(tmp_path_factory):
    with DirectoryServer(tmp_path_factory.mktemp("host")) as server:
        yield server


@pytest.fixture(scope="module")
def site(browser, bank, own_host):
    def setup(site):
        (site.folder / "licence.txt").write_text(LICENCE)
        site.manage("terms_import", "-", "--licence=licence.txt", input=TERMS)
        bank.register(site)

    with Site(settings={"TERMS_EXCHANGE": {"DISCOVERY": own_host.discovery}}, setup=setup) as site:
        yield site


def test_it_fits_a_phone_and_works_by_keyboard_with_no_other_file(browser, site):
    page = browser.new_context(viewport={"width": 320, "height": 640}).new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(site.url + PAGE)
    assert requests == [site.url + PAGE]
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    for _ in range(4):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("This version is in force")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
