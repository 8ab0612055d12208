"""The site's signing keys. No page shows a secret or deletes a key."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ..conf import config
from ..ledger.signing import active_key, rotate
from ..models import SigningKey
from .display import admin_url, badge, page
from .form_routes import FormRoutes


@admin.register(SigningKey)
class SigningKeyAdmin(FormRoutes):
    list_display = fields = readonly_fields = ("thumbprint", "state", "created_at", "retired_at")
    actions = None

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.rotate_view)
        return [path("rotate/", view, name="terms_exchange_signingkey_rotate"), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SigningKey]:
        signs = Q(thumbprint=active_key().public.thumbprint)
        keys: QuerySet[SigningKey] = super().get_queryset(request)
        return keys.defer("secret").annotate(signs=signs)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """The permission is for rotating. No single key can be edited."""
        return obj is None and super().has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {
            "title": gettext("Signing keys"),
            "may_rotate": self.has_change_permission(request),
            **(extra_context or {}),
        }
        return super().changelist_view(request, context)

    @admin.display(description=_("state"))
    def state(self, key: Any) -> str:
        if key.signs:
            return badge(gettext("Signs new receipts"), "good")
        return badge(gettext("Verifies old receipts"))

    def rotate_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        if request.method != "POST":
            title, is_in_file = gettext("Rotate the signing key?"), bool(config().signing_key_file)
            return page(self, request, "rotate.html", title=title, is_in_file=is_in_file)
        try:
            key = SigningKey.objects.get(thumbprint=rotate().public.thumbprint)
        except ValueError as error:
            self.message_user(request, gettext("No key was made: %s.") % error, messages.ERROR)
        else:
            self.log_addition(request, key, gettext("Made by rotating the signing key."))
            self.message_user(request, gettext("Now signing with %s.") % key.thumbprint)
        return redirect(admin_url(self, "changelist"))
