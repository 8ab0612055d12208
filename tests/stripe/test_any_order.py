"""Whatever the order of events, and however often each is sent, the books end the same."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count, permutations
from threading import Barrier
from time import time

import pytest
import stripe
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from terms_exchange.contrib.stripe.events import handle
from terms_exchange.contrib.stripe.models import Checkout
from tests.support.servers import PATIENCE
from tests.support.stripe import Session

from .conftest import CENT, books, deliver

PAID = 2000
_operators = (f"https://buyer{number}.example" for number in count())

# Each gives the statuses of a refund, and whether the money leaves the site in the end.
REFUNDS = [
    (["succeeded"], True),
    (["pending"], True),
    (["requires_action", "pending", "succeeded"], True),
    (["pending", "failed"], False),
    (["succeeded", "failed"], False),
    (["requires_action", "canceled"], False),
]


def disputes(units):
    """Return the steps of each kind of dispute, its payout currency, and what is finally lost."""
    inquiry = ("created", "warning_needs_response")
    taken = ("funds_withdrawn", "needs_response", -units)
    back = ("funds_reinstated", "won", units)
    converted = ("funds_withdrawn", "needs_response", -3 * units)
    return {
        "an inquiry": ([inquiry, ("closed", "warning_closed")], None, 0),
        "escalated": ([inquiry, taken, ("updated", "under_review")], None, units),
        "lost": ([("created", "needs_response"), taken, ("closed", "lost")], None, units),
        "won": ([taken, ("closed", "won"), back], None, 0),
        "won late": ([taken, ("closed", "lost"), back], None, 0),
        "partly won": ([taken, ("funds_reinstated", "lost", 40)], None, units - 40),
        "taken again": ([taken, back, ("updated", "lost", -units)], None, units),
        "lost abroad": ([converted, ("closed", "lost")], "pln", units),
        "won at a worse rate": (
            [converted, ("funds_reinstated", "under_review", 3 * units - 9), ("closed", "won")],
            "pln",
            0,
        ),
    }


def new_session():
    """Each has an operator of its own, since the examples of a test share one transaction."""
    session, operator = Session(PAID), next(_operators)
    Checkout.objects.create(
        operator=operator,
        micros=PAID * CENT,
        currency="USD",
        by_newcomer=True,
        session=session.id,
        started_at=time(),
    )
    return session, operator


def expected(paid, refunded, disputed):
    refunded = min(refunded, paid)
    sums = {"top-up": paid, "refund": -refunded, "dispute": -min(disputed, paid - refunded)}
    return {kind: units * CENT for kind, units in sums.items() if units}


@pytest.mark.parametrize("kind", disputes(PAID))
def test_every_order_of_a_payment_and_its_dispute(db, stand_in, kind):
    steps, currency, lost = disputes(PAID)[kind]
    for order in permutations(range(len(steps) + 1)):
        session, operator = new_session()
        events = session.pay() + session.dispute(PAID, *steps, payout_currency=currency)
        deliver(events[index] for index in order)
        assert books(operator) == expected(PAID, 0, lost), order


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_any_order_and_any_repeats(db, stand_in, data):
    session, operator = new_session()
    ways = [(session.pay(), PAID), (session.debit(), PAID), (session.debit(succeeds=False), 0)]
    events, paid = data.draw(st.sampled_from(range(3)).map(ways.__getitem__))
    refunded = disputed = 0
    refunds = st.tuples(st.integers(1, PAID), st.sampled_from(REFUNDS))
    for units, (statuses, leaves) in data.draw(st.lists(refunds, max_size=3)):
        events += session.refund(units, *statuses)
        refunded += units * leaves
    # The rate of exchange can make a dispute larger than its payment.
    kinds = st.tuples(st.integers(50, PAID + 100), st.sampled_from([*disputes(PAID)]))
    for units, kind in data.draw(st.lists(kinds, max_size=2)):
        steps, currency, lost = disputes(units)[kind]
        events += session.dispute(units, *steps, payout_currency=currency)
        disputed += lost
    repeats = data.draw(st.lists(st.integers(0, len(events) - 1), max_size=5))

    for index in data.draw(st.permutations([*range(len(events)), *repeats])):
        deliver([events[index]])
        assert 0 <= sum(books(operator).values()) <= paid * CENT

    assert books(operator) == expected(paid, refunded, disputed)


def test_events_that_arrive_at_the_same_moment(transactional_db, stand_in):
    def receive(event):
        barrier.wait(PATIENCE)
        try:
            handle(stripe.Event.construct_from(event, None), "http://testserver")
        finally:
            connection.close()

    for _ in range(5):
        session, operator = new_session()
        steps, _, lost = disputes(PAID)["lost"]
        sent = session.pay() * 3 + session.refund(300) * 2 + session.dispute(PAID, *steps)
        barrier = Barrier(len(sent))
        with ThreadPoolExecutor(len(sent)) as pool:
            list(pool.map(receive, sent))
        assert books(operator) == expected(PAID, 300, lost)
