import pytest

from tests.support.replica import Replica


@pytest.fixture
def _with_an_empty_replica():
    """Here there is no router until a test asks for `replica`."""


@pytest.fixture
def replica(db, settings):
    """Serves every read of every app, as in Django's own example. It starts up to date."""
    replica = Replica(has=lambda model: True)
    replica.catch_up()
    settings.DATABASE_ROUTERS = [replica]
    yield replica
    replica.connection.connection.close()
