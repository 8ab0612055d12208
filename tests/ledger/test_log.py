import json
from hashlib import sha256

import pytest
from django.core.management import CommandError
from django.db import connection

from terms_exchange.ledger import log
from terms_exchange.models import PendingReceipt, Receipt
from terms_exchange.protocol.signatures import MAX_BASE_BYTES
from tests.support.logs import terms_log


def test_sealing_in_batches_makes_the_chain_that_the_format_describes(receipts, monkeypatch):
    monkeypatch.setattr(log, "BATCH_SIZE", 2)
    start, *entries, end = map(json.loads, terms_log("export").splitlines())
    assert start == {"after": 0, "hash": "00" * 32}
    head = bytes(32)
    for index, (entry, receipt) in enumerate(zip(entries, receipts, strict=True), start=1):
        head = sha256(head + sha256(receipt.encode()).digest()).digest()
        assert (entry["index"], entry["receipt"], entry["hash"]) == (index, receipt, head.hex())
    assert list(end) == ["checkpoint"]
    assert not PendingReceipt.objects.exists()


def test_sealing_fills_the_columns_from_the_claims(receipts, crawler):
    assert terms_log("seal") == "Sealed 5 receipt(s).\n"
    columns = Receipt.objects.values_list("path", "micros", "currency", "payer")
    assert columns.get(index=5) == ("/news/paid", 2000, "USD", crawler.issuer.url)


def test_an_empty_log_is_whole(db):
    assert terms_log("verify").startswith("Whole: 0 receipts")


def test_a_damaged_pending_row_holds_up_no_other_and_is_named(receipts):
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE terms_exchange_pendingreceipt SET token = 'junk' WHERE token = %s",
            [receipts[1]],
        )
    with pytest.raises(CommandError, match="entry 2: the receipt"):
        terms_log("verify")
    assert Receipt.objects.count() == 5


def test_a_full_batch_of_the_longest_bases_is_sealed(receipts):
    # Escaped, this is twice what MariaDB takes in one statement.
    for _ in range(log.BATCH_SIZE):
        log.record([(receipts[0], '"' * MAX_BASE_BYTES, "", "")])
    assert log.seal() == len(receipts) + log.BATCH_SIZE
