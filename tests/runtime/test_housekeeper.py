import logging
from functools import partial
from threading import Event

from terms_exchange.runtime import housekeeper
from terms_exchange.runtime.housekeeper import Housekeeper
from tests.support.servers import PATIENCE

Chore = partial(housekeeper.Chore, queries=False)


def test_a_failing_chore_is_logged_once_and_holds_up_no_other(monkeypatch, caplog):
    monkeypatch.setattr(housekeeper, "TICK_SECONDS", 0.001)
    runs, done, at_exit = [], Event(), []

    def count(now):
        runs.append(now)
        if len(runs) == 3:
            done.set()

    keeper = Housekeeper(
        Chore("divide", lambda now: now / 0),
        Chore("count", count),
        Chore("save", at_exit.append, every=3600, at_exit=True),
    )
    keeper.start()
    assert done.wait(PATIENCE)
    keeper.stop()
    assert [record.levelno for record in caplog.records] == [logging.ERROR]
    assert len(at_exit) == 2


def test_chores_go_on_when_the_clock_is_set_back(monkeypatch):
    monkeypatch.setattr(housekeeper, "TICK_SECONDS", 0.001)
    runs, done = [], Event()
    monkeypatch.setattr(housekeeper, "time", lambda: 1_800_000_000 - 3600 * len(runs))

    def count(now):
        runs.append(now)
        if len(runs) == 3:
            done.set()

    keeper = Housekeeper(Chore("count", count, every=0.001))
    keeper.start()
    was_done = done.wait(PATIENCE)
    keeper.stop()
    assert was_done
