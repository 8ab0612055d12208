import time
from datetime import date, timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from terms_exchange.audit.entries import Trust
from terms_exchange.audit.log import verify_log
from terms_exchange.ledger import archive
from terms_exchange.ledger.export import csv_lines
from terms_exchange.ledger.log import seal
from terms_exchange.ledger.selection import ArchivedMeanwhile, Selection
from terms_exchange.ledger.signing import public_keys
from terms_exchange.ledger.verification import inspect_token
from terms_exchange.models import LogHead, Receipt
from tests.support.logs import run_sql, terms_log

FAR_AHEAD = date(2100, 1, 1)

pytestmark = pytest.mark.usefixtures("archive_without_billing")


@pytest.fixture
def run(tmp_path):
    return lambda before=FAR_AHEAD: terms_log("archive", "--before", before, "--output", tmp_path)


def stored():
    return list(Receipt.objects.order_by("index").values_list("index", flat=True))


def test_archives_and_what_remains_make_one_whole_log(receipts, crawler, run, tmp_path):
    voucher = crawler.voucher("1")
    assert "Moved 5 receipt(s)" in run()
    crawler.get("/news/6", purpose="train-ai", voucher=voucher)
    assert "Moved 1 receipt(s)" in run()
    assert "nothing to archive" in run()
    assert terms_log("verify").startswith("Whole: 0 receipts after entry 6")
    assert (
        crawler.get("/news/7", purpose="train-ai", voucher=voucher).json()["code"]
        == "voucher-spent"
    )
    last = crawler.get("/news/7", purpose="research")["Access-Receipt"]

    assert terms_log("verify").startswith("Whole: 1 receipt after entry 6")
    assert stored() == [7]
    assert (inspect_token(last).problem, inspect_token(receipts[0]).place) == ("", "not-stored")
    texts = [*(file.read_text() for file in sorted(tmp_path.iterdir())), terms_log("export")]
    report = verify_log("".join(texts).splitlines(), Trust(public_keys()))
    assert (report.verdict, report.entries) == ("whole", 7)


def test_an_export_does_not_start_later_than_was_asked(receipts, run):
    run()
    for after in 0, 4:
        with pytest.raises(CommandError, match="up to 5 are archived"):
            terms_log("export", "--csv", "--after", after)
    assert terms_log("export", "--after", 5) == terms_log("export")


def test_it_stops_at_the_first_receipt_that_is_not_old_enough(crawler, run, monkeypatch):
    for days_ago in (9, 8, 0, 7):
        then = time.time() - days_ago * 86400
        for module in ("gate.visit", "testing"):
            monkeypatch.setattr(f"terms_exchange.{module}.time", lambda then=then: then)
        crawler.get("/news/a", purpose="research")
    run(timezone.localdate() - timedelta(days=3))
    assert stored() == [3, 4]


def test_what_is_still_to_be_billed_stays(receipts, run):
    def billing(**kwargs):
        return 3

    archive.unbilled.connect(billing)
    try:
        assert "Entry 3 is still to be billed" in run()
    finally:
        archive.unbilled.disconnect(billing)
    assert stored() == [3, 4, 5]


def test_a_damaged_log_is_not_pruned(receipts, run, tmp_path):
    seal()
    run_sql("DELETE FROM {table} WHERE {index} = 2")
    with pytest.raises(CommandError, match=r"Nothing was archived: .* entry 2"):
        run()
    assert (stored(), list(tmp_path.iterdir())) == ([1, 3, 4, 5], [])


@pytest.mark.parametrize("name", ["taken.jsonl", "no/such/folder.jsonl"])
def test_nothing_is_pruned_unless_a_new_file_was_written(receipts, tmp_path, name):
    (tmp_path / "taken.jsonl").write_text("precious")
    with pytest.raises(CommandError, match="Nothing was archived"):
        terms_log("archive", "--before", FAR_AHEAD, "--output", tmp_path / name)
    assert (len(stored()), (tmp_path / "taken.jsonl").read_text()) == (5, "precious")


def test_pruning_that_was_cut_off_does_no_harm_and_is_redone(receipts, run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "prune", lambda head: None)
        run()
    assert terms_log("verify").startswith("Whole: 0 receipts after entry 5")
    run()
    assert stored() == []


def test_an_ambiguous_date_is_refused(db):
    with pytest.raises(CommandError, match="YYYY-MM-DD"):
        terms_log("archive", "--before", "01/02/2027")


def test_an_export_that_an_archive_overtakes_fails_rather_than_end_early(receipts, run):
    seal()
    export = csv_lines(Selection(), LogHead.load())
    next(export)
    run()
    with pytest.raises(ArchivedMeanwhile):
        list(export)
