import pytest
from django.db import transaction

from terms_exchange.contrib.billing import journal
from terms_exchange.contrib.billing.journal import Kind
from terms_exchange.contrib.billing.models import Account, Funds, JournalEntry
from terms_exchange.models import Generation, Operator
from terms_exchange.models.base import AppendOnlyError

from .conftest import OPERATOR, set_account

pytestmark = pytest.mark.django_db


def record(micros, kind=Kind.TOP_UP, *, source="card", reference="1", operator=OPERATOR):
    return journal.record(operator, micros, "USD", kind=kind, source=source, reference=reference)


def test_a_reference_counts_once_for_its_source_whatever_the_account():
    assert record(5)
    assert not record(5)
    assert not record(7, operator="https://other.example")
    assert record(5, source="wallet")
    assert [(each.operator, each.micros) for each in Funds.objects.all()] == [(OPERATOR, 10)]
    assert JournalEntry.objects.count() == 2


def test_a_repeat_leaves_the_callers_transaction_whole():
    with transaction.atomic():
        assert [record(5), record(5), record(1, reference="2")] == [True, False, True]
    assert journal.balance(OPERATOR, "USD") == 6


def test_only_a_processor_takes_a_balance_below_zero():
    record(5)
    with pytest.raises(journal.Overdrawn, match=r"more than the balance of 0\.000005 USD"):
        record(-6, Kind.REFUND, source=journal.STAFF)
    assert record(-5, Kind.REFUND, source=journal.STAFF)
    assert not record(-5, Kind.REFUND, source=journal.STAFF)
    assert record(-5, Kind.DISPUTE, reference="2")
    assert journal.balance(OPERATOR, "USD") == -5


def test_money_is_recorded_for_a_suspended_account_in_another_currency():
    set_account("--currency=EUR", "--suspended")
    assert record(5)
    assert (journal.balance(OPERATOR, "USD"), journal.balance(OPERATOR, "EUR")) == (5, 0)


def test_money_for_an_account_that_has_expired_opens_it_again_and_confers_nothing():
    generation = Generation.current()
    record(5)
    account = Account.objects.get()
    assert (account.currency, account.credit_limit, account.is_provisional) == ("USD", 0, False)
    assert not Operator.objects.exists()
    assert Generation.current() == generation


@pytest.mark.parametrize(
    ("micros", "kind", "reference"),
    [
        (0, Kind.REFUND, "1"),
        (-1, Kind.TOP_UP, "1"),
        (1, Kind.PURCHASE, "1"),
        (10**15, Kind.TOP_UP, "1"),
        (1, Kind.TOP_UP, ""),
        (1, Kind.TOP_UP, "x" * 256),
    ],
)
def test_a_senseless_entry_is_refused(micros, kind, reference):
    with pytest.raises(ValueError, match="must"):
        record(micros, kind, reference=reference)
    assert not Funds.objects.exists()


def test_entries_are_kept_for_good():
    record(5)
    for change in JournalEntry.objects.all().delete, JournalEntry.objects.get().save:
        with pytest.raises(AppendOnlyError):
            change()
