"""A buyer whom the site has never met reads the page in Chromium, and pastes its commands."""

import os
import subprocess
import sys
from pathlib import Path
from time import time

import pytest
from playwright.sync_api import expect

from terms_exchange.protocol.money import Price
from terms_exchange.protocol.urls import DIRECTORY_PATH
from tests.site.views import STORY
from tests.support.bot import Bot
from tests.support.directory import DirectoryServer, answer
from tests.support.facilitator import Facilitator
from tests.support.servers import CHECKOUT, PATIENCE, Site

from .conftest import PAGE, file_of

# The shell must take the path's quote, ampersand and brackets as text.
TERMS = file_of(
    "Payment: voucher https://settle.example/buy; "
    "Path: /; Unsigned: challenge; Purpose: search allow use=reference; "
    "Path: /it's&(new)/; Unsigned: challenge; Purpose: train-ai charge 0.002 USD use=reference; "
    f"Path: /members/{'long' * 30}/; Purpose: agent charge 1234.5 USD delegation=read:members"
)
LICENCE = f"1. A licence for tests.\n\n2. {'It goes on. ' * 30}{'x' * 200}\n"
BANK = Bot("https://bank.example")


@pytest.fixture(scope="module")
def own_host(tmp_path_factory):
    with DirectoryServer(tmp_path_factory.mktemp("host")) as server:
        yield server


@pytest.fixture(scope="module")
def facilitator():
    with Facilitator() as facilitator:
        yield facilitator


@pytest.fixture(scope="module")
def site(browser, own_host, facilitator):
    def setup(site):
        (site.folder / "licence.txt").write_text(LICENCE)
        site.manage("terms_import", "-", "--licence=licence.txt", input=TERMS)
        BANK.register(site)

    options = {"DISCOVERY": own_host.discovery, "WALLETS": facilitator.settings | {"TIMEOUT": 30}}
    with Site(settings={"TERMS_EXCHANGE": options}, setup=setup) as site:
        yield site


def test_its_commands_buy_a_page_in_each_way(browser, site, own_host, facilitator, tmp_path):
    page = browser.new_page()
    page.goto(site.url + PAGE)
    wallet = facilitator.wallet()
    voucher = BANK.issuer.voucher(
        site=site.url, operator=own_host.url, value=Price(2000, "USD"), now=time()
    )
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(CHECKOUT),
        "EMAIL": "buyer@bot.example",
        "VOUCHER": voucher,
        "WALLET_KEY": wallet.account.key.hex(),
    }

    def paste(*commands):
        # The tests' own environment has the packages already.
        script = "\n".join(each for each in commands if not each.startswith("pip install"))
        options = {"cwd": tmp_path, "env": environment, "timeout": PATIENCE, "text": True}
        done = subprocess.run(
            ["sh", "-e"], input=script, capture_output=True, check=False, **options
        )
        return done.stdout + done.stderr

    make_key, name, probe = page.locator("#signing ~ ol pre").all_inner_texts()
    paste(make_key)
    own_host.routes[DIRECTORY_PATH] = answer((tmp_path / "bot.jwks").read_bytes())
    name = name.replace("https://bot.example", own_host.url)
    assert "402 Payment Required, payment-required" in paste(name, probe)

    ways = page.locator("section").all()
    assert len(ways) == 3
    for way in ways:
        assert STORY.decode() in paste(name, *way.locator("pre").all_inner_texts())
    # A page and a top-up. So the wallet's page was not simply free.
    assert facilitator.calls["settle"] == 2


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
