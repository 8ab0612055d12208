"""Under ASGI, Django cancels a request when its client hangs up."""

import asyncio
from functools import partial

import pytest
from asgiref.sync import async_to_sync
from django.test import RequestFactory

from terms_exchange.middleware import TermsExchangeMiddleware
from terms_exchange.models import PendingReceipt, VoucherUse
from terms_exchange.payments.vouchers import Vouchers
from terms_exchange.runtime import worker
from terms_exchange.runtime.tallies import Result
from terms_exchange.signals import receipt_issued
from tests.site.views import story

from .assertions import refusal, tallies

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def hang_up(crawler, monkeypatch):
    """Send a request, and cancel it during the view or during a step of `Vouchers`."""
    current = worker.current()
    current.prepare()
    # As outside a test, where the gate waits for its own connections in threads.
    current.ready, current.database.uses_callers_connection = True, False

    async def hang_up(headers, during):
        cancel = partial(asyncio.get_running_loop().call_soon_threadsafe, lambda: task.cancel())

        async def view(request):
            if during == "view":
                cancel()
                await asyncio.Event().wait()
            return story(request)

        if step := getattr(Vouchers, during, None):
            monkeypatch.setattr(Vouchers, during, lambda *each: (cancel(), step(*each))[1])
        request = RequestFactory().get("/news/a", headers=headers)
        task = asyncio.create_task(TermsExchangeMiddleware(view)(request))
        await asyncio.wait([task])
        assert task.cancelled()

    yield async_to_sync(hang_up)
    worker.reset()


@pytest.fixture
def offer(crawler):
    return crawler.headers("/news/a", purpose="train-ai", voucher=crawler.voucher("1"))


def test_the_nonce_is_used_up(crawler, hang_up, client):
    headers = crawler.headers("/news/a", purpose="research")
    hang_up(headers, "view")
    assert refusal(client.get("/news/a", headers=headers)) == (401, "replayed")


@pytest.mark.parametrize("during", ["hold", "view"])
def test_a_hold_is_released(hang_up, offer, during):
    hang_up(offer, during)
    assert (VoucherUse.objects.count(), PendingReceipt.objects.count()) == (0, 0)
    assert tallies("outcome") == [(Result.UNDELIVERED, 1)]


def test_a_charge_that_went_through_is_counted_and_announced(hang_up, offer):
    announced = []

    def listen(receipt, **kwargs):
        announced.append(receipt)

    receipt_issued.connect(listen)
    try:
        hang_up(offer, "settle")
    finally:
        receipt_issued.disconnect(listen)
    assert announced == [PendingReceipt.objects.get().token]
    assert tallies("outcome") == [(Result.CHARGED, 1)]
