import pytest

from terms_exchange.protocol.refusals import Refusal
from terms_exchange.stores import open_store

NOW = 1_800_000_000


def claim(store, nonce="nonce", *, created=NOW, now=None):
    """Return the refusal's code, or "claimed"."""
    try:
        store.claim(nonce, created=created, expires=created + 60, now=now or created)
    except Refusal as refusal:
        return refusal.code
    return "claimed"


def prune(now):
    """Have new workers do their upkeep until all that has lapsed by `now` is gone."""
    for _ in range(2):
        open_store().maintain(now)


@pytest.fixture
def redis_store(redis_server, settings):
    """A store whose Redis has been up for a while."""
    for name, value in redis_server.settings().items():
        setattr(settings, name, value)
    store = open_store()
    store.maintain(0)
    return store


@pytest.fixture
def database_store(db):
    return open_store()


@pytest.fixture(params=["database", pytest.param("redis", marks=pytest.mark.own_servers)])
def store(request, db):
    return request.getfixturevalue(f"{request.param}_store")
