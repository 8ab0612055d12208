import pytest

from terms_exchange.ledger import sealer
from terms_exchange.ledger.log import seal
from terms_exchange.models import PendingReceipt, Receipt
from tests.support.logs import terms_log


@pytest.fixture
def fetch(crawler):
    return lambda: crawler.get("/news/a", purpose="research")["Access-Receipt"]


def test_one_worker_seals_and_another_takes_over_when_it_stops(fetch):
    first, second = sealer.Sealer(), sealer.Sealer()

    def turn(worker):
        fetch()
        worker.take_turn(1)
        return not PendingReceipt.objects.exists()

    assert [turn(first), turn(second)] == [True, True]
    assert [turn(first), turn(second), turn(first), turn(second)] == [False, True, False, True]
    assert [turn(first), turn(first), turn(first)] == [False, True, True]


def test_a_follower_seals_until_it_is_stopped_and_workers_stand_aside(fetch, monkeypatch):
    worker, sealed = sealer.Sealer(), []
    fetch()
    worker.take_turn(1)

    def meanwhile(seconds):
        sealed.append(Receipt.objects.count())
        fetch()
        worker.take_turn(1)
        assert PendingReceipt.objects.count() == 1
        if len(sealed) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(sealer, "sleep", meanwhile)
    fetch()
    assert terms_log("seal", "--follow") == "Sealed 1 receipt(s).\n"
    assert (sealed, seal()) == ([2, 3, 4], 1)
