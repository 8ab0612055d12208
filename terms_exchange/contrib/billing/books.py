"""What staff enter against a closed statement or a prepaid balance."""

import secrets

from django.db import router, transaction

from ...ledger.selection import Selection
from ...models import Generation, LogHead, PendingReceipt, Revenue
from ...protocol.currencies import CURRENCIES
from ...protocol.money import Price
from ...protocol.payment_formats import AccountFormat
from . import journal
from .models import Balance, Books, Correction, Funds, Settlement, Statement


def mark_paid(statement: Statement) -> bool:
    """Return False if it was marked already."""
    with Books.locked():
        _, is_new = Settlement.objects.get_or_create(statement=statement)
        if is_new:
            # The exact sum, or what rounding dropped would be owed for good.
            _add_to_balance(statement, -statement.bill.micros)
    return is_new


def correct(statement: Statement, micros: int, reason: str) -> bool:
    """Return False if it was entered already, as by a double click."""
    # Under the lock, ids are in the order of their commits, which closing relies on.
    with Books.locked():
        entered = Correction.objects.filter(statement=statement, micros=micros)
        if reason in entered.values_list("reason", flat=True):
            return False
        _add_to_balance(statement, micros)
        Correction.objects.create(statement=statement, micros=micros, reason=reason)
    return True


def record_transfer(
    operator: str, amount: Price, *, reference: str = "", note: str = "", author: str = ""
) -> bool:
    """Record money received, or refunded if it is negative. Return False for a used reference."""
    return journal.record(
        operator,
        *amount,
        kind=journal.Kind.TOP_UP if amount.micros > 0 else journal.Kind.REFUND,
        source=journal.STAFF,
        reference=reference or secrets.token_hex(8),
        note=note,
        author=author,
    )


def has_records(operator: str) -> bool:
    """Tell whether an operator ever had money, a debt, a statement or a receipt here."""
    debts = Balance.objects.filter(pk__in=[Balance.key_of(operator, code) for code in CURRENCIES])
    tables = (
        debts,
        Funds.objects.filter(operator=operator),
        Statement.objects.filter(payer=operator),
        # This outlasts the archiving of receipts.
        Revenue.objects.filter(operator=operator),
    )
    return (
        any(rows.exists() for rows in tables)
        # Before the log, into which they are moving.
        or any(each.claims["operator"] == operator for each in PendingReceipt.objects.iterator())
        or bool(Selection(operator=operator).page(LogHead.load(), 1, few_queries=True))
    )


def _add_to_balance(statement: Statement, micros: int) -> None:
    if statement.payment == AccountFormat.name:
        Balance.add(statement.payer, statement.currency, micros)
        # Workers must learn of a debt below zero, which an account with no credit can spend.
        transaction.on_commit(Generation.advance, using=router.db_for_write(Balance))
