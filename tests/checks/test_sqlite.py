import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.db.backends.sqlite3.base import DatabaseWrapper

from terms_exchange.checks import settings as checks

WAL = {"init_command": "PRAGMA journal_mode=WAL"}


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("options", "errors"),
    [
        ({}, []),
        (WAL, ["terms_exchange.E023"]),
        (WAL | {"transaction_mode": "IMMEDIATE"}, []),
        (WAL | {"transaction_mode": "DEFERRED"}, []),
    ],
)
def test_the_transaction_mode_is_the_sites_own_and_wal_needs_one(
    monkeypatch, tmp_path, options, errors
):
    given = {"NAME": tmp_path / "db.sqlite3", "OPTIONS": options}
    database = DatabaseWrapper(connection.settings_dict | given)
    database.connect()
    with monkeypatch.context() as patch:
        patch.setattr(checks.connections, "all", lambda: [database])
        assert [each.id for each in checks.check_sqlite()] == errors
    assert database.transaction_mode == options.get("transaction_mode")
    database.close()


def test_a_file_that_something_else_put_in_wal_mode_is_noticed(monkeypatch, tmp_path):
    path = tmp_path / "db.sqlite3"
    database = DatabaseWrapper(connection.settings_dict | {"NAME": path, "OPTIONS": {}})
    with monkeypatch.context() as patch:
        patch.setattr(checks.connections, "all", lambda: [database])
        assert (checks.check_sqlite(), path.exists()) == ([], False)
        with closing(sqlite3.connect(path)) as other:
            other.execute("PRAGMA journal_mode=WAL")
        assert [each.id for each in checks.check_sqlite()] == ["terms_exchange.E023"]
