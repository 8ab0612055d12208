from time import time

import pytest

from terms_exchange.contrib.wallets import follow_up as following
from terms_exchange.contrib.wallets.models import WalletPayment
from terms_exchange.runtime import worker
from terms_exchange.testing import publish_terms
from tests.gate.conftest import ask, flushes, send
from tests.support.facilitator import Facilitator
from tests.support.servers import wait_until

__all__ = ["ask", "flushes", "send"]

TERMS = """
    Version: 1

    Path: /news/
    Purpose: train-ai charge 0.002 USD/request

    Path: /paid/
    Unsigned: challenge
    Purpose: search   allow operators=approved
    Purpose: train-ai charge 0.05 USD/request
    Purpose: agent    charge 0.01 USD/request use=reference

    Path: /members/
    Unsigned: challenge
    Purpose: agent    charge 0.01 USD/request delegation=read:members
    Purpose: train-ai charge 0.01 USD/request operators=approved

    Path: /archive/
    Unsigned: challenge
    Purpose: agent    charge 0.01 USD/request delegation=read:members
    Purpose: research charge 0.03 USD/request

    Path: /private/
    Unsigned: deny
    Purpose: agent    charge 0.01 USD/request
    Purpose: train-ai charge 0.01 USD/request

    Path: /euros/
    Unsigned: challenge
    Purpose: agent    charge 0.01 EUR/request
"""
PAGE, PRICE = "/paid/story", 10_000


@pytest.fixture
def terms(db):
    return publish_terms(TERMS)


@pytest.fixture
def configure(settings, facilitator):
    def configure(**changes):
        # A busy machine must not look like a facilitator that hangs.
        settings.TERMS_EXCHANGE = {"WALLETS": facilitator.settings | {"TIMEOUT": 30} | changes}

    return configure


@pytest.fixture
def facilitator():
    with Facilitator() as facilitator:
        yield facilitator


@pytest.fixture
def wallet(facilitator, configure, terms):
    configure()
    return facilitator.wallet()


@pytest.fixture(params=["x402", "mpp"])
def sign(request, wallet, send):
    """Ask for a page, and return the headers that pay its 402."""

    def sign(path=PAGE, headers=None, **wrong):
        asked = send(path, headers)
        assert asked.status_code == 402, asked.content
        return (headers or {}) | getattr(wallet, request.param)(asked.headers, **wrong)

    return sign


def states():
    return list(WalletPayment.objects.order_by("created_at").values_list("state", flat=True))


def follow_up(later=0):
    """Do the background work, as it would be done `later` seconds from now."""
    (method,) = worker.current().snapshot.remote_methods
    wait_until(
        lambda: all(call.is_answered() for _, call in method._facilitator.late), "late answers"
    )
    following.follow_up(method._facilitator, worker.current().database, time() + later)
