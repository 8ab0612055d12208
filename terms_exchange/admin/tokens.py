"""Making and revoking API tokens."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_variables
from django.views.decorators.http import require_POST

from ..api.access import may_view_receipts
from ..models import ApiToken, Generation
from ..submissions import once
from .display import admin_url, page
from .shared_rows import SharedRowAdmin

_TIMES = ("created_at", "last_used_at", "revoked_at")


@admin.register(ApiToken)
class ApiTokenAdmin(SharedRowAdmin):
    list_display = ("name", "works", *_TIMES)
    actions = ("revoke",)
    button_views = ("revoke",)

    class Media:
        css = {"all": ("terms_exchange/records.css",)}  # noqa: RUF012 (Django's own convention)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.revoke_view))
        name = "terms_exchange_apitoken_revoke"
        return [path("<int:pk>/revoke/", view, name=name), *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        # A token reads every receipt, so making one must not be a way to gain that right.
        return super().has_add_permission(request) and may_view_receipts(request)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return _TIMES if obj else ()

    def save_model(self, request: HttpRequest, obj: ApiToken, form: Any, change: bool) -> None:
        if change:
            super().save_model(request, obj, form, change)
        else:
            request.api_secret = once(request, obj.issue)  # type: ignore[attr-defined]

    def log_addition(self, request: HttpRequest, obj: ApiToken, message: Any) -> Any:
        # A form that is sent again saves nothing.
        return super().log_addition(request, obj, message) if obj.pk else None

    @sensitive_variables("secret")
    def response_add(
        self, request: HttpRequest, obj: ApiToken, post_url_continue: str | None = None
    ) -> HttpResponse:
        """Show the secret in this response. A redirect would need a cookie or session for it."""
        secret = request.api_secret  # type: ignore[attr-defined]
        if token := secret and ApiToken.find(secret):
            title = gettext("Copy your new token")
            return page(self, request, "created.html", title=title, token=token, secret=secret)
        problem = gettext(
            "This form has made the token “%s” already, and it cannot be shown again. "
            "If you have no copy, revoke it and add another."
        )
        self.message_user(request, problem % obj, messages.WARNING)
        return redirect(admin_url(self, "changelist"))

    @admin.display(boolean=True, description=_("works"))
    def works(self, token: ApiToken) -> bool:
        return token.revoked_at is None

    @admin.action(permissions=["change"], description=_("Revoke selected API tokens"))
    def revoke(self, request: HttpRequest, queryset: QuerySet[ApiToken]) -> None:
        count = self._revoke(request, queryset)
        self.message_user(
            request, ngettext("Revoked %d token.", "Revoked %d tokens.", count) % count
        )

    def revoke_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        token = get_object_or_404(ApiToken, pk=pk)
        if self._revoke(request, ApiToken.objects.filter(pk=pk)):
            self.message_user(request, gettext("Revoked the token “%s”.") % token)
        else:
            self.message_user(request, gettext("The token “%s” was revoked already.") % token)
        return redirect(admin_url(self, "change", pk))

    def _revoke(self, request: HttpRequest, queryset: QuerySet[ApiToken]) -> int:
        with Generation.locked():
            tokens = list(queryset.filter(revoked_at=None))
            for token in tokens:
                token.revoked_at = timezone.now()
                token.save(update_fields=["revoked_at"])
                self.log_change(request, token, gettext("Revoked."))
        return len(tokens)
