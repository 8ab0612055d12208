"""Where the databases differ, and the models must not."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection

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
