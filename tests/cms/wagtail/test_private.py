"""Agents and Wagtail's private pages."""

import pytest

from terms_exchange.testing import Crawler, receipt_of
from tests.support.facilitator import Facilitator

from .site import SECRET, govern

LINES = """Purpose: train-ai charge 0.002 USD/request
Purpose: agent allow delegation=read:members
Purpose: search allow"""


def visit(purpose):
    crawler = Crawler()
    tokens = {
        "train-ai": {"voucher": crawler.voucher("0.002")},
        "agent": {"delegation": crawler.delegation("read:members")},
        "search": {"delegation": crawler.delegation("other")},
    }
    response = crawler.get("/premium/story/", purpose=purpose, **tokens[purpose])
    return SECRET in response.text, bool(receipt_of(response))


@pytest.mark.parametrize(
    ("purpose", "opens_private", "restriction", "is_served"),
    [
        ("train-ai", True, "login", True),
        ("agent", True, "login", True),
        ("search", True, "login", False),
        ("train-ai", False, "login", False),
        ("train-ai", True, "password", False),
        ("train-ai", True, "groups", False),
        ("train-ai", False, None, True),
    ],
)
def test_a_receipt_comes_with_the_page_and_only_then(
    news, purpose, opens_private, restriction, is_served
):
    govern(news.premium, LINES, opens_private=opens_private)
    if restriction:
        news.premium.view_restrictions.create(restriction_type=restriction, password="x")
    assert visit(purpose) == (is_served, is_served)


@pytest.mark.parametrize(("restriction", "is_served"), [("login", True), ("password", False)])
def test_a_wallet_pays_for_the_page_and_for_no_form(news, client, settings, restriction, is_served):
    govern(news.premium, f"Unsigned: challenge\n{LINES}", opens_private=True)
    news.premium.view_restrictions.create(restriction_type=restriction, password="x")
    with Facilitator() as facilitator:
        settings.TERMS_EXCHANGE = {"WALLETS": facilitator.settings | {"TIMEOUT": 30}}
        paying = facilitator.wallet().x402(client.get("/premium/story/").headers)
        response = client.get("/premium/story/", headers=paying)
    assert (SECRET in response.text, bool(facilitator.transfers)) == (is_served, is_served)
