"""What the pages of operators and issuers share: showing, checking and pinning keys."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from time import time
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from ..discovery import listing as listings
from ..discovery.listing import Listing
from ..models import Issuer, KeyDirectory, Operator
from ..protocol.keys import KeySet, PublicKey
from .display import admin_url, badge, moment
from .shared_rows import SharedRowAdmin

# They are fetched side by side, while the editor waits.
MAX_CHECKED = 20

Owner = Operator | Issuer


class KeyOwnerAdmin(SharedRowAdmin):
    search_fields = ("url",)
    list_per_page = 50
    button_views: tuple[str, ...] = ("check_keys",)

    class Media:
        css = {"all": ("terms_exchange/records.css",)}  # noqa: RUF012 (Django's own convention)

    def get_urls(self) -> list[URLPattern]:
        name = f"terms_exchange_{self.opts.model_name}_check_keys"
        view = self.admin_site.admin_view(self.check_keys_view)
        return [path("<int:pk>/check-keys/", view, name=name), *super().get_urls()]

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        """Give each row its fetched keys, with one query for the page."""
        changelist = super().get_changelist_instance(request)
        urls = [owner.keys_url for owner in changelist.result_list]
        directories = {row.url: row for row in KeyDirectory.objects.filter(url__in=urls)}
        for owner in changelist.result_list:
            owner.directory = directories.get(owner.keys_url)
        return changelist

    def pin_fieldsets(self, request: HttpRequest, owner: Owner | None) -> list[Any]:
        if owner and not self.has_change_permission(request, owner):
            return []
        fields = ["shown_pins", "pasted_keys", "keys_file"]
        if owner and owner.pinned_keys:
            fields.append("unpin")
        description = gettext(
            "Only if they sent you their keys. While keys are pinned, none are fetched and no "
            "other key is accepted. New ones replace those that are pinned."
        )
        return [(gettext("Pin keys"), {"fields": fields, "description": description})]

    def owner_to_change(self, request: HttpRequest, pk: int) -> Any:
        if not self.has_change_permission(request):
            raise PermissionDenied
        if owner := self.get_object(request, str(pk)):
            return owner
        raise Http404

    @admin.display(description=_("keys"))
    def key_summary(self, owner: Any) -> str:
        if owner.pinned_keys:
            if count := len(owner.pinned().find_valid(None, time())):
                return badge(ngettext("%d pinned", "%d pinned", count) % count)
            return badge(gettext("No usable key"), "bad")
        if owner.directory is None:
            return badge(gettext("Not fetched yet"))
        if error := owner.directory.error:
            failed = badge(gettext("Fetch failed"), "bad")
            return format_html('{} <div class="terms-note">{}</div>', failed, capfirst(error))
        listing = Listing(KeySet.from_json(owner.directory.keys), owner.directory.fetched_at)
        if count := len(listing.find(None, time())):
            return badge(ngettext("%d fetched", "%d fetched", count) % count)
        if listing.keys.find_valid(None, time()):
            return badge(gettext("To be fetched again"))
        return badge(gettext("No usable key"), "bad")

    @admin.display(description=_("Keys in use"))
    def key_details(self, owner: Any) -> str:
        # Not `owner`, which after a failed save holds what was typed.
        stored = self.model.objects.get(pk=owner.pk)
        pinned, listing = stored.pinned(), _listing_at(stored.keys_url)
        now = time()
        keys = listing.find(None, now) if pinned is None else pinned
        context = {
            "is_pinned": pinned is not None,
            "keys": [(key, _validity_badge(key, now)) for key in keys],
            "url": stored.keys_url,
            "error": listing.error,
            "fetched_at": moment(listing.fetched_at),
            "checked_at": moment(listing.checked_at),
        }
        return render_to_string("admin/terms_exchange/key_details.html", context)

    @method_decorator(require_POST)
    def check_keys_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        self._check(request, [self.owner_to_change(request, pk)])
        return redirect(admin_url(self, "change", pk))

    @admin.action(
        permissions=["change"], description=_("Check keys of selected %(verbose_name_plural)s")
    )
    def check_keys(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        owners = list(queryset[: MAX_CHECKED + 1])
        if len(owners) > MAX_CHECKED:
            problem = gettext("Nothing was checked. Select at most %d at a time.")
            self.message_user(request, problem % MAX_CHECKED, messages.ERROR)
        else:
            self._check(request, owners)

    def _check(self, request: HttpRequest, owners: Sequence[Owner]) -> None:
        urls = {owner.keys_url for owner in owners if not owner.pinned_keys}
        known, now = {url: _listing_at(url) for url in urls}, time()
        with ThreadPoolExecutor(MAX_CHECKED) as pool:
            fetches = {url: pool.submit(listings.fetch, url, known[url], now) for url in urls}
        for url, fetch in fetches.items():
            listings.store(url, fetch.result())
        for owner in owners:
            listing = None if owner.pinned_keys else fetches[owner.keys_url].result()
            self.message_user(request, *_outcome(owner, listing))


def _listing_at(url: str) -> Listing:
    return listings.load(url, Listing()) or Listing()


def _validity_badge(key: PublicKey, now: float) -> str:
    if key.is_valid_at(now):
        return ""
    return badge(gettext("Expired") if key.has_expired(now) else gettext("Not valid yet"), "bad")


def _outcome(owner: Owner, listing: Listing | None) -> tuple[str, int]:
    if listing is None:
        text = gettext("The keys of %s are pinned, so there is nothing to fetch.")
        return text % owner.url, messages.INFO
    count = len(listing.find(None, time()))
    facts = {"url": owner.keys_url, "error": listing.error, "count": count}
    if listing.error:
        return gettext("The keys at %(url)s could not be read: %(error)s.") % facts, messages.ERROR
    if not count:
        return gettext("There is no usable key at %(url)s.") % facts, messages.ERROR
    text = ngettext("Found %(count)d key at %(url)s.", "Found %(count)d keys at %(url)s.", count)
    return text % facts, messages.SUCCESS
