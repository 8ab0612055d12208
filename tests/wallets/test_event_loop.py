"""Under ASGI, nothing waits on the event loop, or behind the facilitator unless it needs that."""

import asyncio
from threading import Event

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import AnonymousUser
from django.utils.functional import SimpleLazyObject

from terms_exchange.blocking import before_blocking
from terms_exchange.contrib.wallets.method import Wallets
from terms_exchange.middleware import TermsExchangeMiddleware
from terms_exchange.runtime import worker
from tests.site.views import story
from tests.support.servers import PATIENCE

from .conftest import PAGE


async def view(request):
    return story(request)


@async_to_sync
async def status_of(request):
    return (await TermsExchangeMiddleware(view)(request)).status_code


def is_on_the_loop():
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


def test_the_user_is_found_in_a_thread(rf, wallet):
    seen, request = [], rf.get(PAGE)
    request.user = SimpleLazyObject(lambda: seen.append(is_on_the_loop()) or AnonymousUser())
    assert (status_of(request), seen) == (402, [False])


def test_a_challenge_that_blocks_is_made_in_a_thread(rf, wallet, monkeypatch):
    seen = []

    def challenge(self, sale, refusal):
        before_blocking()
        seen.append((is_on_the_loop(), sale.holds_a_thread))
        return {}

    monkeypatch.setattr(Wallets, "challenge", challenge)
    assert status_of(rf.get("/news/a", headers={"User-Agent": "GPTBot"})) == 402
    assert seen == [(False, False)]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("key", "status"), [({}, 402), ({"Idempotency-Key": "k" * 16}, 200)])
def test_a_payment_that_was_settled_waits_for_no_other(client, rf, wallet, key, status):
    headers = key | wallet.x402(client.get(PAGE).headers)
    assert client.get(PAGE, headers=headers).status_code == 200
    current, answered = worker.current(), Event()
    # As outside a test, where the gate waits for its own connections in threads.
    current.ready, current.database.uses_callers_connection = True, False
    pool = current.service_executor
    others = [pool.submit(answered.wait, PATIENCE) for _ in range(worker.MAX_SERVICE_CALLS)]
    try:
        assert status_of(rf.get(PAGE, headers=headers)) == status
        assert not any(each.done() for each in others)
    finally:
        answered.set()
        worker.reset()
