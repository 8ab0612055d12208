"""Keeping out of the way of a site's own tests.

No thread runs there, and a test's rollback sends no signal. So each request looks for edits.
"""

from django.db import connections

from ..compat import is_under_test as is_active
from .connections import alias
from .snapshot import Snapshot

__all__ = ["is_active", "load"]


def load(previous: Snapshot | None) -> Snapshot:
    if previous:
        # Its row may have been rolled back.
        previous.signing_key = None
    connection = connections[alias()]
    # In production a request makes none of these queries, so assertNumQueries must not count them.
    was_counting, connection.force_debug_cursor = connection.force_debug_cursor, False
    try:
        return Snapshot.load(previous)
    except (AssertionError, RuntimeError):
        # How Django and pytest-django say that this test has no database.
        return Snapshot()
    finally:
        connection.force_debug_cursor = was_counting
