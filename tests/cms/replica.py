"""A read replica of every table, the CMS's too, that has stopped following the database."""

from contextlib import closing, contextmanager

from django.test import override_settings

from tests.support.replica import Replica


@contextmanager
def stale_copy():
    """Copy the database as it is now. Yields a context in which all reads go to that copy."""
    replica = Replica(has=lambda model: True)
    # Django's own `close()` spares a database that is in memory.
    with closing(replica.connection.connection):
        replica.catch_up()
        yield override_settings(DATABASE_ROUTERS=[replica])
