import pytest
from django.db import OperationalError, connection

from terms_exchange.models import Counter, Nonce
from terms_exchange.protocol.refusals import Refusal
from terms_exchange.stores import database
from terms_exchange.stores.contract import GRACE_SECONDS

from .conftest import NOW, claim, prune


def test_pruning_removes_what_has_lapsed_and_no_more(database_store):
    for name, created in [("old", NOW), ("new", NOW + 1)]:
        claim(database_store, name, created=created)
        database_store.add(name, 1, expires=created + 60, now=created)

    prune(NOW + 61 + GRACE_SECONDS)

    assert (Nonce.objects.count(), Counter.objects.count()) == (1, 1)
    assert claim(database_store, "new", created=NOW + 1) == "replayed"
    assert database_store.add("new", 0, expires=NOW + 61, now=NOW) == 1


def test_pruning_is_scheduled_by_the_monotonic_clock(
    database_store, django_assert_num_queries, monkeypatch
):
    monkeypatch.setattr(database, "monotonic", lambda: 0)
    database_store.maintain(NOW)
    with django_assert_num_queries(0):
        database_store.maintain(NOW + 3600)
    database_store.add("a", 1, expires=NOW - 7200, now=NOW - 7200)

    monkeypatch.setattr(database, "monotonic", lambda: database.PRUNE_EVERY_SECONDS)
    database_store.maintain(NOW - 3600)

    assert not Counter.objects.exists()


def test_a_claim_is_one_statement(database_store, django_assert_num_queries):
    with django_assert_num_queries(1):
        claim(database_store)


@pytest.mark.parametrize(
    "call",
    [
        lambda store: store.claim("a", created=NOW, expires=NOW + 60, now=NOW),
        lambda store: store.add("a", 0, expires=NOW + 60, now=NOW),
        lambda store: store.maintain(NOW),
    ],
)
def test_a_database_error_is_a_refusal(database_store, call):
    def fail(*args):
        raise OperationalError

    with connection.execute_wrapper(fail), pytest.raises(Refusal) as raised:
        call(database_store)

    assert raised.value.code == "store-unavailable"
