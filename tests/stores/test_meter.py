from unittest.mock import patch

import pytest

from terms_exchange.stores.contract import unavailable
from terms_exchange.stores.meter import SYNC_SECONDS, Meter, seconds_left

from .conftest import NOW

LATER = NOW + SYNC_SECONDS


def add(meter, amount=1, *, name="bot", now=NOW):
    return meter.add(name, amount, period=60, now=now)


def test_one_worker_counts_exactly(store):
    meter = Meter(store)

    assert [add(meter, now=NOW + step * 0.2) for step in range(10)] == list(range(1, 11))


def test_each_name_and_window_has_its_own_count(store):
    meter = Meter(store)
    add(meter, 5)

    assert add(meter, name="other") == 1
    assert add(meter, now=NOW + 59) == 6
    assert add(meter, now=NOW + 60) == 1


def test_an_idle_worker_hands_on_its_count(store):
    idle, busy = Meter(store), Meter(store)
    add(idle)
    add(idle, 10)
    assert add(busy) == 2

    idle.flush(LATER)

    assert add(busy, now=LATER) == 13


def test_workers_go_on_sharing_when_the_clock_is_set_back(store):
    meter = Meter(store)
    add(meter, now=NOW + 50)
    add(Meter(store), 10)

    assert add(meter) == 12


def test_the_store_is_not_asked_for_each_request(database_store, django_assert_num_queries):
    meter = Meter(database_store)
    add(meter)

    with django_assert_num_queries(0):
        assert [add(meter) for _ in range(100)][-1] == 101


def test_what_was_counted_in_an_outage_is_handed_on_after_it(store):
    meter = Meter(store)
    with patch.object(store, "add", side_effect=unavailable()):
        assert add(meter, 3) == 3
        meter.flush(LATER)
        assert add(meter, now=LATER) == 4

    meter.flush(NOW + 1)

    assert add(Meter(store), 0, now=NOW + 1) == 4


def test_a_pause_does_not_clear_a_count(store):
    """Threads go by this worker's count while one of them is asking the store."""
    meter = Meter(store)
    add(meter, 100)
    meter.flush(NOW + 5)

    with patch.object(store, "add", side_effect=unavailable()):
        assert add(meter, now=NOW + 6) == 101


def test_ended_windows_are_forgotten(database_store):
    meter = Meter(database_store)
    add(meter)

    meter.flush(NOW + 60)

    assert not meter._counts


@pytest.mark.parametrize(("now", "left"), [(NOW, 60), (NOW + 0.5, 60), (NOW + 59.9, 1)])
def test_seconds_left_reaches_the_next_window(now, left):
    assert seconds_left(60, now) == left
