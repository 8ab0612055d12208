"""Where the databases differ, and the models must not."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import count
from threading import Barrier

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, connections, transaction

from terms_exchange.models import Counter, LogHead, Nonce, Operator, Receipt, sql
from terms_exchange.models.ledger import STRETCH_BITS
from tests.support.servers import PATIENCE

RACERS = 6
ROUNDS = 10


def race(function, *arguments):
    barrier = Barrier(RACERS)

    def run(_):
        try:
            connection.ensure_connection()
            barrier.wait(PATIENCE)
            return function(*arguments)
        finally:
            connection.close()

    with ThreadPoolExecutor(RACERS) as pool:
        return list(pool.map(run, range(RACERS)))


def watched():
    return connection.execute_wrapper(lambda execute, *arguments: execute(*arguments))


def insert_nonce(keep_until):
    return sql.insert_if_absent(Nonce, ("id", "keep_until"), (1, keep_until))


def test_the_database_checks_find_nothing(db):
    call_command("check", "--database=default", "--tag=models", "--fail-level=WARNING")


def test_an_exact_column_tells_case_apart_except_in_a_search(db):
    urls = ["https://bot.example/Keys", "https://bot.example/keys"]
    Operator.objects.bulk_create([Operator(url=url) for url in urls])

    assert Operator.objects.get(url=urls[1]).url == urls[1]
    assert Operator.objects.filter(url__icontains="KEYS").count() == 2
    assert not Operator.objects.filter(url__icontains="k_ys")


def test_a_receipt_cannot_be_stored_in_another_stretch(db):
    with pytest.raises(IntegrityError):
        Receipt.objects.create(index=2**STRETCH_BITS, stretch=0, issued_at=0, micros=0)


def test_a_row_that_is_there_is_left_as_it_is(db):
    assert [insert_nonce(1), insert_nonce(1), insert_nonce(2)] == [True, False, False]
    assert Nonce.objects.get().keep_until == 1


def test_one_racer_takes_a_key_that_was_just_deleted(transactional_db):
    for _ in range(ROUNDS):
        assert sum(race(insert_nonce, 1)) == 1
        sql.delete(Nonce.objects.all())


def count_once(nonce):
    update = sql.Update(Counter, "SET count = 1 WHERE id = %s AND count = 0", [1])
    return sql.insert_if_updated(Nonce, ("id", "keep_until"), (nonce, 0), update)


@pytest.mark.parametrize("within", [nullcontext, transaction.atomic, watched])
def test_an_update_and_its_insert_happen_both_or_neither(transactional_db, within):
    insert_nonce(0)
    with within():
        assert not count_once(2)
        Counter.objects.create(id=1, count=0, keep_until=0)
    with pytest.raises(IntegrityError), within():
        count_once(1)
    assert (Counter.objects.get().count, Nonce.objects.count()) == (0, 1)
    with within():
        assert [count_once(2), count_once(3)] == [True, False]
    assert Counter.objects.get().count == 1
    assert {*Nonce.objects.values_list("pk", flat=True)} == {1, 2}


@pytest.fixture
def replaced_connection(transactional_db):
    """The old one has been written to, and stays open."""
    insert_nonce(0)
    Counter.objects.create(id=1, count=0, keep_until=0)
    old, connections["default"] = connections["default"], connections.create_connection("default")
    yield
    connection.close()
    connections["default"] = old


def test_a_write_joins_the_transaction_of_a_connection_that_replaced_another(replaced_connection):
    with transaction.atomic():
        assert count_once(2)
        transaction.set_rollback(True)
    assert (Counter.objects.get().count, Nonce.objects.count()) == (0, 1)


def test_both_or_neither_as_the_first_write_after_a_replacement(replaced_connection):
    with pytest.raises(IntegrityError):
        count_once(1)
    assert Counter.objects.get().count == 0


def test_one_racer_gets_an_update_and_its_insert(transactional_db):
    nonces = count()
    for done in range(ROUNDS):
        Counter(id=1, count=0, keep_until=0).save()
        assert sum(race(lambda: count_once(next(nonces)))) == 1
        assert Nonce.objects.count() == done + 1


def test_transactions_race_to_start_a_count(transactional_db):
    def add_one(key):
        with Counter.atomic():
            sql.increment(Counter, key, {"count": 1}, {"keep_until": 0})

    for key in range(ROUNDS):
        race(add_one, key)

    assert [*Counter.objects.values_list("count", flat=True)] == [RACERS] * ROUNDS


def test_transactions_race_for_a_lock_that_has_no_row_yet(transactional_db):
    def grow():
        with LogHead.locked() as head:
            head.size += 1
            head.save()

    for _ in range(ROUNDS):
        race(grow)
        assert LogHead.load().size == RACERS
        LogHead.objects.all().delete()
