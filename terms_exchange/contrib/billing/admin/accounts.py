"""Accounts: who may buy on credit, at what price, and what each owes."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.text import get_text_list
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ....admin.display import badge
from ....admin.shared_rows import SharedRowAdmin
from ....protocol.money import Price
from ..forms import AccountForm
from ..models import Account
from .base import MoneyAdmin

# A read-only page would show these fields as millionths.
_AS_MONEY = {"credit_limit": "limit", "contract_price": "price"}


@admin.register(Account)
class AccountAdmin(MoneyAdmin, SharedRowAdmin):  # type: ignore[misc]  # Django merges their Media.
    form = AccountForm
    list_display = ("operator", "state", "owes", "limit", "price", "standing_agreement")
    search_fields = ("operator", "contact", "email")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        # Another address would be another customer, with none of this one's debt.
        return ("operator", "owes", *_AS_MONEY.values()) if obj else ()

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        groups = {
            None: ["operator", *(["owes"] if obj else []), "currency", "credit_limit", "suspended"],
            gettext("What was agreed"): ["contract_price", "standing_agreement"],
            gettext("Billing contact"): ["contact", "email"],
        }
        shown = _AS_MONEY if obj and not self.has_change_permission(request, obj) else {}
        return [
            (title, {"fields": [shown.get(name, name) for name in names]})
            for title, names in groups.items()
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"title": gettext("Accounts"), **(extra_context or {})}
        return super().changelist_view(request, context)

    @admin.display(description=_("state"))
    def state(self, account: Account) -> str:
        if account.suspended:
            return badge(gettext("Suspended"), "bad")
        limit, is_free_deal = account.credit_limit, account.contract_price == 0
        if limit is not None and account.owed >= limit and not is_free_deal:
            return badge(gettext("At its limit") if limit else gettext("No credit"), "warning")
        return badge(gettext("Open"), "good")

    @admin.display(description=_("owes"))
    def owes(self, account: Account) -> str:
        return str(get_text_list([*map(str, account.debts())], gettext("and")))

    @admin.display(description=_("credit limit"))
    def limit(self, account: Account) -> str:
        if account.credit_limit is None:
            return gettext("No limit")
        return str(Price(account.credit_limit, account.currency))

    @admin.display(description=_("price"))
    def price(self, account: Account) -> str:
        if account.contract_price is None:
            return gettext("As published")
        price = Price(account.contract_price, account.currency)
        return str(price) if price.micros else gettext("Free deal")
