"""Comparing what the clients got with what the site recorded."""

import json
from collections import Counter
from contextlib import suppress

from terms_exchange.protocol.receipts import read_receipt
from tests.support.servers import PATIENCE, wait_until

from .report import of_kind


def check_books(cluster, answers, report):
    report.begin(f"The books, after {len(answers):,} requests")
    # Before terms_log runs, which would do the sealing itself.
    with suppress(TimeoutError):
        wait_until(
            lambda: not cluster.rows("pendingreceipt"),
            "sealing",
            seconds=20 if report.judges_speed else PATIENCE,
        )
    pending = cluster.rows("pendingreceipt")
    report.check(not pending, f"the workers left {pending} receipts unsealed")

    lines = map(json.loads, cluster.manage("terms_log", "export").splitlines())
    logged = Counter(line["receipt"] for line in lines if "receipt" in line)
    served = [answer for answer in answers if answer.signature and answer.outcome == 200]
    once = sum(logged[answer.receipt] == 1 for answer in served)
    report.check(
        served and once == len(served),
        f"{once} of {len(served)} pages served have their receipt in the log exactly once",
    )
    # A crash can come between the commit and the response.
    report.note(f"{logged.total() - once} more were recorded, and never reached their client")

    for token, kind in [("signature", "replay"), ("voucher", "reuse")]:
        uses = Counter(filter(None, (getattr(answer, token) for answer in served)))
        twice, tries = sum(count > 1 for count in uses.values()), len(of_kind(answers, kind))
        report.check(tries and not twice, f"{twice} {token}s were served twice, in {tries} tries")

    paid = sum(count for receipt, count in logged.items() if "price" in read_receipt(receipt))
    spent = cluster.rows("voucheruse", "held_until IS NULL")
    report.check(paid == spent, f"{spent} vouchers are spent, for {paid} paid receipts")

    try:
        verdict = cluster.manage("terms_log", "verify")
    except RuntimeError as error:
        verdict = str(error)
    report.check(verdict.startswith("Whole"), " ".join(verdict.split()))
