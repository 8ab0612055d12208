"""A worker that starts with no database, and the copy of the terms that it goes by."""

import stat

import pytest
from django.db import OperationalError

from terms_exchange.runtime import saved_terms, worker
from terms_exchange.runtime.snapshot import Snapshot


@pytest.fixture
def copy(terms, settings, tmp_path):
    settings.TERMS_EXCHANGE = {"STATE_DIR": str(tmp_path)}
    saved_terms.save(Snapshot.load())
    [path] = tmp_path.iterdir()
    return path


@pytest.fixture
def database_is_down(copy, monkeypatch):
    def fail(*arguments):
        raise OperationalError("The database is down.")

    monkeypatch.setattr(worker.under_test, "is_active", lambda: False)
    monkeypatch.setattr(worker.Database, "run", fail)
    monkeypatch.setattr(worker.Housekeeper, "start", lambda self: None)


def statuses(client):
    return [client.get(path).status_code for path in ("/news/story", "/private/story")]


def test_only_its_owner_can_read_the_copy(copy):
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600


def test_the_copy_tells_open_pages_from_closed_ones(database_is_down, client):
    assert statuses(client) == [200, 403]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"\xff\xfe"),
        lambda path: path.write_text(path.read_text()[:-1]),
        lambda path: path.write_text(path.read_text().replace(".", ".A", 1)),
    ],
    ids=["missing", "empty", "not text", "cut short", "edited"],
)
def test_a_damaged_copy_opens_no_page(database_is_down, copy, client, damage):
    damage(copy)
    assert statuses(client) == [503, 503]
