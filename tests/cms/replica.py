"""A read replica that has stopped following the database."""

from contextlib import contextmanager

from django.apps import apps
from django.db import connection, connections
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.test import override_settings


class _Router:
    def db_for_read(self, model, **hints):
        return "stale"

    def db_for_write(self, model, **hints):
        return "default"

    def allow_relation(self, *objects, **hints):
        return True


@contextmanager
def stale_copy():
    """Copy the database as it is now. Yields a context in which all reads go to that copy."""
    settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "OPTIONS": {}}
    copy = connections["stale"] = DatabaseWrapper(connection.settings_dict | settings, "stale")
    models = [m for m in apps.get_models() if m._meta.managed and not m._meta.proxy]
    try:
        with copy.schema_editor() as editor:
            for model in models:
                editor.create_model(model)
        copy.disable_constraint_checking()
        for model in models:
            fields = model._meta.local_concrete_fields
            for row in model._base_manager.all():
                model._base_manager._insert([row], fields, raw=True, using="stale")
        yield override_settings(DATABASE_ROUTERS=[_Router()])
    finally:
        # `close()` spares a database that is in memory.
        copy.connection.close()
        del connections["stale"]
