"""All that one process keeps in memory between requests."""

import logging
import os
from math import inf
from threading import Lock
from typing import Any

from django.db import router, transaction

from ..conf import config
from ..crawlers.lists import ListRefresher
from ..discovery.keyring import Keyring
from ..discovery.sightings import Sightings
from ..ledger.log import seal
from ..ledger.sealer import Sealer
from ..models import Generation
from ..stores import open_store
from ..stores.meter import Meter
from . import under_test
from .exemptions import url_settings
from .housekeeper import TICK_SECONDS, Chore, Housekeeper
from .snapshot import Snapshot
from .tallies import Tallies

FLUSH_TALLIES_SECONDS = 5
RELOAD_REFERRERS_SECONDS = 60

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self) -> None:
        self.store = open_store()
        self.meter = Meter(self.store)
        self.keyring = Keyring()
        self.sightings = Sightings(self.keyring)
        self.lists = ListRefresher()
        self.tallies = Tallies(lambda url: bool(self.snapshot and url in self.snapshot.operators))
        sealer = Sealer()
        self.housekeeper = Housekeeper(
            Chore("reload the terms", lambda now: self.reload()),
            Chore("seal receipts", lambda now: sealer.take_turn(TICK_SECONDS)),
            Chore("seal the last receipts", lambda now: seal(seconds=1), due_at=inf, at_exit=True),
            Chore("share rate counts", lambda now: self.meter.flush(now)),
            Chore("maintain the nonce store", self.store.maintain),
            Chore("refresh crawler addresses", self._refresh_lists),
            Chore("reload referrers", self._reload_referrers, RELOAD_REFERRERS_SECONDS),
            Chore("save tallies", self.tallies.flush, FLUSH_TALLIES_SECONDS, at_exit=True),
        )
        # None until the first load succeeds.
        self.snapshot: Snapshot | None = None
        # While true, a request can use the snapshot as it is, with no I/O.
        self.ready = False
        self._reloading = Lock()

    def prepare(self) -> None:
        """Get ready for a request. It has no snapshot afterwards only if none could be loaded."""
        if under_test.is_active():
            # Tests can change settings with no signal, as pytest-django's `urls` mark does.
            url_settings.cache_clear()
            self.snapshot = under_test.load(self.snapshot)
            # A new meter keeps its counts in the store alone, where a rollback undoes them.
            self.meter = Meter(self.store, sync_seconds=0)
            return
        try:
            if self.snapshot is None:
                self.reload()
        except Exception:
            logger.exception("Could not load the terms. Has `manage.py migrate` been run?")
        self.housekeeper.start()
        self.ready = True

    def reload(self) -> None:
        with self._reloading:
            self.snapshot = Snapshot.load(self.snapshot)

    def _reload_referrers(self, now: float) -> None:
        if self.snapshot:
            self.snapshot.load_referrers()

    def _refresh_lists(self, now: float) -> None:
        # A test that poses as Googlebot must not call Google.
        if not under_test.is_active():
            self.lists.tick(now)

    def notice_edit(self) -> None:
        if self.ready:
            transaction.on_commit(self.reload, using=router.db_for_write(Generation), robust=True)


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
        _current.housekeeper.stop()
    _current = None
    config.cache_clear()
    url_settings.cache_clear()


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
