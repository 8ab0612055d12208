"""A reader in Chromium, and an agent that asks another process."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.site.views import STORY
from tests.support.bot import Bot, send
from tests.support.servers import Site, wait_until

from .conftest import PAGE, TERMS

SETTINGS = {
    "LOGIN_URL": "/members/login/",
    "TERMS_EXCHANGE": {"SUBSCRIBER_SCOPES": "demo_site.members.scopes"},
}


def test_a_reader_connects_an_agent_and_revokes_it(browser):
    bot = Bot()

    def setup(site):
        bot.register(site)
        site.shell("User.objects.create_user('ann', password='secret')")

    with (
        Site(settings=SETTINGS, terms=TERMS, setup=setup) as site,
        Site(settings=SETTINGS, database=site.database) as other,
    ):
        # To the agent, the other process is a second worker behind the same address.
        def read(**headers):
            signed = bot.headers(site, "/members/paywall", "agent", extra=headers)
            return send(other, "/members/paywall", signed | {"Host": urlsplit(site.url).netloc})

        assert read().outcome == "delegation-required"

        page = browser.new_context(java_script_enabled=False).new_page()
        page.goto(site.url + PAGE)
        page.get_by_label("Username").fill("ann")
        page.get_by_label("Password").fill("secret")
        page.get_by_role("button", name="Log in").click()
        page.get_by_label("Who runs your agent?").select_option(label=bot.url)
        page.get_by_role("button", name="Connect").click()
        delegation = {"Access-Delegation": page.get_by_label("Token").input_value()}
        assert page.url == site.url + PAGE

        reply = read(**delegation)
        assert reply.body == STORY
        assert reply.receipt["sub"]

        page.get_by_role("link", name="Back to your agents").click()
        expect(page.get_by_role("listitem")).to_contain_text(bot.url)
        page.get_by_role("button", name="Revoke").click()
        expect(page.get_by_text("No agent is connected.")).to_be_visible()
        wait_until(lambda: read(**delegation).outcome == "delegation-invalid", "the refusal")
