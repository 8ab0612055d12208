"""Accounts and their balances, which change, and the journal and the books, which only grow."""

from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar, Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from ...models import Generation, Operator, sql
from ...models.base import AppendOnly, Model, PrimaryQuerySet, Singleton
from ...models.fields import DigestField, ExactCharField, RowIdField, digest
from ...models.generation import Compiled, CompiledQuerySet
from ...payments import registry
from ...protocol.currencies import CURRENCIES
from ...protocol.money import Price
from ...protocol.statements import Adjustment, Bill, Item, Span
from ...protocol.tokens import MAX_CLAIM_LENGTH
from ...protocol.urls import MAX_URL_LENGTH, operator_of


class Account(Compiled):
    """An operator's leave to buy, prepaid or on credit. Amounts are millionths of its currency."""

    # Text, as in the log, so that the account outlives the operator's row.
    operator = ExactCharField(_("operator"), max_length=MAX_URL_LENGTH, unique=True)
    currency = models.CharField(_("currency"), max_length=3)
    # None is no limit.
    credit_limit = models.PositiveBigIntegerField(
        _("credit limit"), null=True, blank=True, default=0
    )
    contract_price = models.PositiveBigIntegerField(_("contract price"), null=True, blank=True)
    standing_agreement = models.BooleanField(_("standing agreement"), default=False)
    suspended = models.BooleanField(_("suspended"), default=False)
    contact = models.TextField(_("name and address"), blank=True, max_length=1000)
    email = models.EmailField(_("email"), blank=True)
    # None unless the operator opened it itself.
    signed_up_at = models.DateTimeField(_("signed up"), null=True, editable=False, db_index=True)
    # True from a sign-up until money arrives or staff save it. Only such an account can expire.
    is_provisional = models.BooleanField(default=False, db_default=False, editable=False)

    objects: ClassVar[models.Manager[Self]] = CompiledQuerySet.as_manager()
    # For what operators do themselves, which must not make every worker load again.
    self_service: ClassVar[models.Manager[Self]] = PrimaryQuerySet.as_manager()

    class Meta:
        ordering = ("operator",)
        verbose_name = _("account")
        verbose_name_plural = _("accounts")

    def __str__(self) -> str:
        return self.operator

    def save(self, **kwargs: Any) -> None:
        self.operator = operator_of(self.operator)
        if self.is_provisional and kwargs.get("update_fields") is not None:
            kwargs["update_fields"] = {*kwargs["update_fields"], "is_provisional"}
        self.is_provisional = False
        with Generation.locked():
            super().save(**kwargs)
            if self.signed_up_at and not self.has_credit:
                return
            # A customer that staff chose must not share the limits that are set for strangers.
            operator, is_new = Operator.objects.get_or_create(url=self.operator)
            if not (is_new or operator.known):
                operator.save(update_fields=["known"])

    @property
    def has_credit(self) -> bool:
        return self.credit_limit != 0

    @property
    def owed(self) -> int:
        """What counts against the limit: the debt in the account's present currency."""
        balance = Balance.objects.filter(pk=Balance.key_of(self.operator, self.currency))
        return balance.values_list("owed", flat=True).first() or 0

    def balances(self) -> list[Price]:
        """Return what it has prepaid in its currency, then what is left in each earlier one."""
        funds = Funds.objects.filter(operator=self.operator).exclude(micros=0).order_by("currency")
        left = dict(funds.values_list("currency", "micros"))
        own = Price(left.pop(self.currency, 0), self.currency)
        return [own, *(Price(micros, currency) for currency, micros in left.items())]

    def debts(self) -> list[Price]:
        """Return what it owes in its currency, then in each earlier one that is not settled."""
        # A balance's key is a digest, so the only way to find them all is to try each currency.
        others = {Balance.key_of(self.operator, code): code for code in CURRENCIES}
        others.pop(Balance.key_of(self.operator, self.currency), None)
        unsettled = Balance.objects.filter(pk__in=others).exclude(owed=0)
        earlier = sorted((others[row.pk], row.owed) for row in unsettled)
        return [Price(self.owed, self.currency), *(Price(owed, code) for code, owed in earlier)]


class Balance(Model):
    """What an operator owes in one currency, billed or not. The row is also its credit's lock."""

    id = DigestField(primary_key=True)
    owed = models.BigIntegerField()
    # The sum of its holds.
    held = models.BigIntegerField(db_default=0)

    class Meta:
        default_permissions = ()

    @staticmethod
    def key_of(operator: str, currency: str) -> int:
        return digest(f"{operator}\n{currency}")

    @classmethod
    def add(cls, operator: str, currency: str, micros: int) -> None:
        sql.increment(cls, cls.key_of(operator, currency), {"owed": micros}, {})


class Funds(Model):
    """An operator's prepaid balance in one currency. The row is also its journal's lock."""

    id = DigestField(primary_key=True)
    operator = ExactCharField(max_length=MAX_URL_LENGTH, db_index=True)
    currency = models.CharField(max_length=3)
    micros = models.BigIntegerField()
    # The sum of its holds.
    held = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    @staticmethod
    def key_of(operator: str, currency: str) -> int:
        # Not that of a `Balance`, since the holds of both share a table.
        return digest(f"{operator}\n{currency}\nprepaid")


class JournalEntry(AppendOnly):
    """One change to a prepaid balance. Write it through `journal.record`."""

    class Kind(models.TextChoices):
        TOP_UP = "top-up", _("top-up")
        PURCHASE = "purchase", _("purchase")
        REFUND = "refund", _("refund")
        DISPUTE = "dispute", _("dispute")

    id = RowIdField(primary_key=True)
    # The key of its `Funds`, which is shorter to store and index than the operator.
    funds = models.BigIntegerField()
    kind = models.CharField(_("kind"), max_length=16, choices=Kind)
    micros = models.BigIntegerField(_("amount"))
    # Who reported it, and their name for it.
    source = ExactCharField(_("source"), max_length=32)
    reference = ExactCharField(_("reference"), max_length=255)
    # For staff only.
    note = models.CharField(_("note"), max_length=200, blank=True, db_default="")
    author = models.CharField(_("recorded by"), max_length=254, blank=True, db_default="")
    # In Unix seconds.
    recorded_at = models.BigIntegerField()

    class Meta(AppendOnly.Meta):
        constraints = (
            models.UniqueConstraint(fields=["source", "reference"], name="terms_billing_once"),
        )
        indexes = (models.Index(fields=["funds", "id"], name="terms_billing_journal"),)
        default_permissions = ()
        permissions = (("add_journalentry", "Can record a transfer or a refund"),)
        verbose_name = _("journal entry")
        verbose_name_plural = _("journal entries")


class Acceptance(AppendOnly):
    """An operator's signed word that it accepts a licence."""

    operator = ExactCharField(max_length=MAX_URL_LENGTH)
    licence = ExactCharField(max_length=128)
    accepted_at = models.DateTimeField(auto_now_add=True)
    # The request. Its signature base has the digest of the body, which names the licence.
    body = models.TextField()
    base = models.TextField()
    signature = models.TextField()
    key = models.TextField()

    class Meta(AppendOnly.Meta):
        constraints = (
            models.UniqueConstraint(
                fields=["operator", "licence"], name="terms_billing_accepted_once"
            ),
        )
        default_permissions = ()


class SignUps(Singleton):
    """Staff's switch for sign-ups. The row is held while one is counted against the limits."""

    are_open = models.BooleanField(default=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(_("Sign-ups"))


class Hold(Model):
    """Money or credit that is set aside for a request whose view is running."""

    id = models.CharField(primary_key=True, max_length=32)
    # The key of a `Balance` or of `Funds`.
    balance = models.BigIntegerField(db_index=True)
    micros = models.PositiveBigIntegerField()
    held_until = models.FloatField()

    class Meta:
        default_permissions = ()


class Books(Singleton):
    """Held while a month, a correction or a payment is entered."""

    class Meta:
        default_permissions = ()


class Month(AppendOnly):
    """A closed month. The fields from `after` to `before` are those of its `Span`."""

    first_day = models.DateField(unique=True)
    time_zone = models.CharField(max_length=64)
    after = models.PositiveBigIntegerField()
    until = models.PositiveBigIntegerField()
    previous_until = models.PositiveBigIntegerField()
    since = models.BigIntegerField()
    before = models.BigIntegerField()
    checkpoint = models.TextField()
    # Up to this index nothing is left to bill. The next month's span starts after it.
    billed_until = models.PositiveBigIntegerField()
    # The id of the last correction that is on a statement.
    corrected_until = models.PositiveBigIntegerField()
    closed_at = models.DateTimeField(auto_now_add=True)

    class Meta(AppendOnly.Meta):
        ordering = ("first_day",)
        default_permissions = ()

    def __str__(self) -> str:
        return month_name(self.first_day)

    @property
    def span(self) -> Span:
        return Span(self.after, self.until, self.previous_until, self.since, self.before)


def month_name(day: date) -> str:
    return day.isoformat()[:7]


class Statement(AppendOnly):
    """What one payer owes for a month in one currency. No sum is stored, so none can overflow."""

    month = models.ForeignKey(Month, models.PROTECT, related_name="statements")
    payment = models.CharField(_("way to pay"), max_length=16)
    # An operator, or an issuer of vouchers.
    payer = ExactCharField(_("payer"), max_length=MAX_CLAIM_LENGTH, db_index=True)
    currency = models.CharField(_("currency"), max_length=3)
    # The account's contact, as it was at the close.
    contact = models.TextField(blank=True)
    # Each is the fields of an `Item`, and then how many receipts it has.
    lines = models.JSONField()
    # Each is the fields of an `Adjustment`.
    adjustments = models.JSONField()

    class Meta(AppendOnly.Meta):
        default_permissions = ()
        permissions = (
            ("view_statement", "Can see statements"),
            ("add_statement", "Can close a month"),
            ("change_statement", "Can mark statements paid, and correct them"),
        )
        verbose_name = _("statement")
        verbose_name_plural = _("statements")

    def __str__(self) -> str:
        return f"{self.month} {self.payer} {self.currency}"

    @cached_property
    def bill(self) -> Bill:
        return Bill(
            *(self.payment, self.payer, self.currency, self.month.span, self.month.checkpoint),
            {Item(*item): count for *item, count in self.lines},
            [Adjustment(*each) for each in self.adjustments],
        )

    @property
    def is_for_an_issuer(self) -> bool:
        method = registry.formats().get(self.payment)
        return bool(method and method.owed_by_issuer)

    @property
    def due(self) -> Decimal:
        """The rounded total, which is below zero on a credit note."""
        return Decimal(self.bill.total)

    @property
    def is_paid(self) -> bool:
        return hasattr(self, "settlement")


class Settlement(AppendOnly):
    """Staff's word that a statement was paid."""

    statement = models.OneToOneField(Statement, models.PROTECT, primary_key=True)
    paid_at = models.DateTimeField(auto_now_add=True)

    class Meta(AppendOnly.Meta):
        default_permissions = ()


class Correction(AppendOnly):
    """A change to a closed statement, which becomes a line on the payer's next one."""

    statement = models.ForeignKey(Statement, models.PROTECT, related_name="corrections")
    micros = models.BigIntegerField()
    reason = models.CharField(max_length=200)

    class Meta(AppendOnly.Meta):
        ordering = ("pk",)
        default_permissions = ()
