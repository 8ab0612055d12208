from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError

from terms_exchange.models import Nonce, PendingReceipt
from terms_exchange.protocol.refusals import Refusal
from terms_exchange.runtime import group_commit
from terms_exchange.runtime.group_commit import MAX_BATCH, GroupCommit
from terms_exchange.stores.database import DatabaseStore


@pytest.fixture
def batches(monkeypatch):
    """The number of receipts in each insert."""
    sizes, record = [], group_commit.record
    monkeypatch.setattr(
        group_commit, "record", lambda rows: sizes.append(len(rows)) or record(rows)
    )
    return sizes


def add(receipts, token, nonce=None):
    def claim():
        DatabaseStore().claim(nonce, created=1, expires=2, now=1)

    return receipts.add((token, "base", "signature", "key"), claim if nonce else None)


def stored():
    return sorted(PendingReceipt.objects.values_list("token", flat=True))


def test_receipts_that_wait_together_are_one_insert(database, batches):
    receipts = GroupCommit(database)
    waiting = [add(receipts, str(number)) for number in range(MAX_BATCH + 3)]
    receipts.commit(waiting[-1])
    for each in waiting:
        receipts.commit(each)
    assert (batches, len(stored())) == ([MAX_BATCH, 3], MAX_BATCH + 3)


def test_a_replay_fails_alone_and_stores_nothing(database):
    receipts = GroupCommit(database)
    first, copy, other = add(receipts, "a", "1"), add(receipts, "b", "1"), add(receipts, "c", "2")
    receipts.commit(other)
    receipts.commit(first)
    with pytest.raises(Refusal, match="used before"):
        receipts.commit(copy)
    assert (stored(), Nonce.objects.count()) == (["a", "c"], 2)


def test_a_batch_whose_outcome_is_unknown_is_not_written_again(database, monkeypatch):
    def commit_and_lose_the_answer(rows, record=group_commit.record):
        record(rows)
        raise OperationalError("the connection was lost")

    monkeypatch.setattr(group_commit, "record", commit_and_lose_the_answer)
    receipts = GroupCommit(database)
    for each in [add(receipts, "a"), add(receipts, "b")]:
        with pytest.raises(OperationalError):
            receipts.commit(each)
    assert stored() == ["a", "b"]


def test_each_thread_returns_with_its_own_receipt_stored_once(database):
    receipts, tokens = GroupCommit(database), [f"{number:03}" for number in range(200)]

    def store(token):
        receipts.commit(add(receipts, token, nonce=token))
        return database.run(PendingReceipt.objects.filter(token=token).exists)

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(store, tokens))
    assert stored() == tokens
