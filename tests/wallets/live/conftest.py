from collections import Counter

import pytest

from demo_site.facilitator import SimulatedFacilitator
from tests.support.facilitator import Facilitator

from .shop import Shop

WORKERS = 4
FUNDS = 100_000_000


class OneTestsFacilitator(Facilitator):
    """Counts and upsets only the present test's calls. The site still follows up earlier ones."""

    payer = None

    def answer(self, path, headers, body):
        if body["paymentPayload"]["payload"]["authorization"]["from"].lower() == self.payer:
            return super().answer(path, headers, body)
        return SimulatedFacilitator.answer(self, path, headers, body)

    def spent(self):
        return FUNDS - self.balance(self.payer)


@pytest.fixture(scope="module")
def facilitator():
    with OneTestsFacilitator() as facilitator:
        yield facilitator


@pytest.fixture(scope="module", params=["gunicorn", "uvicorn"])
def shop(request, postgresql, facilitator):
    with Shop(request.param, WORKERS, postgresql, facilitator) as shop:
        yield shop


@pytest.fixture
def wallet(shop, facilitator):
    wallet = facilitator.wallet(FUNDS)
    facilitator.payer, facilitator.calls = wallet.address.lower(), Counter()
    yield wallet
    facilitator.recover()
    shop.switch_off()
    shop.let_leases_lapse()
