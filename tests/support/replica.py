"""A read replica that lags for as long as a test likes, and the router that reads from it."""

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet
from django.db.utils import ConnectionHandler

ALIAS = "replica"


def is_ours(model):
    return model.__module__.startswith("terms_exchange.")


class Replica:
    """A SQLite database in memory, with empty tables for the models that `has` accepts.

    It is also the router. It is not in DATABASES, or Django would keep each test from reading it.
    """

    def __init__(self, has=is_ours):
        self.models = [
            model
            for model in apps.get_models(include_auto_created=True)
            if has(model) and model._meta.managed and not model._meta.proxy
        ]
        self.has = has
        # The SQL of each read of one of this app's tables.
        self.queries = []
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
        self.connection = ConnectionHandler({DEFAULT_DB_ALIAS: {}, ALIAS: database})[ALIAS]
        self.connection.inc_thread_sharing()
        with connections[self._alias()].schema_editor() as editor:
            for model in self.models:
                if not model._meta.auto_created:
                    editor.create_model(model)
        self.connection.disable_constraint_checking()
        self.connection.execute_wrappers.append(self._record)

    def catch_up(self):
        """Copy what the primary has now. Nothing that is written later arrives."""
        for model in self.models:
            copy = QuerySet(model, using=self._alias())
            copy._raw_delete(ALIAS)
            for row in QuerySet(model, using=DEFAULT_DB_ALIAS):
                copy._insert([row], model._meta.local_concrete_fields, raw=True, using=ALIAS)

    def db_for_read(self, model, **hints):
        return self._alias() if self.has(model) else DEFAULT_DB_ALIAS

    def db_for_write(self, model, **hints):
        return DEFAULT_DB_ALIAS

    def allow_relation(self, first, second, **hints):
        return True

    def _alias(self):
        # Each thread has its own register of connections.
        connections[ALIAS] = self.connection
        return ALIAS

    def _record(self, execute, sql, params, many, context):
        tables = (f'"{model._meta.db_table}"' for model in self.models if is_ours(model))
        if sql.startswith("SELECT") and any(table in sql for table in tables):
            self.queries.append(sql)
        return execute(sql, params, many, context)
