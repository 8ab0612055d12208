"""All that one process keeps in memory between requests."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from math import inf
from threading import Lock
from typing import Any

from django.db import Error, connections, transaction

from ..conf import config
from ..crawlers.dns_verifier import DnsVerifier
from ..crawlers.lists import ListRefresher
from ..crawlers.unknown import UnknownBots
from ..discovery.keyring import Keyring
from ..discovery.sightings import Sightings
from ..ledger.log import seal
from ..ledger.sealer import Sealer
from ..ledger.signing import active_key
from ..models import Origin
from ..payments import idempotency, registry
from ..payments.contract import RemoteMethod
from ..protocol.keys import PrivateKey
from ..stores import open_store
from ..stores.meter import Meter
from . import saved_terms, under_test
from .connections import alias
from .database import MAX_CONNECTIONS, Database
from .group_commit import GroupCommit
from .housekeeper import TICK_SECONDS, UPKEEP_SECONDS, Chore, Housekeeper, upkeep
from .outbox import Outbox
from .snapshot import Snapshot
from .tallies import Tallies
from .unpaid import report_unpaid

FLUSH_TALLIES_SECONDS = 5
FLUSH_BOTS_SECONDS = 30
RELOAD_REFERRERS_SECONDS = 60
MAIL_STAFF_SECONDS = 2
REPORT_UNPAID_SECONDS = 600
PRUNE_PURCHASES_SECONDS = 60
FOLLOW_UP_PAYMENTS_SECONDS = 2
# Under ASGI, how many requests can wait for a payment service at once.
MAX_SERVICE_CALLS = 64

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self) -> None:
        self.database = Database()
        self.receipts = GroupCommit(self.database)
        # Under ASGI, these threads wait for the database and Redis in the event loop's place.
        self.executor = ThreadPoolExecutor(2 * MAX_CONNECTIONS, "terms-exchange-io")
        self.service_executor = ThreadPoolExecutor(MAX_SERVICE_CALLS, "terms-exchange-service")
        self.store = open_store()
        self.meter = Meter(self.store, self.with_store)
        self.keyring = Keyring(self.database.run)
        self.sightings = Sightings(self.keyring, self.database.postpone)
        self.lists = ListRefresher()
        self.dns = DnsVerifier()
        self.tallies = Tallies(
            lambda url: bool(self.snapshot and self.snapshot.standing_of(url).known)
        )
        self.unknown_bots = UnknownBots()
        self.outbox = Outbox()
        # Those of requests that this worker let through to a view before claiming their nonces.
        self.recent_signatures: set[bytes] = set()
        # When a refusal last logged a traceback, by the monotonic clock.
        self.traceback_logged_at = -inf
        self.housekeepers = self._housekeepers()
        # None until terms have been loaded, from the database or from the host's copy.
        self.snapshot: Snapshot | None = None
        # While true, a request can use the snapshot as it is, with no I/O.
        self.ready = False
        self._saved: Snapshot | None = None
        self._starting, self._reloading = Lock(), Lock()

    def prepare(self) -> None:
        """Get ready for a request. It has no snapshot afterwards only if none could be loaded."""
        if under_test.is_active():
            self.database.uses_callers_connection = True
            self.snapshot = under_test.load(self.snapshot)
            # A new meter keeps its counts in the store alone, where a rollback undoes them.
            self.meter = Meter(self.store, sync_seconds=0)
            return
        with self._starting:
            if not self.ready:
                self._load_first_terms()
                for housekeeper in self.housekeepers:
                    housekeeper.start()
                self.ready = True

    def reload(self) -> None:
        with self._reloading:
            self.snapshot = Snapshot.load(self.snapshot)

    def notice_edit(self) -> None:
        if self.ready:
            transaction.on_commit(self.reload, using=alias(), robust=True)

    def signing_key(self, snapshot: Snapshot) -> PrivateKey:
        snapshot.signing_key = snapshot.signing_key or self.database.run(active_key)
        return snapshot.signing_key

    def with_store(self, work: Callable[[], Any]) -> Any:
        """Run something that uses the store, on the gate's connection if that is the database."""
        return self.database.run(work) if self.store.is_in_database else work()

    def claim(self, claim_nonce: Callable[[], None]) -> None:
        """As `with_store`. Doing without the ORM saves 5% of a signed request's refusal."""
        if self.store.is_in_database:
            self.database.run_sql(claim_nonce)
        else:
            claim_nonce()

    def stop(self) -> None:
        for housekeeper in self.housekeepers:
            housekeeper.stop()
        self.database.close()
        self.executor.shutdown(wait=False)
        self.service_executor.shutdown(wait=False)

    def _housekeepers(self) -> list[Housekeeper]:
        """Each is a thread, so that edits and recovery wait for no sealing or outside service."""
        sealer = Sealer()
        terms = Housekeeper(
            Chore("reload the terms", self._reload_in_full),
            Chore("save a copy of the terms", self._save_terms, at_exit=True, queries=False),
            Chore("reload referrers", self._reload_referrers, RELOAD_REFERRERS_SECONDS),
        )
        limits = Housekeeper(
            Chore("write to the database", lambda now: self.database.catch_up(), queries=False),
            Chore("share rate counts", lambda now: self.meter.flush(now), queries=False),
        )
        records = Housekeeper(
            Chore("seal receipts", lambda now: sealer.take_turn(TICK_SECONDS)),
            Chore("seal the last receipts", lambda now: seal(seconds=1), due_at=inf, at_exit=True),
            Chore("do the apps' upkeep", lambda now: upkeep.send(None), UPKEEP_SECONDS),
            Chore("refresh crawler addresses", self._refresh_lists),
            Chore("verify crawlers by DNS", self._verify_by_dns),
            Chore("forget old purchases", idempotency.prune, PRUNE_PURCHASES_SECONDS),
            Chore("save tallies", self.tallies.flush, FLUSH_TALLIES_SECONDS, at_exit=True),
            Chore("save unknown bots", self.unknown_bots.flush, FLUSH_BOTS_SECONDS, at_exit=True),
            Chore("report unpaid 402s", partial(report_unpaid, self.outbox), REPORT_UNPAID_SECONDS),
        )
        # Pruning a table can be slow. Redis's upkeep is what ends its outage, and must not be.
        pruning = Chore(
            "maintain the nonce store", self.store.maintain, queries=self.store.is_in_database
        )
        (records if pruning.queries else limits).chores.append(pruning)
        mail = Housekeeper(
            Chore("mail staff", self.outbox.flush, MAIL_STAFF_SECONDS, at_exit=True, queries=False)
        )
        if not any(issubclass(method, RemoteMethod) for method in registry.methods()):
            return [terms, limits, records, mail]
        payments = Housekeeper(
            Chore("follow up payments", self._follow_up, FOLLOW_UP_PAYMENTS_SECONDS, queries=False)
        )
        return [terms, limits, records, mail, payments]

    def _follow_up(self, now: float) -> None:
        for method in self.snapshot.remote_methods if self.snapshot else ():
            method.maintain(now)

    def _load_first_terms(self) -> None:
        try:
            # Asked on the gate's connection, so that a database that hangs holds nobody for long.
            if self.database.run(_has_our_tables):
                self.reload()
                # Or this worker's first answer to a crawler that others have verified is a 503.
                with suppress(Error):
                    self.database.run(self.dns.confirmed.load)
            else:
                self.snapshot = saved_terms.load() or Snapshot()
        except Exception:
            logger.exception("Could not load the terms; using this host's copy, if it has one")
            self.snapshot = saved_terms.load()

    def _reload_in_full(self, now: float) -> None:
        self.reload()
        if self.snapshot and self.snapshot.error:
            raise self.snapshot.error

    def _save_terms(self, now: float) -> None:
        snapshot, saved = self.snapshot, self._saved
        if snapshot is None or snapshot.generation is None or under_test.is_active():
            return
        if snapshot is not saved:
            rows = snapshot.crawlers.rows()
            if saved is None or (saved.sites, saved.crawlers.rows()) != (snapshot.sites, rows):
                saved_terms.save(snapshot)
            self._saved = snapshot

    def _reload_referrers(self, now: float) -> None:
        if self.snapshot:
            self.snapshot.load_referrers()

    def _refresh_lists(self, now: float) -> None:
        # A test that poses as Googlebot must not call Google.
        if not under_test.is_active():
            self.lists.tick(now)

    def _verify_by_dns(self, now: float) -> None:
        if not under_test.is_active():
            self.dns.tick(now)


def _has_our_tables() -> bool:
    return Origin._meta.db_table in connections[alias()].introspection.table_names()


_current: Worker | None = None
_creating = Lock()


def current() -> Worker:
    global _current
    if _current is None:
        with _creating:
            _current = _current or Worker()
    return _current


def reset() -> None:
    """Forget everything, as a new process would."""
    global _current
    if _current:
        _current.stop()
    _current = None
    config.cache_clear()


def on_edit(**kwargs: Any) -> None:
    if _current:
        _current.notice_edit()


def on_setting_changed(setting: str, **kwargs: Any) -> None:
    if setting in {"TERMS_EXCHANGE", "CACHES", "SECRET_KEY", "ROOT_URLCONF", "LANGUAGES"}:
        reset()


def _after_fork() -> None:
    # The parent's threads did not come along, and its locks and counts are not ours.
    global _current, _creating
    _current, _creating = None, Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
