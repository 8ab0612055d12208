import pytest

from terms_exchange.runtime.database import Database
from tests.support.servers import PATIENCE


@pytest.fixture
def database(transactional_db, settings):
    """The gate's own connections, as outside a test."""
    settings.TERMS_EXCHANGE = {"DATABASE_TIMEOUT": PATIENCE / 2}
    database = Database()
    yield database
    database.close()
