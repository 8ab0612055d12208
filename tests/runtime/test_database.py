"""The gate's own connections. tests/live has them under real outages."""

from contextlib import closing

import pytest
from django.db import Error, IntegrityError, connection, connections, transaction

from terms_exchange.models import Counter, LogHead
from terms_exchange.runtime import connections as own
from terms_exchange.runtime.database import Database, Unavailable


def count(key):
    Counter.objects.create(id=key, count=1, keep_until=0)


def drivers_connection():
    return connections["default"].connection


def test_one_connection_serves_each_job_and_the_callers_is_left_closed(database):
    connection.close()
    database.run(count, 1)
    assert database.run(drivers_connection) is database.run(drivers_connection) is not None
    assert drivers_connection() is None
    assert Counter.objects.count() == 1


def test_a_job_is_outside_the_callers_transaction(database):
    with transaction.atomic():
        assert not database.run(lambda: connections["default"].in_atomic_block)
        assert connections["default"].in_atomic_block


def test_the_sites_settings_are_left_as_they_are(database):
    before = repr(connection.settings_dict)
    database.run(count, 1)
    assert repr(connection.settings_dict) == before


def test_a_connection_that_has_long_been_idle_is_replaced(database, monkeypatch):
    first = database.run(drivers_connection)
    monkeypatch.setattr(own, "CHECK_AFTER_SECONDS", -1)
    assert database.run(drivers_connection) is first
    monkeypatch.setattr(own, "REOPEN_AFTER_SECONDS", -1)
    assert database.run(drivers_connection) is not first


def test_a_missed_deadline_refuses_all_until_a_write_succeeds(transactional_db, settings):
    def take_the_lock():
        with LogHead.locked():
            pass

    take_the_lock()
    settings.TERMS_EXCHANGE = {"DATABASE_TIMEOUT": 1}
    with closing(Database()) as database:
        with LogHead.locked(), pytest.raises(Error):
            database.run(take_the_lock)
        with pytest.raises(Unavailable):
            database.run(count, 1)
        database.postpone(lambda: count(2))
        database.timeout = 60
        database.catch_up()
        database.run(count, 3)
    assert [*Counter.objects.order_by("pk").values_list("pk", flat=True)] == [2, 3]


def test_a_postponed_job_that_can_never_work_is_dropped_and_refuses_nobody(database):
    count(1)
    database._is_down = True
    database.postpone(lambda: count(1))
    with pytest.raises(IntegrityError):
        database.catch_up()
    database.run(count, 2)
    database.catch_up()


@pytest.mark.parametrize(
    ("options", "flush", "waits_for_disk"),
    [
        ({}, True, "on"),
        ({}, False, "off"),
        ({"server_side_binding": True, "prepare_threshold": 0}, False, "on"),
    ],
)
def test_a_commit_with_and_without_a_flush(
    transactional_db, monkeypatch, options, flush, waits_for_disk
):
    if is_postgresql := connection.vendor == "postgresql":
        defaults = "-c default_transaction_isolation=serializable -c synchronous_commit=on"
        monkeypatch.setitem(connection.settings_dict, "OPTIONS", options | {"options": defaults})

    def show(name):
        with connections["default"].cursor() as cursor:
            return cursor.execute(f"SHOW {name}").fetchone()[0]

    with closing(Database()) as database:
        database.commit(count, 1, flush=flush)
        if is_postgresql:
            assert database.commit(show, "transaction_isolation", flush=flush) == "read committed"
            assert database.commit(show, "synchronous_commit", flush=flush) == waits_for_disk
            assert database.run(show, "synchronous_commit") == "on"
    assert Counter.objects.count() == 1
