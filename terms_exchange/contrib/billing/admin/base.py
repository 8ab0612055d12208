from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.http import HttpRequest

from ....api.access import may_view_receipts

if TYPE_CHECKING:
    _ModelAdmin = admin.ModelAdmin[Any]
else:
    _ModelAdmin = admin.ModelAdmin


class MoneyAdmin(_ModelAdmin):
    """Whoever may see receipts may look. Changing anything takes this app's own permissions."""

    actions = None

    class Media:
        css = {  # noqa: RUF012
            "all": (
                "terms_exchange/admin.css",
                "terms_exchange/records.css",
                "terms_billing/journal.css",
            )
        }

    def has_module_permission(self, request: HttpRequest) -> bool:
        return may_view_receipts(request) or super().has_module_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_view_receipts(request) or super().has_view_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
