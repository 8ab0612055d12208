"""A buyer that gives up on a slow request must not pay twice, or for nothing."""

import asyncio
from time import time
from uuid import uuid4

import pytest
import time_machine
from asgiref.sync import async_to_sync
from django.test import RequestFactory

from terms_exchange.contrib.wallets.method import Wallets
from terms_exchange.middleware import TermsExchangeMiddleware
from terms_exchange.models import PendingReceipt
from terms_exchange.runtime import worker
from tests.site import views
from tests.support.facilitator import PAY_TO

from .conftest import PAGE, PRICE, states


@pytest.mark.parametrize("is_signed", [False, True])
def test_a_request_that_its_retry_has_overtaken_is_not_collected(
    client, crawler, wallet, facilitator, monkeypatch, is_signed
):
    key = {"Idempotency-Key": str(uuid4())}

    def get(headers):
        if is_signed:
            return crawler.get(PAGE, purpose="agent", use="reference", headers=headers)
        return client.get(PAGE, headers=headers)

    def buy():
        return get(key | wallet.x402(get(key).headers)).status_code

    def slow(request):
        monkeypatch.delitem(views.BEHAVIOURS, "story")
        with time_machine.travel(time() + 61):
            statuses.append(buy())
        return views.story(request)

    statuses = []
    monkeypatch.setitem(views.BEHAVIOURS, "story", slow)
    statuses.append(buy())
    assert (statuses, states(), facilitator.balance(PAY_TO)) == ([200, 409], ["delivered"], PRICE)


@pytest.mark.django_db(transaction=True)
def test_a_buyer_that_hangs_up_during_the_settlement_can_still_fetch_its_page(
    client, wallet, facilitator, monkeypatch
):
    paying, collect = wallet.x402(client.get(PAGE).headers), Wallets.collect
    current = worker.current()
    # As outside a test, where the gate waits in threads of its own.
    current.ready, current.database.uses_callers_connection = True, False

    async def view(request):
        return views.story(request)

    async def hang_up(patch):
        loop, request = asyncio.get_running_loop(), RequestFactory().get(PAGE, headers=paying)
        task = asyncio.create_task(TermsExchangeMiddleware(view)(request))

        def cancel_and_collect(*arguments):
            loop.call_soon_threadsafe(task.cancel)
            return collect(*arguments)

        patch.setattr(Wallets, "collect", cancel_and_collect)
        await asyncio.wait([task])

    try:
        with monkeypatch.context() as patch:
            async_to_sync(hang_up)(patch)
    finally:
        worker.reset()
    assert (states(), PendingReceipt.objects.count()) == (["paid"], 0)
    assert client.get(PAGE, headers=paying).content == views.STORY
    assert facilitator.balance(PAY_TO) == PRICE
