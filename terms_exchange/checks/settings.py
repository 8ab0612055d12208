import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning
from django.core.exceptions import SynchronousOnlyOperation
from django.db import Error as DatabaseError
from django.db import connections

from ..conf import read_settings
from ..models import Origin
from ..models.sqlite import holds_our_tables


def check_settings(**kwargs: Any) -> list[CheckMessage]:
    return [
        Error(problem, hint=hint, id="terms_exchange.E020") for problem, hint in read_settings()[1]
    ]


def check_origin(**kwargs: Any) -> list[CheckMessage]:
    if "*" not in settings.ALLOWED_HOSTS:
        return []
    try:
        urls = list(Origin.objects.values_list("url", flat=True))
    except (DatabaseError, SynchronousOnlyOperation):
        # Checks also run before the first migration.
        urls = []
    if urls and all(urls):
        return []
    # A warning, because an error would also stop the command that records the origin.
    return [
        Warning(
            "ALLOWED_HOSTS has a * and no origin is recorded, so the site cannot tell its name: "
            "every token is refused, and no operator counts as approved.",
            hint="List the hosts in ALLOWED_HOSTS, or run "
            "`manage.py terms_import terms.txt --origin https://your.site`.",
            id="terms_exchange.W021",
        )
    ]


def check_sqlite(**kwargs: Any) -> list[CheckMessage]:
    return [
        Error(
            "This SQLite database is in WAL mode and has no transaction_mode, so a transaction of "
            'yours that reads and then writes fails with "database is locked" whenever the gate '
            "has written in between.",
            hint='Set "transaction_mode": "IMMEDIATE" in its OPTIONS, or "DEFERRED" if none of '
            "your transactions reads before it writes.",
            id="terms_exchange.E023",
        )
        for connection in connections.all()
        if holds_our_tables(connection)
        and not connection.settings_dict["OPTIONS"].get("transaction_mode")
        and _uses_wal(connection.settings_dict)
    ]


def _uses_wal(database: dict[str, Any]) -> bool:
    if re.search(r"journal_mode\W+wal", database["OPTIONS"].get("init_command", ""), re.IGNORECASE):
        return True
    # A file stays in that mode once anything has set it. Django's connection would create one.
    uri = f"{Path(database['NAME']).resolve().as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, timeout=0, uri=True)) as file:
        return bool(file.execute("PRAGMA journal_mode").fetchone() == ("wal",))
    return False


def check_discovery(**kwargs: Any) -> list[CheckMessage]:
    config = read_settings()[0]
    if not (config.discovery_allow_networks or config.discovery_ca_bundle):
        return []
    return [
        Warning(
            "DISCOVERY in TERMS_EXCHANGE lets strangers point the site at private hosts, "
            "or replaces the public certificate authorities.",
            hint="Remove it, unless this is a test or an intranet.",
            id="terms_exchange.W022",
        )
    ]
