"""A connection that fails costs its caller one wait, and is replaced for the next."""

from unittest.mock import Mock

import pytest
from django.db import OperationalError, connections

from terms_exchange.models import Counter
from terms_exchange.runtime import connections as own


def test_a_lost_connection_is_not_replaced_in_the_middle_of_a_job(database):
    def lose_the_connection():
        connections["default"].close()
        Counter.objects.count()

    with pytest.raises(OperationalError, match="was lost"):
        database.run(lose_the_connection)
    assert database.run(Counter.objects.count) == 0


def test_a_check_that_hangs_until_the_deadline_is_the_only_wait(database, monkeypatch):
    connection = own.OwnConnection(patience=2)
    # The watchdog's clock starts a moment before this one.
    monkeypatch.setattr(own, "monotonic", Mock(side_effect=[0, 10, 11.999]))
    connection.open().is_usable = lambda: False

    with pytest.raises(OperationalError, match="did not answer"):
        connection.open()


def test_an_overdue_connection_does_not_put_off_the_next_deadline(database, monkeypatch):
    overdue, nearly_due = Mock(), Mock()
    monkeypatch.setattr("terms_exchange.runtime.database.monotonic", lambda: database.timeout)
    monkeypatch.setattr(database, "_lent_at", {overdue: 0, nearly_due: 0.25})

    assert database._interrupt_overdue() == 0.25
    assert (overdue.interrupt.called, nearly_due.interrupt.called) == (True, False)
